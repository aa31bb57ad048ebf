"""Bytes to text and back, for files as editors on any platform save them."""

import codecs
import re
from collections.abc import Callable

from memory_mcp.errors import Refused

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
NAMES = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")


def decode(data: bytes) -> tuple[str, str]:
    """The text, with its line ends untouched, and the encoding to write it back in."""
    marked = [name for mark, name in _MARKS if data.startswith(mark)][:1]
    if not marked and re.match(rb"(?:[\t-~]\x00){2}|(?:\x00[\t-~]){2}", data):
        marked = ["utf-16-le" if data[0] else "utf-16-be"]
    for encoding in marked or ["utf-8", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        # Nearly any bytes decode as Windows-1252, so there control codes give a binary file away.
        if "\0" not in text and not (encoding == "cp1252" and _CONTROL.search(text)):
            return text, encoding
    raise Refused("It is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8.")


def encode(text: str, encoding: str = "utf-8") -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")


def well_formed(text: str) -> str:
    """Text that can be sent: lone surrogates, from file names that are not UTF-8, become `?`."""
    return text.encode("utf-8", "replace").decode()


def lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only CR and LF end one."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def newline_of(text: str) -> str:
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"


def with_newline(text: str, newline: str = "\n") -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", newline)


def edited(text: str, edit: Callable[[str], str], newline: str) -> str:
    """Apply an edit that knows only LF. Untouched lines keep their ends, and new ones get `newline`."""
    old, new = lines(text), lines(edit(with_newline(text)))
    same = [with_newline(one) == other for one, other in zip(old, new, strict=False)]
    head = same.index(False) if False in same else len(same)
    tail = 0
    while tail < len(same) - head and with_newline(old[-1 - tail]) == new[-1 - tail]:
        tail += 1
    middle = with_newline("".join(new[head : len(new) - tail]), newline)
    return "".join((*old[:head], middle, *old[len(old) - tail :]))
