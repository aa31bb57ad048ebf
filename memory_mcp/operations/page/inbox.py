"""Candidates as a person needs to see them before deciding: what each would cost, and what it replaces."""

from contextlib import suppress
from typing import NamedTuple

from memory_mcp.deliver import block as blocks
from memory_mcp.deliver import text as texts
from memory_mcp.deliver.reports import Written
from memory_mcp.errors import Refused, quoted
from memory_mcp.notes import kinds
from memory_mcp.notes.note import Note
from memory_mcp.operations import addressing, reviewing, standing
from memory_mcp.operations.workspace import Workspace
from memory_mcp.search import hits


class Proposal(NamedTuple):
    note: Note
    text: str  # Unrendered, since markdown can hide words that a model would read.
    tokens: int  # Each session for a standing note, and otherwise each time it is delivered.
    overflows: bool  # The block has no room for it beside all that is there now.
    replaces: Note | None


class Inbox(NamedTuple):
    proposals: list[Proposal]
    total: int
    elsewhere: int  # Candidates of other projects that are not listed.


def inbox(ws: Workspace, all_projects: bool, limit: int, offset: int) -> Inbox:
    everywhere = reviewing.candidates(ws, all_projects=True, limit=limit, offset=offset)
    page = everywhere if all_projects else reviewing.candidates(ws, limit=limit, offset=offset)
    block = standing.from_index(ws)
    return Inbox(
        [_proposal(ws, note, block) for note in page.notes], page.total, everywhere.total - page.total
    )


def _proposal(ws: Workspace, note: Note, block: blocks.Block) -> Proposal:
    replaces = None
    with suppress(Refused):  # It names none, or that note is gone.
        replaces = addressing.find(ws, note.supersedes)
    approved = note._replace(status=kinds.live_status(note.kind))
    tokens = standing.cost(approved) or texts.tokens(texts.delivered(hits.hit(ws.place, approved)))
    overflows = False
    if note.standing and ws.shelf(note.shelf) in ws.place.visible():
        kept = [each for each in block.shown if not addressing.same(replaces, each)]
        waiting = block.left_out[:1]  # The line that counts those takes room too.
        then = blocks.build([*kept, approved, *waiting], block.cap)
        overflows = any(each not in waiting for each in then.left_out)
    return Proposal(note, texts.content(note), tokens, overflows, replaces)


def approve_as_read(ws: Workspace, id: str, rev: str) -> Written:
    """Approve a candidate, unless its text is no longer the one that was read."""
    note = addressing.find(ws, id)
    if note.status == "candidate" and note.rev != rev:
        raise Refused(f"{quoted(note.title)} has changed since it was shown; read it again before approving.")
    return reviewing.approve(ws, [id])[0]
