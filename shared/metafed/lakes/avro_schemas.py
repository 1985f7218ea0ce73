"""The schema with which engines read an Avro table's files. Pure.

Left to derive one from the columns, Hive puts the names in lower case, and such a field then reads as NULL.
"""

import itertools
from collections.abc import Iterator, Sequence

import orjson

from metafed.errors import Unsupported
from metafed.model.hive_types import hive_type
from metafed.model.types import Array, Column, ColumnType, Kind, Map, Primitive, Struct

_PRIMITIVES: dict[Kind, object] = {
    Kind.BOOLEAN: "boolean",
    **dict.fromkeys((Kind.TINYINT, Kind.SMALLINT, Kind.INT), "int"),
    Kind.BIGINT: "long",
    Kind.FLOAT: "float",
    Kind.DOUBLE: "double",
    **dict.fromkeys((Kind.STRING, Kind.VARCHAR, Kind.CHAR), "string"),
    Kind.BINARY: "bytes",
    Kind.DATE: {"type": "int", "logicalType": "date"},
    Kind.TIMESTAMP: {"type": "long", "logicalType": "timestamp-millis"},
}


def reader_schema(columns: Sequence[Column]) -> str:
    return orjson.dumps(_type(Struct(tuple(columns)), itertools.count())).decode()


def _type(column_type: ColumnType, numbers: Iterator[int]) -> object:
    match column_type:
        case Struct(fields):
            name = f"record_{next(numbers)}"
            members = [
                {"name": each.name, "type": ["null", _type(each.type, numbers)], "default": None} for each in fields
            ]
            return {"type": "record", "name": name, "fields": members}
        case Array(element):
            return {"type": "array", "items": ["null", _type(element, numbers)]}
        case Map(Primitive(Kind.STRING), value):
            return {"type": "map", "values": ["null", _type(value, numbers)]}
        case Primitive(Kind.DECIMAL, (precision, scale)):
            return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}
        case Primitive(kind) if kind in _PRIMITIVES:
            return _PRIMITIVES[kind]
    raise Unsupported(f"Avro has no type {hive_type(column_type)}")
