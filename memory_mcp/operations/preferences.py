"""What the user does with taste by hand: list, dictate, move, forget, import, and choose the models."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory_mcp import limits
from memory_mcp.deliver.reports import Written
from memory_mcp.errors import Refused, quoted
from memory_mcp.learn import models
from memory_mcp.notes import taste
from memory_mcp.notes.note import Note
from memory_mcp.notes.taste import Learning
from memory_mcp.operations import addressing, editing, placing, saving
from memory_mcp.operations.workspace import Workspace
from memory_mcp.store import files, foreign_taste, secrets, settings

_MOST_IMPORTED = 500


class Import(NamedTuple):
    new: list[Learning]
    duplicates: int
    credentials: int
    too_long: int
    notes: Sequence[Note] = ()  # Once they are saved.


def listed(ws: Workspace) -> list[Note]:
    """The nearest first, then other tools' lines, which have no scope. Each text comes once."""
    found = []
    for shelf in ws.current():
        found += ws.index.select([shelf], "kind = 'preference' AND live", then="ORDER BY file, line")
    texts = {taste.sameness(note.title) for note in found}
    for note in foreign_taste.preferences(ws.place):
        if taste.sameness(note.title) not in texts:
            texts.add(taste.sameness(note.title))
            found.append(note)
    return found


def remember(ws: Workspace, text: str, scope: str | None) -> Written:
    if not text.strip():
        raise Refused("Give the preference to remember.")
    return saving.note(ws, " ".join(text.split()), kind="preference", scope=scope)


def move(ws: Workspace, id: str, scope: str) -> Written:
    if not scope.strip():
        raise Refused("Give the scope to move it to: project, global or team.")
    moved = editing.edit(ws, _own(ws, id), scope=scope)
    return moved._replace(outcome="moved") if moved.outcome == "updated" else moved


def forget(ws: Workspace, id: str) -> Written:
    return editing.forget(ws, _own(ws, id))


def _own(ws: Workspace, id: str) -> str:
    for note in foreign_taste.preferences(ws.place):
        if note.id == id.strip("[] "):
            raise Refused(f"[{note.id}] is another tool's, and is only read; change it in {note.path}.")
    note = addressing.find(ws, id)
    if note.kind != "preference":
        raise Refused(
            f"[{note.id}] {note.title} is a {note.kind}, not a preference; see `memory-mcp taste list`."
        )
    return id


def read_file(path: str) -> list[Learning]:
    """The learnings of a taste.md or any list in markdown, with those of the category files beside it."""
    path = os.path.join(path, taste.ROOT) if os.path.isdir(path) else path
    text = files.read_text(path)
    if text is None:
        raise Refused(f"There is no file {quoted(path, 200)}.")
    found = [*taste.parse(text), *_linked(os.path.dirname(os.path.abspath(path)), text)]
    if not found:
        raise Refused(f"{path} holds no preferences; write each as a line that starts with `- `.")
    if len(found) > _MOST_IMPORTED:
        raise Refused(
            f"{path} holds over {_MOST_IMPORTED} lines, far more than the block can carry; split it."
        )
    return found


def _linked(folder: str, text: str) -> Iterator[Learning]:
    for file in taste.links(text):
        if files.inside(path := os.path.join(folder, file), folder):
            yield from taste.parse(files.read_text(path) or "", file)


def plan_import(ws: Workspace, found: Sequence[Learning], scope: str | None) -> Import:
    """A line is a duplicate if it reaches the agent already wherever the import would."""
    among = ws.current("global" if scope == "global" else None)
    known = {taste.sameness(note.title) for note in ws.index.select(among, "kind = 'preference' AND live")}
    new, duplicates, credentials, too_long = [], 0, 0, 0
    for each in found:
        text = f"{each.category} {each.text}"
        if secrets.redact(text) != text:
            credentials += 1
        elif len(each.text) > limits.PREFERENCE_CHARS:
            too_long += 1
        elif taste.sameness(each.text) in known:
            duplicates += 1
        else:
            known.add(taste.sameness(each.text))
            new.append(each)
    return Import(new, duplicates, credentials, too_long)


def import_lines(ws: Workspace, found: Sequence[Learning], scope: str | None) -> Import:
    """One change, so that one `undo` reverses it."""
    shelf = ws.place.target(scope)
    with ws.change("import") as change:
        plan = plan_import(ws, found, scope)
        for each in plan.new:
            placing.add_preference(change, shelf, each.text, each.confidence, each.category)
        change.about("", f"Preferences: {len(plan.new)}")
    added = {taste.sameness(each.text) for each in plan.new}
    # Read afresh, since a later line may have moved an earlier one to its category's file.
    saved = ws.index.select([shelf], "kind = 'preference' AND live", then="ORDER BY file, line")
    return plan._replace(notes=[note for note in saved if taste.sameness(note.title) in added])


def choose_models(home: str, action: str, entry: str) -> None:
    """`set` puts a model first, `add` puts it last, `only` drops the others, and `remove` drops it."""
    secrets.refuse(entry)
    stored = settings.stored(home).get("learner_models", [models.INHERIT])
    present = settings.parse("learner_models", stored)
    others = [each for each in present if each != entry]
    if action != "remove":
        models.parse(entry)
    elif entry not in present:
        raise Refused(f"{quoted(entry)} is not in the list; see `memory-mcp taste model list`.")
    elif not others:
        raise Refused("That is the only model; choose another, or run `memory-mcp taste off`.")
    chosen = {"set": [entry, *others], "add": [*others, entry], "only": [entry], "remove": others}
    settings.save(home, {"learner_models": chosen[action]})
