"""Merges the schemas of files that describe themselves. Pure.

Columns are matched by name, without regard to case. A type is widened only where engines convert as they read.
"""

from collections.abc import Mapping
from dataclasses import replace

from metafed.errors import Unsupported
from metafed.model.hive_types import hive_type
from metafed.model.types import Array, Column, ColumnType, Kind, Map, Primitive, Struct
from metafed_discovery.scan.formats.base import SchemaConflict

_WIDENINGS = ((Kind.TINYINT, Kind.SMALLINT, Kind.INT, Kind.BIGINT), (Kind.FLOAT, Kind.DOUBLE))
_VOID = Primitive(Kind.VOID)


class _Clash(Exception):
    """Its arguments are the two types, then the path of the column."""


def merged_columns(files: Mapping[tuple[Column, ...], str]) -> tuple[Column, ...]:
    """Takes each distinct schema with a file that has it. Columns stay in the order in which they first appear."""
    merged: tuple[Column, ...] | None = None
    for columns, file in files.items():
        try:
            merged = _merged_fields(columns if merged is None else merged, columns, file)
        except _Clash:
            raise _conflict(files, columns, file) from None
    return merged or ()


def _conflict(files: Mapping[tuple[Column, ...], str], columns: tuple[Column, ...], file: str) -> SchemaConflict:
    for other_columns, other in files.items():
        try:
            _merged_fields(other_columns, columns, file)
        except _Clash as clash:
            first, second, *path = clash.args
            types = f"{_spelled(first)} in '{other}' and {_spelled(second)} in '{file}'"
            return SchemaConflict(f"The column '{'.'.join(path)}' is {types}", (other, file))
    raise AssertionError("Schemas that merge in pairs merge as a whole")


def _spelled(column_type: ColumnType) -> str:
    try:
        return hive_type(column_type)
    except Unsupported:
        return column_type.kind if isinstance(column_type, Primitive) else type(column_type).__name__.lower()


def _merged_fields(known: tuple[Column, ...], added: tuple[Column, ...], file: str) -> tuple[Column, ...]:
    others: dict[str, Column] = {}
    for column in added:
        if others.setdefault(column.name.lower(), column) is not column:
            raise SchemaConflict(f"'{file}' has two columns that engines would both call '{column.name}'", (file,))
    fields = []
    for column in known:
        other = others.pop(column.name.lower(), None) or Column(column.name, _VOID)
        try:
            wider = _wider(column.type, other.type, file)
        except _Clash as clash:
            raise _Clash(*clash.args[:2], column.name, *clash.args[2:]) from None
        fields.append(Column(column.name, wider, column.comment or other.comment, column.required and other.required))
    return (*fields, *(replace(column, required=False) for column in others.values()))


def _wider(first: ColumnType, second: ColumnType, file: str) -> ColumnType:
    match first, second:
        case Struct(known), Struct(added):
            return Struct(_merged_fields(known, added, file))
        case Array(known_element), Array(element):
            return Array(_wider(known_element, element, file))
        case Map(known_key, known_value), Map(key, value):
            return Map(_wider(known_key, key, file), _wider(known_value, value, file))
        case _ if second in (first, _VOID):
            return first
        case Primitive(Kind.VOID), _:
            return second
        case Primitive(Kind.DECIMAL, (digits, scale)), Primitive(Kind.DECIMAL, (more, same)) if scale == same:
            return Primitive(Kind.DECIMAL, (max(digits, more), scale))
        case Primitive(one), Primitive(other):
            for kinds in _WIDENINGS:
                if one in kinds and other in kinds:
                    return Primitive(max(one, other, key=kinds.index))
    raise _Clash(first, second)
