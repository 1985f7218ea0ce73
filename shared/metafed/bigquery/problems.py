"""Why a table has no form in BigQuery."""

from metafed.errors import Unsupported


class Unmappable(Unsupported):
    def __init__(self, reason: str, table: str | None = None) -> None:
        super().__init__(f"Table '{table}' has no BigQuery definition: {reason}" if table else reason)
        self.reason = reason
