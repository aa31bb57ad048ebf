"""The one error that fronts show to people and models."""


class Refused(Exception):
    """A request was not carried out and changed nothing. The message is one sentence with the cure."""
