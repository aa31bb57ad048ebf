"""Ranks notes for a task or a failure."""

from collections.abc import Collection, Sequence

from memory_mcp.notes import confidence
from memory_mcp.search import failures, words
from memory_mcp.search.hits import Hit, hit
from memory_mcp.search.index import Index, keys_of, marks
from memory_mcp.store.shelves import Place, Shelf


def by_words(
    index: Index, place: Place, among: Sequence[Shelf], text: str, where: str, limit: int
) -> list[Hit]:
    match = " OR ".join(f'"{term}"' for term in words.terms(text))
    sql = f"""SELECT key, -bm25(words, 4, 2, 2, 1) AS score FROM words JOIN notes ON key = words.rowid
        WHERE words MATCH ? AND shelf IN {marks(among)} AND {where} ORDER BY score DESC LIMIT ?"""
    scores = dict(index.db.execute(sql, (match, *keys_of(among), limit))) if match else {}
    return [hit(place, note, scores[key]) for key, note in index.load(scores).items()]


def _offered(found: Hit) -> bool:
    return found.confidence is None or found.confidence >= confidence.OFFERED


def unprompted(index: Index, place: Place, text: str, limit: int, exclude: Collection[str] = ()) -> list[Hit]:
    """Strong matches for a prompt, on words alone."""
    hits = by_words(index, place, place.visible(), text, "live", 20)
    return [each for each in hits if each.note.id not in exclude and _offered(each)][:limit]


def for_failure(index: Index, place: Place, command: str, error: str, limit: int) -> list[Hit]:
    """The notes that cure this failure, evolved instincts included."""
    failure = failures.read_failure(command, error)
    found = []
    for each in by_words(index, place, place.visible(), error, "(live OR status = 'evolved')", 30):
        note = each.note
        prose = f"{note.title}\n{note.description}\n{note.body}"
        score = failures.match(failure, command=note.command, error=note.error, prose=prose).score
        if score >= failures.MATCH and _offered(each):
            found.append(each._replace(score=score))
    return sorted(found, key=lambda each: -each.score)[:limit]
