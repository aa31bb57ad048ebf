"""Where was I, and what is wrong with the store."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from memory_mcp.deliver import replies
from memory_mcp.deliver import text as texts
from memory_mcp.deliver.reports import Finding, Page, Status
from memory_mcp.notes import dates
from memory_mcp.operations import addressing, embedding, recalling, standing, syncing, tasks, trusting
from memory_mcp.operations.instinct import survey
from memory_mcp.operations.taste import teaching
from memory_mcp.operations.workspace import Workspace
from memory_mcp.search import hits
from memory_mcp.search.hits import Hit
from memory_mcp.search.index import keys_of, marks
from memory_mcp.store import activity, faults, settings, shelves
from memory_mcp.store.shelves import Shelf

_DAY = 86400
_NEWEST = "ORDER BY modified DESC, file, line DESC LIMIT "
_COMPARED = 300  # Notes checked for near-duplicates, newest first: each costs a search.


def status(ws: Workspace) -> Status:
    """Open tasks, recent notes, candidates, the block's cost, stale notes and faults."""
    among = ws.current()
    unfinished = tasks.unfinished(ws)
    waiting = "status = 'candidate'"
    done = Counter(
        each.what for each in activity.since(ws.home, dates.stamp(time.time() - replies.ACTIVITY_DAYS * _DAY))
    )
    found = [f"{each.problem} {each.cure}".strip() for each in _unreadable(ws, among)]
    if (fault := faults.last(ws.home)) and fault.at > dates.stamp(time.time() - _DAY):
        found.append(str(fault))
    return Status(
        home=ws.home,
        project=ws.place.name if ws.place.default_scope == "project" else "global",
        mode=ws.settings.mode,
        notes=ws.index.count(among, "live"),
        tasks=Page(unfinished, len(unfinished)),
        recent=ws.index.select(among, "live AND kind != 'task'", then=_NEWEST + "5"),
        candidates=Page(ws.index.select(among, waiting, then=_NEWEST + "5"), ws.index.count(among, waiting)),
        block=standing.from_index(ws),
        stale=_stale(ws, among),
        activity={what: done[what] for what in activity.EVENTS},
        faults=found,
        remarks=_remarks(ws),
    )


def _remarks(ws: Workspace) -> list[str]:
    learner = teaching.learner(ws.home, ws.settings)
    return [
        embedding.state(ws),
        *[learner.summary] * learner.on,
        *[trusting.WAITING] * trusting.waiting(ws.place),
        *syncing.remarks(ws.home),
        *survey.promotion(ws),
    ]


def _stale(ws: Workspace, among: Sequence[Shelf]) -> list[Hit]:
    cited = (hits.hit(ws.place, note) for note in ws.index.select(among, "cites AND live"))
    return [hit for hit in cited if hit.stale]


def _unreadable(ws: Workspace, among: Sequence[Shelf]) -> Iterator[Finding]:
    for path, problem in ws.index.problems(among):
        yield Finding(f"{path}: {problem.rstrip('.')}.", "")
    for stray in settings.strays(ws.home):
        yield Finding(f"{settings.path(ws.home)}: {stray}", "")
    for shelf in among:
        if reason := shelves.read_only_reason(shelf):
            yield Finding(reason, "")


def findings(ws: Workspace) -> list[Finding]:
    """Broken files, dangling links, duplicate ids, near-duplicates, stale notes and a block over its cap."""
    among = ws.current()
    found = [each._replace(cure="Correct it in an editor.") for each in _unreadable(ws, among)]
    for note in ws.index.select(among, "live AND key IN (SELECT key FROM links)"):
        for target in addressing.targets(note):
            if not addressing.follow(ws, note, target):
                found.append(
                    Finding(
                        f"{texts.line(note)} links to [[{target}]], which does not exist.",
                        "Create that note or correct the link.",
                    )
                )
    in_view = f"SELECT id FROM notes WHERE shelf IN {marks(among)} AND NOT line"
    repeated = f"id IN ({in_view} GROUP BY id HAVING count(*) > 1)"
    paths: dict[str, list[str]] = {}
    for note in ws.index.select(among, repeated, *keys_of(among)):
        paths.setdefault(note.id, []).append(note.path)
    for id, shared in paths.items():
        found.append(
            Finding(f"The id {id} is shared by {' and '.join(shared)}.", "Delete the id line from each copy.")
        )
    found += syncing.unresolved(ws.home)
    found += near_duplicates(ws)
    for hit in _stale(ws, among):
        cure = f"Check it, then confirm it with `memory-mcp edit {hit.note.id} --cites …`, or forget it."
        found.append(Finding(texts.line(hit.note, *texts.labels(hit)), cure))
    block = standing.from_index(ws)
    if block.left_out:
        cure = "Shorten or demote some (`memory-mcp tag ID +ref`), or raise inject_max."
        found.append(Finding(f"The block is over its cap. {replies.budget(block)}", cure))
    return found


def near_duplicates(ws: Workspace) -> list[Finding]:
    pairs: dict[frozenset[str], Finding] = {}
    for note in ws.index.select(ws.place.visible(), "live AND kind != 'task'", then=f"{_NEWEST}{_COMPARED}"):
        for other in recalling.similar(ws, note):
            cure = f"Keep one: `memory-mcp edit {note.id} --supersedes {other.id}`."
            finding = Finding(f"{texts.line(note)} is a near-duplicate of {texts.line(other)}.", cure)
            pairs.setdefault(frozenset((note.id, other.id)), finding)
    return list(pairs.values())
