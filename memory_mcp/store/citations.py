"""Fingerprints of cited code: `path`, `path:40-58` or `path#symbol`, from the project root.

Blank lines, line ends and a shift of indentation do not count as a change, nor does a move within the file.
"""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from memory_mcp import limits
from memory_mcp.errors import Refused, quoted
from memory_mcp.notes import encoding
from memory_mcp.notes.note import Note
from memory_mcp.store import files
from memory_mcp.store.shelves import Place

_CITE = r"(?s)(.+?)(?:(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?|#([^#/]+))?"
_DEFINES = (
    r"\b(?:def|class|function\*?|func|fn|fun|type|interface|struct|enum|trait|impl|module|const|let|var|val|sub)"
    r"\s+(?:\([^)]*\)\s*|self\.|mut\s+)?{0}(?![\w$])",
    r"^\s*(?!return\b|if\b|else\b|await\b|new\b|while\b)[\w$<>\[\]*&:, ]*?(?<![\w$.]){0}\s*(?:<.*>)?\([^;]*$",
    r"^\s*[\"']?{0}[\"']?\s*[:=]",
)


def _parts(cite: str) -> tuple[str, int, int, str]:
    found = re.fullmatch(_CITE, cite)
    assert found
    return found[1], int(found[2] or 0), int(found[3] or found[2] or 0), found[4] or ""


def _source(root: str, name: str) -> list[str]:
    path = os.path.join(root, name)
    if "\0" in name or not files.inside(path, root):
        raise Refused(f"The cited file {quoted(name)} is outside the project; cite a path from its root.")
    text = files.read_text(path, limits.CITED_BYTES)
    if text is None:
        raise Refused(f"The cited file {quoted(name)} does not exist; cite a path from the project root.")
    return encoding.with_newline(text).removesuffix("\n").split("\n")


def _solid(lines: list[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _hash(lines: list[str]) -> str:
    import hashlib

    margin = min(map(_indent, lines), default=0)
    return hashlib.sha256(encoding.encode("\n".join(line[margin:] for line in lines))).hexdigest()[:12]


def _opening(line: str) -> str:
    return f"{zlib.crc32(encoding.encode(line.strip())):08x}"


def _whole(lines: list[str]) -> str:
    """The top-level blocks in any order."""
    blocks = re.split(r"\n\n+(?=\S)", "\n".join(line.rstrip() for line in lines))
    return _hash(sorted(_hash(_solid(block.split("\n"))) for block in blocks if block.strip()))


def _definitions(name: str, lines: list[str], symbol: str) -> Iterator[list[str]]:
    if name.endswith((".py", ".pyi")) and (spans := _python_spans("\n".join(lines), symbol)):
        yield from (_solid(lines[start - 1 : end]) for start, end in spans)
        return
    word = re.split(r"\.|::", symbol)[-1]
    for pattern in _DEFINES:
        define = re.compile(pattern.format(re.escape(word)))
        starts = [at for at, line in enumerate(lines) if word in line and define.search(line[:300])]
        if starts:
            yield from (_indented_block(_solid(lines[at:])) for at in starts[:20])
            return


def _python_spans(source: str, symbol: str) -> list[tuple[int, int]]:
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            nodes: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    named = []
    for part in symbol.split("."):
        kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
        named = [n for node in nodes for n in ast.walk(node) if isinstance(n, kinds) and n.name == part]
        nodes = list(named)
    return [(min(each.lineno for each in (n, *n.decorator_list)), n.end_lineno or n.lineno) for n in named]


def _indented_block(lines: list[str]) -> list[str]:
    """A line, all that is indented under it, and the brackets that close it."""
    margin = _indent(lines[0])
    for end, line in enumerate(lines[1:], 1):
        if _indent(line) < margin or (_indent(line) == margin and not re.match(r"\s*([)\]{}]|end\b)", line)):
            return lines[:end]
    return lines


def relative(root: str, cite: str) -> str:
    """A citation as it is stored: from the project root, with forward slashes."""
    name = _parts(cite)[0]
    _source(root, name)
    path = os.path.relpath(os.path.realpath(name), root) if os.path.isabs(name) else os.path.normpath(name)
    return path.replace(os.sep, "/") + cite[len(name) :]


def fingerprint(root: str, cite: str) -> str:
    name, first, last, symbol = _parts(cite)
    lines = _source(root, name)
    if symbol:
        found = [_hash(block) for block in _definitions(name, lines, symbol)]
        if not found:
            raise Refused(f"{name} defines no {quoted(symbol)}; cite a line range such as {name}:10-20.")
        return "-".join(found[:20])
    if name == cite:
        return _whole(lines)
    block = _solid(lines[first - 1 : last])
    if not 1 <= first <= last <= len(lines) or not block:
        raise Refused(f"{quoted(cite)} names no code; {name} has {len(lines)} lines.")
    return f"{_hash(block)}-{len(block)}-{_opening(block[0])}"


def _holds(root: str, cite: str, saved: str) -> bool:
    with suppress(Refused, OSError, ValueError):
        name, first, _, symbol = _parts(cite)
        if not saved:  # Cited by hand: only its absence can be told.
            return bool(fingerprint(root, cite))
        if symbol:
            return set(saved.split("-")) <= set(fingerprint(root, cite).split("-"))
        if not first:
            return fingerprint(root, cite) == saved
        digest, count, opening = saved.split("-")
        lines = _solid(_source(root, name))
        starts = [at for at, line in enumerate(lines) if _opening(line) == opening]
        return any(_hash(lines[at : at + int(count)]) == digest for at in starts[:500])
    return False


def stale(place: Place, note: Note) -> tuple[str, ...]:
    """The citations whose code has changed or gone. Another project's code cannot be judged from here."""
    if not note.cites or (
        note.scope != "team" and (note.project or note.cited_in) not in place.project.folders
    ):
        return ()
    return tuple(cite for cite in note.cites if not _holds(place.root, cite, note.fingerprints.get(cite, "")))
