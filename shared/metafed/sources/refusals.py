"""A source that answers, and still cannot be used. The request was not carried out."""

from metafed.errors import SourceUnavailable


class NotLetIn(SourceUnavailable):
    """It answered 401 or 403."""


class IsMetafed(SourceUnavailable):
    def __init__(self, source: str) -> None:
        super().__init__(source, "it is a metafed endpoint, and a federation cannot be a source of a federation")
