"""The table properties in which Spark keeps the schema of a table that it reads with its own reader."""

from collections.abc import Sequence
from typing import Any

import orjson

from metafed.model.hive_types import hive_type
from metafed.model.types import Array, Column, ColumnType, Map, Struct

_SCHEMA = "spark.sql.sources.schema"
_PART = 4000  # what a table property holds in every metastore's database
_TYPE_NAMES = {"tinyint": "byte", "smallint": "short", "int": "integer", "bigint": "long"}


def schema_parameters(columns: Sequence[Column], keys: Sequence[Column]) -> dict[str, str]:
    schema = orjson.dumps(_struct((*columns, *keys))).decode()
    parts = [schema[start : start + _PART] for start in range(0, len(schema), _PART)]
    parameters = {f"{_SCHEMA}.numParts": str(len(parts))}
    parameters |= {f"{_SCHEMA}.part.{position}": part for position, part in enumerate(parts)}
    if keys:
        parameters |= {f"{_SCHEMA}.numPartCols": str(len(keys)), "spark.sql.partitionProvider": "catalog"}
        parameters |= {f"{_SCHEMA}.partCol.{position}": key.name for position, key in enumerate(keys)}
    return parameters


def _struct(columns: Sequence[Column]) -> dict[str, Any]:
    fields = [{"name": each.name, "type": _type(each.type), "nullable": True, "metadata": {}} for each in columns]
    return {"type": "struct", "fields": fields}


def _type(column_type: ColumnType) -> dict[str, Any] | str:
    match column_type:
        case Struct(fields):
            return _struct(fields)
        case Array(element):
            return {"type": "array", "elementType": _type(element), "containsNull": True}
        case Map(key, value):
            return {"type": "map", "keyType": _type(key), "valueType": _type(value), "valueContainsNull": True}
    spelled = hive_type(column_type)
    return _TYPE_NAMES.get(spelled, spelled)
