"""Recall for a task or a failure, and the near-duplicates of a note."""

from memory_mcp.deliver.reports import Recalled
from memory_mcp.errors import Refused
from memory_mcp.notes.note import Note
from memory_mcp.operations import addressing, fields, reading
from memory_mcp.operations.fields import Listed
from memory_mcp.operations.workspace import Workspace
from memory_mcp.search import hits, words
from memory_mcp.search import recall as ranking
from memory_mcp.store import shelves


def recall(
    ws: Workspace,
    query: str,
    *,
    error: str | None = None,
    lessons_only: bool = False,
    weak: bool = False,
    scope: str | None = None,
    all_projects: bool = False,
    limit: int = 5,
) -> Recalled:
    """The notes that fit a task. With `error`, `query` is the command that failed."""
    query = fields.bounded("query", query).strip()
    if not query and not error:
        raise Refused("Give a query: the task in a sentence, or the command that failed.")
    among = ws.current(fields.choice("scope", scope, shelves.SCOPES), all_projects)
    if error:
        return Recalled(ranking.for_failure(ws.index, ws.place, query, error, fields.page_size(limit)))
    where = "live AND " + ("kind IN ('lesson', 'instinct')" if lessons_only else "status != 'done'")
    return Recalled(ranking.by_words(ws.index, ws.place, among, query, where, fields.page_size(limit)))


def similar(ws: Workspace, note: Note) -> list[Note]:
    """Other notes that say much the same. It trusts the index, as a write must."""
    own = set(words.terms(f"{note.title} {note.description} {note.body[:500]}"))
    found = []
    for hit in ranking.by_words(ws.index, ws.place, ws.place.visible(), note.title, "live", 4):
        other = set(words.terms(f"{hit.note.title} {hit.note.description} {hit.note.body[:500]}"))
        if not addressing.same(hit.note, note) and len(own & other) > len(own | other) / 2:
            found.append(hit.note)
    return found


def lookup(
    ws: Workspace, query: str, *, tags: Listed | None, kind: str | None, scope: str | None, all_projects: bool
) -> Recalled:
    """Exact matches, then matches by meaning: for diet mode, which has one way to search."""
    exact = reading.search(ws, query, tags=tags, kind=kind, scope=scope, all_projects=all_projects, limit=10)
    meant = recall(ws, query, scope=scope, all_projects=all_projects, limit=10)
    wanted = {tag.casefold() for tag in fields.listed("tags", tags or ())}
    found = {note.id: hits.hit(ws.place, note) for note in exact.notes}
    for hit in meant.hits:
        if wanted <= set(hit.note.tags) and kind in (None, hit.note.kind):
            found.setdefault(hit.note.id, hit)
    more = (f"{exact.total - 10} more hold that text; narrow the query.",) * (exact.total > 10)
    return Recalled(list(found.values()), meant.remarks + more)
