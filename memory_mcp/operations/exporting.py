"""Choosing notes for an export, and writing one to a file."""

import os
from typing import Any

from memory_mcp.deliver import marked
from memory_mcp.exchange import export as formats
from memory_mcp.notes import encoding, kinds
from memory_mcp.notes.note import Note
from memory_mcp.operations import fields, reading
from memory_mcp.operations.fields import Listed
from memory_mcp.operations.workspace import Workspace
from memory_mcp.store import files, secrets, shelves

_TYPES = {"note": "kind != 'task'", "task": "kind = 'task'", "all": "1"}


def export(
    ws: Workspace,
    *,
    tags: Listed | None = None,
    folder: str | None = None,
    kind: str | None = None,
    scope: str | None = None,
    all_projects: bool = False,
    type: str | None = None,
    dormant: bool = False,
) -> list[Note]:
    """The chosen notes in a stable order. With no filter and no `type`, tasks are left out."""
    where, values = reading.conditions(tags, kind, folder)
    where += [
        _TYPES[fields.choice("type", type, tuple(_TYPES)) or ("all" if values else "note")],
        "1" if dormant else "live",
    ]
    among = ws.current(fields.choice("scope", scope, shelves.SCOPES), all_projects)
    notes = ws.index.select(among, " AND ".join(where), *values)
    return sorted(notes, key=lambda n: (kinds.KINDS.index(n.kind), n.shelf, n.created, n.file, n.line))


def as_json(ws: Workspace, notes: list[Note]) -> dict[str, Any]:
    return {
        "format": formats.FORMAT,
        "version": formats.VERSION,
        "results": [formats.record(n) for n in notes],
    }


def write(path: str, text: str, into: bool = False) -> bool:
    """Write a whole file, or with `into` only our marked block of it. False if it was up to date."""
    secrets.refuse(text)
    old = files.read_bytes(path, None) if into or os.path.isfile(path) else None
    codec = "utf-8"
    if into:
        present, codec = files.decoded(path, old or b"", len(old or b""))
        text = marked.put(present, "export", text)
    data = encoding.encode(text, codec)
    if data != old:
        files.write_atomic(path, data, private=False)
    return data != old
