"""The neutral interface of a catalog in Hive's tradition: its tables have partitions, and may have statistics."""

from abc import abstractmethod
from collections.abc import AsyncIterator, Sequence

from metafed.model.entities import Partition, Table
from metafed.model.extras import ColumnStatistics, Function
from metafed.partitions.filters import Filter
from metafed.sources.catalog import Catalog

Values = tuple[str, ...]


class PartitionedCatalog(Catalog):
    @abstractmethod
    def partitions(self, table: Table, narrowed_by: Filter, names_only: bool = False) -> AsyncIterator[list[Partition]]:
        """Pages in any order, with at least the partitions that the filter matches. The caller applies it again.

        Partitions with equal layouts should share one `Layout` object, which is then encoded once.
        With `names_only`, nothing but their values is used.
        """

    @abstractmethod
    async def partitions_with_values(self, table: Table, values: Sequence[Values]) -> list[Partition]:
        """Those of them that exist, in any order."""

    async def table_statistics(self, table: Table, columns: Sequence[str]) -> list[ColumnStatistics]:
        return []

    async def partition_statistics(
        self, table: Table, values: Sequence[Values], columns: Sequence[str]
    ) -> dict[Values, list[ColumnStatistics]]:
        return {}

    async def functions(self, database: str | None) -> list[Function]:
        """Those of one database, or of all."""
        return []

    async def add_partitions(self, table: Table, partitions: Sequence[Partition]) -> list[Partition]:
        """Returns those that it added, and leaves alone those that exist."""
        raise self._cannot_write()

    async def replace_partitions(self, table: Table, replacements: Sequence[tuple[Values, Partition]]) -> None:
        """Each takes the place of the partition with those values. Raises `NotFound` if there is none."""
        raise self._cannot_write()

    async def drop_partitions(self, table: Table, values: Sequence[Values]) -> None:
        """Passes over those that do not exist."""
        raise self._cannot_write()
