"""Trusting a repository, and telling the user when one is waiting for that or has changed."""

import os
import zlib
from typing import TYPE_CHECKING

from memory_mcp.notes import encoding
from memory_mcp.search.index import Index
from memory_mcp.store import files, foreign_taste, shelves
from memory_mcp.store import home as homes
from memory_mcp.store.shelves import Place

if TYPE_CHECKING:
    from memory_mcp.notes.note import Note
    from memory_mcp.operations.workspace import Workspace

WAITING = "This repository has memory of its own, which is not read until you run `memory-mcp trust` in it."
_CHANGED = (
    "This repository's standing or triggered notes have changed; `memory-mcp search --scope team` lists them."
)


def waiting(place: Place) -> bool:
    return not place.trusted and (os.path.isdir(place.team.path) or bool(foreign_taste.in_repository(place)))


def trust(ws: "Workspace", revoke: bool = False) -> "list[Note]":
    """Read this repository's memory from now on, or stop. Returns its notes that reach a model unasked."""
    from memory_mcp.store import trust as records
    from memory_mcp.store import writing

    with writing.locked(ws.home):
        records.record(ws.home, ws.place.checkout, not revoke)
    ws.place = shelves.locate(ws.home, ws.caller.cwd)
    ws.current("team")
    notices(ws.place, ws.index)  # What the user has just decided on is no news.
    own = foreign_taste.in_repository(ws.place)
    return [*_unasked(ws.place, ws.index), *(n for n in foreign_taste.preferences(ws.place) if n.path in own)]


def _unasked(place: Place, index: Index) -> "list[Note]":
    team = place.visible("team")
    notes = (
        index.select(team, "shelf = ? AND live", place.team.key, then="ORDER BY file, line") if team else []
    )
    return [note for note in notes if note.standing or note.triggered]


def notices(place: Place, index: Index | None) -> list[str]:
    """What the user has not been told yet about this repository. Light enough for a hook."""
    if waiting(place):
        state = "waiting"
    elif place.trusted and index:
        digest = zlib.crc32(encoding.encode(" ".join(note.rev for note in _unasked(place, index))))
        for path in foreign_taste.in_repository(place):
            digest = zlib.crc32(files.read_bytes(path) or b"", digest)
        state = f"{digest:08x}"
    else:
        return []
    path = homes.state(place.home, "told.json")
    told = files.read_json(path)
    last = told.get(place.root)
    if last == state:
        return []
    files.write_json(
        path, {**{root: each for root, each in told.items() if os.path.isdir(root)}, place.root: state}
    )
    return [WAITING] if state == "waiting" else [_CHANGED] if last not in (None, "waiting") else []
