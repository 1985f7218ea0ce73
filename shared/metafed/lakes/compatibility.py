"""Why an entity cannot be a table in a Hive metastore or in BigQuery. None: it can. Pure."""

from metafed.bigquery.problems import Unmappable
from metafed.bigquery.tables import definition_of
from metafed.lakes.entities import Entity
from metafed.lakes.tables import hive_problems, table_of
from metafed.model.entities import Partition
from metafed.partitions.names import partition_name


def hive_reason(entity: Entity) -> str | None:
    return ". ".join(hive_problems(entity)) or None


def bigquery_reason(entity: Entity) -> str | None:
    if entity.in_bigquery:
        return None
    if reason := hive_reason(entity):  # BigQuery's definition is made from that table
        return reason
    table = table_of(entity, "")
    if table.partition_keys and not entity.hive_style:
        return "BigQuery reads partition values only from folders named key=value"
    values = ("0",) * len(table.partition_keys)
    typical = Partition(values, f"{table.location}/{partition_name(table.partition_keys, values)}", table.layout, {})
    try:
        definition_of(table, [typical], standalone=True)
    except Unmappable as problem:
        return problem.reason[:1].upper() + problem.reason[1:]
    return None
