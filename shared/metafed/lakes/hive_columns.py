"""An entity's columns in the types and names that Hive's clients can take. Pure."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from metafed.errors import Unsupported
from metafed.iceberg.entries import MAX_COMMENT
from metafed.lakes.entities import Entity, FormatKind
from metafed.model.hive_types import hive_type
from metafed.model.types import Array, Column, ColumnType, Foreign, Kind, Map, Primitive, Struct, Union

# Hive 2's clients, and so Spark, fail on a table that names one of these. The stand-in reads the same values.
_STAND_INS = {Kind.INSTANT: Kind.TIMESTAMP, Kind.JSON: Kind.STRING, Kind.VOID: Kind.INT}
_FIELD_NAME = re.compile(r"\w+")  # all that the parsers of type strings in Hive, Trino and Spark agree on


def file_columns(entity: Entity) -> tuple[Column, ...]:
    """A partition key may not be a column too. CSV is read by position, so there the column stays, renamed."""
    keys = {key.name.lower() for key in entity.partition_keys}
    if entity.format.kind is FormatKind.CSV:
        columns = [replace(c, name=f"{c.name}_in_file") if c.name.lower() in keys else c for c in entity.columns]
    else:
        columns = [column for column in entity.columns if column.name.lower() not in keys]
    return declared(columns)


def declared(columns: Sequence[Column]) -> tuple[Column, ...]:
    return tuple(Column(c.name, _declared_type(c.type), c.comment and c.comment[:MAX_COMMENT]) for c in columns)


def mirrored(columns: Sequence[Column]) -> tuple[Column, ...]:
    """Engines read Iceberg's and Delta's columns from the table's own metadata, so these only have to parse."""
    return tuple(
        replace(column, type=Primitive(Kind.STRING)) if any(_type_problems(column.type)) else column
        for column in {column.name.lower(): column for column in declared(columns)}.values()
    )


def column_problems(columns: Sequence[Column]) -> Iterator[str]:
    yield from _twins(columns)
    for column in columns:
        if not column.name.strip() or "," in column.name:
            yield f"Hive cannot have a column named '{column.name}'"
        for problem in _type_problems(column.type):
            yield f"Column '{column.name}': {problem}"


def _declared_type(column_type: ColumnType) -> ColumnType:
    match column_type:
        case Primitive(kind) if kind in _STAND_INS:
            return Primitive(_STAND_INS[kind])
        case Array(element):
            return Array(_declared_type(element))
        case Map(key, value):
            return Map(_declared_type(key), _declared_type(value))
        case Struct(fields):
            return Struct(declared(fields))
    return column_type


def _type_problems(column_type: ColumnType) -> Iterator[str]:
    match column_type:
        case Array(element):
            yield from _type_problems(element)
        case Map(key, value):
            yield from _type_problems(key)
            yield from _type_problems(value)
        case Struct(()):
            yield "Hive has no struct without fields"
        case Struct(fields):
            yield from _twins(fields)
            for field in fields:
                if not _FIELD_NAME.fullmatch(field.name):
                    yield f"Hive cannot have a field named '{field.name}' in a struct"
                yield from _type_problems(field.type)
        case Union():
            yield "Spark does not read a union of types"
        case Foreign(text):
            yield f"Hive has no type {text}"
        case _:
            try:
                hive_type(column_type)
            except Unsupported as error:
                yield str(error)


def _twins(columns: Sequence[Column]) -> Iterator[str]:
    seen: dict[str, str] = {}
    for column in columns:
        if (folded := column.name.lower()) in seen:
            yield f"Hive cannot tell '{seen[folded]}' from '{column.name}'"
        seen[folded] = column.name
