"""Reads a labelled set, and writes its notes into a scratch store as an editor would.

A set is a folder with `notes.jsonl` and `queries.jsonl`; docs/benchmarks.md gives their fields.
"""

import json
from pathlib import Path

KINDS = {"rule", "memory", "lesson", "instinct", "decision", "ref"}


def read(folder: Path, name: str) -> list[dict]:
    with (folder / f"{name}.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file if line.strip()]


def sets_in(folder: Path) -> list[Path]:
    """The folder itself if it is a set, else the sets in it."""
    found = [each for each in (folder, *sorted(folder.glob("*"))) if (each / "queries.jsonl").is_file()]
    if not found:
        raise SystemExit(f"{folder} holds no queries.jsonl; docs/benchmarks.md gives the format.")
    return found


def write_notes(home: Path, notes: list[dict]) -> Path:
    """Returns the folder that holds them."""
    folder = home / "global" / "notes"
    folder.mkdir(parents=True, exist_ok=True)
    for number, note in enumerate(notes):
        header = {
            "id": note["id"],
            "title": note["title"] or note["body"][:60],
            "description": note["description"],
            "tags": [note["kind"] if note["kind"] in KINDS else "ref", *note["tags"]],
            **note.get("trigger", {}),
        }
        lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in header.items() if value]
        text = "\n".join(["---", *lines, "---", note["body"], ""])
        (folder / f"{number}.md").write_text(text, encoding="utf-8")
    return folder
