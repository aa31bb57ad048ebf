"""The public Python API. Each method is an operation, run with a fresh view of the store."""

import functools
import os
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from memory_mcp.notes.note import Note
from memory_mcp.operations import (
    editing,
    embedding,
    exporting,
    history,
    overview,
    reading,
    recalling,
    reviewing,
    saving,
    standing,
    syncing,
    tasks,
    trusting,
)
from memory_mcp.operations.imports import importing
from memory_mcp.operations.workspace import Caller, Workspace
from memory_mcp.store import home as homes

__all__ = ["Memory", "Note"]

P = ParamSpec("P")
R = TypeVar("R")


def _method(operation: Callable[Concatenate[Workspace, P], R]) -> Callable[Concatenate["Memory", P], R]:
    @functools.wraps(operation)
    def method(self: "Memory", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._caller.run(operation, *args, **kwargs)

    return method


class Memory:
    """The store at `home` as seen from the folder `cwd`. Safe to share between threads and processes.

    `source` is what the log names as the origin of changes. With `agent`, the limits on tools apply.
    A request that cannot be carried out raises `Refused` and changes nothing.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        *,
        source: str = "python",
        agent: bool = False,
    ) -> None:
        self._caller = Caller(homes.locate(home), os.path.abspath(cwd or os.getcwd()), source, agent)

    note = _method(saving.note)
    recall = _method(recalling.recall)
    search = _method(reading.search)
    get = _method(reading.get)
    edit = _method(editing.edit)
    tag = _method(editing.tag)
    forget = _method(editing.forget)
    task = _method(tasks.task)
    status = _method(overview.status)
    candidates = _method(reviewing.candidates)
    approve = _method(reviewing.approve)
    reject = _method(reviewing.reject)
    export = _method(exporting.export)
    import_from = _method(importing.import_path)
    block = _method(standing.block)
    reindex = _method(embedding.reindex)
    log = _method(history.log)
    undo = _method(history.undo)
    sync = _method(syncing.sync)
    trust = _method(trusting.trust)
