"""The properties by which Spark reads CSV and JSON with its own readers, while other engines use the SerDe. Pure.

Through a SerDe, Spark would take a header for a row, and it does not ship Hive's JSON SerDe.
"""

from collections.abc import Sequence

import orjson

from metafed.bigquery.formats import SPARK_PROVIDER, Json
from metafed.model.hive_types import hive_type
from metafed.model.types import Array, Column, ColumnType, Map, Struct

_SCHEMA = "spark.sql.sources.schema"
_PART = 4000  # what a table property holds in every metastore's database
_TYPE_NAMES = {"tinyint": "byte", "smallint": "short", "int": "integer", "bigint": "long"}


def spark_parameters(provider: str, columns: Sequence[Column], keys: Sequence[Column]) -> dict[str, str]:
    schema = orjson.dumps(_struct((*columns, *keys))).decode()
    parts = [schema[start : start + _PART] for start in range(0, len(schema), _PART)]
    parameters = {SPARK_PROVIDER: provider, f"{_SCHEMA}.numParts": str(len(parts))}
    parameters |= {f"{_SCHEMA}.part.{position}": part for position, part in enumerate(parts)}
    if keys:
        parameters |= {f"{_SCHEMA}.numPartCols": str(len(keys)), "spark.sql.partitionProvider": "catalog"}
        parameters |= {f"{_SCHEMA}.partCol.{position}": key.name for position, key in enumerate(keys)}
    return parameters


def _struct(columns: Sequence[Column]) -> Json:
    fields = [{"name": each.name, "type": _type(each.type), "nullable": True, "metadata": {}} for each in columns]
    return {"type": "struct", "fields": fields}


def _type(column_type: ColumnType) -> Json | str:
    match column_type:
        case Struct(fields):
            return _struct(fields)
        case Array(element):
            return {"type": "array", "elementType": _type(element), "containsNull": True}
        case Map(key, value):
            return {"type": "map", "keyType": _type(key), "valueType": _type(value), "valueContainsNull": True}
    spelled = hive_type(column_type)
    return _TYPE_NAMES.get(spelled, spelled)
