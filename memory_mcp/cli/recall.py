"""The commands that rank notes."""

from typing import Annotated

import typer

from memory_mcp.cli import common
from memory_mcp.cli.common import AllProjects, Global, Json, Limit, Scope
from memory_mcp.deliver import replies
from memory_mcp.operations import recalling

app = typer.Typer()


@app.command(rich_help_panel="Finding")
def recall(
    query: Annotated[str, typer.Argument(help="The task in a sentence; with --error, the failing command.")],
    error: Annotated[str | None, typer.Option(help="The failing output. `-` reads standard input.")] = None,
    lessons_only: Annotated[bool, typer.Option("--lessons-only", help="Only lessons and instincts.")] = False,
    weak: Annotated[
        bool, typer.Option("--weak", help="Give the best matches even if they are poor.")
    ] = False,
    scope: Scope = None,
    everywhere: Global = False,
    all_projects: AllProjects = False,
    limit: Limit = 5,
    as_json: Json = False,
) -> None:
    """Find the notes that fit a task or a failure, or nothing if none does."""
    found = common.run(
        recalling.recall,
        query,
        error=common.text_or_input(error),
        lessons_only=lessons_only,
        weak=weak,
        scope=common.scope_of(scope, everywhere),
        all_projects=all_projects,
        limit=limit,
    )
    if as_json:
        rows = [
            {**common.hit_record(hit), "score": round(hit.score, 4), "weak": hit.weak} for hit in found.hits
        ]
        common.print_json({"results": rows, "remarks": found.remarks})
    else:
        common.say(replies.recalled(found))
