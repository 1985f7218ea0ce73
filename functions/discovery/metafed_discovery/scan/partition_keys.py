"""Partition keys and values, from the names of folders. Pure."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from urllib.parse import unquote

from metafed.lakes.entities import FormatKind
from metafed.model.types import Column, Kind, Primitive
from metafed.partitions.names import NULL_VALUE, unescaped
from metafed_discovery.scan.file_names import is_key_and_value

_is_integer = re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch
_is_like_a_date = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}").fullmatch


def decoded(text: str) -> str:
    """Hive escapes only ASCII. Arrow and DuckDB also escape the bytes of UTF-8."""
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return unescaped(text)


def values_of(folders: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        [(decoded(name.partition("=")[2]) or NULL_VALUE) if is_key_and_value(name) else name for name in folders]
    )


def keys_of(
    names: Sequence[str | None], rows: Sequence[Sequence[str]], columns: Sequence[Column]
) -> tuple[Column, ...]:
    """A key gets a type only if every value would be written back as it stands: `00` is text."""
    taken = {*(column.name.lower() for column in columns), *filter(None, names)}
    return tuple(
        Column(name, Primitive(_kind_of({row[level] for row in rows} - {NULL_VALUE})))
        if name
        else Column(_free(f"p{level}", taken), Primitive(Kind.STRING))
        for level, name in enumerate(names)
    )


def without_keys(
    columns: Sequence[Column], keys: Sequence[Column], kind: FormatKind
) -> tuple[tuple[Column, ...], list[str]]:
    """A table cannot have a column twice, and engines take the folder's value. Also gives the misreadings."""
    names = [key.name for key in keys]
    kept = tuple(column for column in columns if column.name.lower() not in names)
    misreadings = [
        f"The partition key '{name}' occurs twice in one path" for name in sorted(set(names)) if names.count(name) > 1
    ]
    if kept != tuple(columns[: len(kept)]):
        if kind is FormatKind.CSV:  # read by position, so the column must stay, but may have any name
            taken = {*names, *(column.name.lower() for column in columns)}
            kept = tuple(c if c in kept else replace(c, name=_free(f"{c.name}_in_file", taken)) for c in columns)
        elif kind is FormatKind.ORC:
            misreadings.append("A partition key is also a column of the files, and Trino reads ORC columns by position")
    if not kept:
        misreadings.append("The files have no columns" + " but the partition keys" * bool(columns))
    return kept, misreadings


def _kind_of(values: Collection[str]) -> Kind:
    if values and all(map(_is_integer, values)):
        return Kind.BIGINT
    return Kind.DATE if values and all(map(_is_date, values)) else Kind.STRING


def _is_date(text: str) -> bool:
    try:
        return bool(_is_like_a_date(text) and date.fromisoformat(text))
    except ValueError:
        return False


def _free(name: str, taken: Collection[str]) -> str:
    return _free(f"{name}_", taken) if name.lower() in taken else name
