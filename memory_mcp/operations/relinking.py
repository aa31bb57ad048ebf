"""Rewrites the links to a note that is renamed or moved, so that each still leads to it."""

import re
from collections.abc import Mapping

from memory_mcp.notes import markdown
from memory_mcp.notes.document import Document
from memory_mcp.notes.note import Note
from memory_mcp.operations import addressing, permissions
from memory_mcp.operations.workspace import Workspace
from memory_mcp.search import indexing
from memory_mcp.store.writing import Change


def follow_move(ws: Workspace, change: Change, old: Note, new: Note) -> None:
    among = ws.current(all_projects=old.scope != "team" and old.project not in ws.place.project.folders)
    for found, used in addressing.linking(ws, old, among):
        source = new if addressing.same(found, old) else found
        renamed = {target: name for target in used if (name := _new_target(ws, source, target, old, new))}
        shelf = ws.shelf(source.shelf)
        text = change.read_text(shelf, source.file)
        relinked = _relinked(text, renamed)
        # Text that an agent may not change must not change through the title of a note that it may.
        # Nor may a new name break the quoting of a header that holds the link.
        if permissions.protected(ws, source) or Document(relinked).problem != Document(text).problem:
            relinked = _relinked(text, dict.fromkeys(renamed, new.id), keep_words=True)
        change.write_text(shelf, source.file, relinked)


def _relinked(text: str, renamed: Mapping[str, str], keep_words: bool = False) -> str:
    def rewrite(target: str, rest: str) -> str | None:
        bare = target.strip().rstrip("\\")  # In a table, the bar before a label is escaped.
        if bare not in renamed:
            return None
        label = f"|{bare}" if keep_words and "|" not in rest else ""
        return renamed[bare] + target.strip()[len(bare) :] + rest + label

    return markdown.relink(text, rewrite)


def _new_target(ws: Workspace, source: Note, target: str, old: Note, new: Note) -> str | None:
    """A name in the link's own style that means only `new`, or None if the link still does."""
    among = addressing.view_of(ws, source.shelf)
    own = indexing.names_of(new)

    def means_new(name: str) -> bool:
        rivals = (note for _, note in ws.index.named(among, markdown.link_name(name)))
        linkable = markdown.link_name(name) in own and not re.search(r"[\[\]|#`]", name)
        return linkable and all(addressing.same(note, old) for note in rivals)

    if means_new(target) or (markdown.link_name(target) in own and new.shelf == old.shelf):
        return None
    path = new.file[:-3]
    stem = path.rpartition("/")[2]
    styled = new.title if target == old.title else path if "/" in target else stem
    return next((name for name in (styled, stem, path) if means_new(name)), new.id)
