"""The one error that fronts show to people and models."""


class Refused(Exception):
    """A request was not carried out and changed nothing. The message is one sentence with the cure."""


def quoted(text: object, most: int = 60) -> str:
    """Somebody's input, short enough and on one line, for use in a message."""
    shown = str(text)
    return repr(shown if len(shown) <= most else shown[:most] + "…")


def unknown(what: str, given: str, choices: "list[str] | tuple[str, ...]") -> Refused:
    """The refusal of a name that is none of `choices`, offering the nearest."""
    from difflib import get_close_matches

    nearest = get_close_matches(given[:100].lower(), choices, n=1, cutoff=0.5)
    if nearest:
        return Refused(f"Unknown {what} {quoted(given)}; did you mean {nearest[0]!r}?")
    return Refused(f"Unknown {what} {quoted(given)}; use {', '.join(choices) or 'none'}.")
