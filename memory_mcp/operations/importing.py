"""Importing: one change that can be undone, adds nothing when repeated, and accounts for every record."""

from collections.abc import Sequence

from memory_mcp.deliver.text import counted
from memory_mcp.errors import Refused
from memory_mcp.exchange.importers.records import Item, Record, Skipped
from memory_mcp.exchange.importers.report import Outcome, Report
from memory_mcp.operations import importing_drafts
from memory_mcp.operations.importing_drafts import Draft
from memory_mcp.operations.importing_plan import Plan
from memory_mcp.operations.importing_shelves import Targets
from memory_mcp.operations.workspace import Workspace
from memory_mcp.store import secrets


def bring(ws: Workspace, source: str, format: str, items: Sequence[Item]) -> Report:
    targets = Targets(ws)
    ready: list[Draft | Skipped] = []
    for item in items:
        if isinstance(item, Record):
            try:
                ready.append(importing_drafts.drafted(item, targets.of(item.belongs)))
            except Refused as error:
                ready.append(Skipped(item.label, str(error)))
        elif isinstance(item, Skipped):
            ready.append(item)
    ws.current(all_projects=True)
    with ws.change("import") as change:
        plan, results = Plan(ws, change), []
        for each in ready:
            try:
                if isinstance(each, Draft):
                    results.append(plan.add(each))
                else:
                    results.append(Outcome(each.label, "skipped", each.reason))
            except Refused as error:
                results.append(
                    Outcome(each.record.label if isinstance(each, Draft) else "", "skipped", str(error))
                )
        results = [each._replace(record=secrets.redact(each.record[:300])) for each in results]
        report = Report(source, format, results)
        if imported := report.having("imported"):
            change.about(imported[0].id, imported[0].title, f"{counted(len(imported), 'record')} ({format})")
    return report
