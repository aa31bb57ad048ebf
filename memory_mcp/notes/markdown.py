"""The parts of a note's body that mean something to us: headings and wikilinks, outside code."""

import re
from collections.abc import Callable, Iterator

from memory_mcp.notes import encoding
from memory_mcp.notes.names import fold

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t\xa0\u3000]+(\S.*)")
_CODE_OR_LINK = re.compile(
    r"``[^\n]{1,500}?``|`[^`\n]*+`|\[\[([^\[\]|#\n]{1,300}+)([#|][^\[\]\n]{0,300}+)?\]\]"
)


def _prose(body: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is outside a code fence."""
    fence = ""
    for line in encoding.lines(body):
        mark = _FENCE.match(line)
        if mark and (not fence or mark[1].startswith(fence)):
            fence = "" if fence else mark[1]
        yield line, not (fence or mark)


def heading(line: str) -> tuple[int, str] | None:
    found = _HEADING.match(line)
    if not found:
        return None
    text = found[2].strip()
    bare = text.rstrip("#")
    return len(found[1]), bare.strip() if bare.endswith(" ") else text


def headings(body: str) -> Iterator[tuple[int, int, str]]:
    """The line index, level and text of each heading."""
    for at, (line, prose) in enumerate(_prose(body)):
        if prose and (found := heading(line)):
            yield at, *found


def section(body: str, name: str) -> str | None:
    """A heading and all under it."""
    marks = list(headings(body))
    for i, (start, level, text) in enumerate(marks):
        if fold(text) == fold(name.lstrip("#").strip()):
            end = next((at for at, depth, _ in marks[i + 1 :] if depth <= level), None)
            return "".join(encoding.lines(body)[start:end]).strip()
    return None


def hashtags(body: str) -> list[str]:
    """Obsidian's `#tag`s. A number or a colour is none."""
    prose = (_CODE_OR_LINK.sub("", line) for line, outside in _prose(body) if outside and "#" in line)
    found = (tag for line in prose for tag in re.findall(r"(?<!\S)#([\w/-]{1,100}+)", line))
    return [
        tag for tag in dict.fromkeys(found) if not re.fullmatch(r"[\d/_-]+|(?i:(?=.*\d|fff)[\da-f]{6})", tag)
    ]


def link_name(target: str) -> str:
    """The form in which a link's target, or an address, is compared with a note's names."""
    return fold(target.strip().rstrip("\\")).removesuffix(".md")


def links(body: str) -> list[str]:
    """The target of each `[[target#heading|label]]`, once."""
    targets: dict[str, None] = {}

    def collect(target: str, rest: str) -> None:
        targets[target.strip().rstrip("\\")] = None

    relink(body, collect)
    return [target for target in targets if target]


def relink(body: str, rewrite: Callable[[str, str], str | None]) -> str:
    """Replace what stands between each link's brackets by `rewrite(target, rest)`, unless that is None."""
    if "[[" not in body:
        return body

    def replace(found: re.Match[str]) -> str:
        inner = rewrite(found[1], found[2] or "") if found[1] else None
        return f"[[{inner}]]" if inner else found[0]

    return "".join(_CODE_OR_LINK.sub(replace, line) if prose else line for line, prose in _prose(body))
