"""Reads of column statistics."""

from typing import Any

from metafed.errors import NotFound
from metafed.model.entities import Table
from metafed.model.extras import ColumnStatistics, merged_statistics
from metafed.partitions.names import partition_name
from metafed.sources.partitioned_catalog import PartitionedCatalog, Values
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_extras import statistics_to_hive
from metafed_router.hive.translated.translation import Translation, handles


@handles("get_table_statistics_req")
async def get_table_statistics(call: Translation) -> bytes:
    return call.reply([*map(statistics_to_hive, await _of_table(call, await call.table()))])


@handles("get_partitions_statistics_req")
async def get_partitions_statistics(call: Translation) -> bytes:
    table = await call.table()
    found = await _of_partitions(call, table, call.named_values_in(table, call.listed("partition_names")))
    return call.reply(
        {partition_name(table.partition_keys, v): [*map(statistics_to_hive, s)] for v, s in found.items()}
    )


@handles("get_aggr_stats_for")
async def get_aggregate_statistics(call: Translation) -> bytes:
    table = await call.table()
    found = await _of_partitions(call, table, call.named_values_in(table, call.listed("partition_names")))
    by_column: dict[tuple[str, str], list[ColumnStatistics]] = {}
    for statistics in (statistics for listed in found.values() for statistics in listed):
        by_column.setdefault((statistics.column, statistics.kind), []).append(statistics)
    merged = [statistics_to_hive(merged_statistics(parts)) for parts in by_column.values()]
    return call.reply(
        hive_struct("AggrStats")(colStats=merged, partsFound=min(map(len, by_column.values()), default=0))
    )


@handles("get_table_column_statistics get_partition_column_statistics")
async def get_one_columns_statistics(call: Translation) -> bytes:
    table, name = await call.table(), call.get("part_name")
    if name is None:
        found = await _of_table(call, table)
    else:
        found = [s for listed in (await _of_partitions(call, table, [call.values_in(table)])).values() for s in listed]
    if not found:
        raise NotFound(f"Column '{call.get('col_name')}' of table '{table.name}' has no statistics")
    about: Any = hive_struct("ColumnStatisticsDesc")
    description = about(isTblLevel=name is None, dbName=call.owner.name, tableName=table.name, partName=name)
    return call.reply(
        hive_struct("ColumnStatistics")(statsDesc=description, statsObj=[*map(statistics_to_hive, found)])
    )


async def _of_table(call: Translation, table: Table) -> list[ColumnStatistics]:
    if isinstance(call.catalog, PartitionedCatalog):
        return await call.catalog.table_statistics(table, call.listed("columns"))
    return []


async def _of_partitions(call: Translation, table: Table, values: list[Values]) -> dict[Values, list[ColumnStatistics]]:
    found = await call.partitioned.partition_statistics(table, values, call.listed("columns")) if values else {}
    return {partition: statistics for partition, statistics in found.items() if statistics}
