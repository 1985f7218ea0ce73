"""A Hive metastore's partitions in the neutral model."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from metafed.model.entities import Layout, Partition, Table
from metafed.partitions.filters import Filter, predicate_of
from metafed.partitions.names import partition_name, partition_values
from metafed.sources.catalog import NoSuchTable
from metafed.sources.hive.catalog import HiveCatalog
from metafed.sources.partitioned_catalog import PartitionedCatalog, Values
from metafed.wire.hive_model import layout_from_hive

PARTITIONS_PER_CALL = 300  # as Hive's own client asks


class PartitionedHiveCatalog(HiveCatalog, PartitionedCatalog):
    async def partitions(
        self, table: Table, narrowed_by: Filter, names_only: bool = False
    ) -> AsyncIterator[list[Partition]]:
        names = await self._about(table, "get_partition_names", max_parts=-1)
        matches = predicate_of(narrowed_by)
        wanted = {
            name: values
            for name in names
            if (values := partition_values(table.partition_keys, name)) and matches(values)
        }
        if names_only:
            yield [Partition(values, None, table.layout, {}) for values in wanted.values()]
        else:
            async for page in self._named(table, list(wanted)):
                yield page

    async def partitions_with_values(self, table: Table, values: Sequence[Values]) -> list[Partition]:
        names = [partition_name(table.partition_keys, each) for each in values]
        return [partition async for page in self._named(table, names) for partition in page]

    async def _named(self, table: Table, names: list[str]) -> AsyncIterator[list[Partition]]:
        layout: Layout = table.layout
        for start in range(0, len(names), PARTITIONS_PER_CALL):
            page = []
            batch = names[start : start + PARTITIONS_PER_CALL]
            for struct in await self._about(table, "get_partitions_by_names", names=batch):
                if (own := layout_from_hive(struct.sd)) != layout:
                    layout = own
                location = struct.sd.location if struct.sd else None
                page.append(
                    Partition(tuple(struct.values), location, layout, struct.parameters or {}, struct.createTime)
                )
            yield page

    async def _about(self, table: Table, method: str, /, **arguments: Any) -> Any:
        asking = self._relay.ask(self._settings, method, db_name=table.database, tbl_name=table.name, **arguments)
        if (answer := await self._found(asking)) is None:
            raise NoSuchTable(table.database, table.name)
        return answer
