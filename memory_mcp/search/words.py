"""Text as the words that are indexed and searched for."""

import re

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
_WORD = re.compile(rf"([{_CJK}]+)|([^\W_{_CJK}]+)(\+\+|#(?!\w))?")
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_COMMON = frozenset(
    [
        "a",
        "an",
        "and",
        "are",
        "as",
        "at",
        "be",
        "by",
        "do",
        "for",
        "from",
        "how",
        "i",
        "in",
        "is",
        "it",
        "my",
        "of",
        "on",
        "or",
        "the",
        "to",
        "what",
        "with",
    ]
)


def split(text: str) -> list[str]:
    """Identifiers whole and in parts; unspaced scripts as overlapping pairs, so short words are found."""
    words = []
    for unspaced, word, suffix in _WORD.findall(text):
        if unspaced:
            words += [unspaced[at : at + 2] for at in range(max(1, len(unspaced) - 1))]
            continue
        words.append(word.lower() + {"++": "pp", "#": "sharp", "": ""}[suffix])
        if word.isascii() and not word.islower() and len(parts := _HUMP.findall(word)) > 1:
            words += map(str.lower, parts)
    return words


def indexed(text: str) -> str:
    return " ".join(split(text))


def terms(query: str) -> list[str]:
    words = list(dict.fromkeys(split(query)))
    return ([word for word in words if word not in _COMMON] or words)[:64]
