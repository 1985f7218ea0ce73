"""The properties by which Spark reads a table with a source of its own, and not with the table's SerDe. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import orjson

from metafed.bigquery.formats import SPARK_PROVIDER, Json
from metafed.model.entities import Table
from metafed.model.hive_types import hive_type
from metafed.model.types import Array, Column, ColumnType, Struct

_SCHEMA = "spark.sql.sources.schema"
_TYPE_NAMES = {"bigint": "long"}  # Spark spells BigQuery's other types as Hive does


def through_connector(table: Table, full_name: str) -> Table:
    """With no schema here, Spark takes its connector's own."""
    return _provided(table, "bigquery", {"table": full_name}, {})


def as_text_files(table: Table, provider: str, options: Mapping[str, str]) -> Table:
    """Through a SerDe, Spark would take a header for a row, and it does not ship Hive's JSON SerDe."""
    keys = table.partition_keys
    parameters = {_SCHEMA: orjson.dumps(_struct((*table.layout.columns, *keys))).decode()}
    if keys:
        parameters |= {f"{_SCHEMA}.numPartCols": str(len(keys)), "spark.sql.partitionProvider": "catalog"}
        parameters |= {f"{_SCHEMA}.partCol.{position}": key.name for position, key in enumerate(keys)}
    return _provided(table, provider, {**options, "path": table.location or ""}, parameters)


def _provided(table: Table, provider: str, options: Mapping[str, str], parameters: Mapping[str, str]) -> Table:
    layout = replace(table.layout, serde_parameters={**table.layout.serde_parameters, **options})
    return replace(table, layout=layout, parameters={**table.parameters, **parameters, SPARK_PROVIDER: provider})


def _struct(columns: Sequence[Column]) -> Json:
    fields = [{"name": each.name, "type": _type(each.type), "nullable": True, "metadata": {}} for each in columns]
    return {"type": "struct", "fields": fields}


def _type(column_type: ColumnType) -> Json | str:
    match column_type:
        case Struct(fields):
            return _struct(fields)
        case Array(element):
            return {"type": "array", "elementType": _type(element), "containsNull": True}
    spelled = hive_type(column_type)
    return _TYPE_NAMES.get(spelled, spelled)
