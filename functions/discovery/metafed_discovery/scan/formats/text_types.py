"""The narrowest type that loses nothing of a value written as text, and that every engine parses alike. Pure."""

import datetime
import re
from collections.abc import Iterable
from decimal import Decimal
from enum import IntEnum, auto
from typing import Any

from metafed.model.types import Kind, Primitive

EXACT_IN_DOUBLE = 10**15  # a double holds every whole number below it, and prints it as written


class Shape(IntEnum):
    EMPTY = auto()
    BOOLEAN = auto()
    SHORT_INTEGER = auto()
    LONG_INTEGER = auto()
    THOUSANDS_OR_FRACTION = auto()  # 1.234
    FRACTION = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TEXT = auto()


_KINDS = {
    Shape.BOOLEAN: Kind.BOOLEAN,
    Shape.SHORT_INTEGER: Kind.BIGINT,
    Shape.LONG_INTEGER: Kind.BIGINT,
    Shape.THOUSANDS_OR_FRACTION: Kind.DOUBLE,
    Shape.FRACTION: Kind.DOUBLE,
    Shape.DATE: Kind.DATE,
    Shape.TIMESTAMP: Kind.TIMESTAMP,
}
_WIDER = {
    (Shape.SHORT_INTEGER, Shape.LONG_INTEGER),
    (Shape.SHORT_INTEGER, Shape.THOUSANDS_OR_FRACTION),
    (Shape.SHORT_INTEGER, Shape.FRACTION),
    (Shape.THOUSANDS_OR_FRACTION, Shape.FRACTION),
}

_SHORT_INTEGER = "0|-?[1-9][0-9]{0,14}"
_THOUSANDS = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_DAY = "[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_CLOCK = r" (?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6})?"
# Nearly all the values that fit each shape, for Python and for pyarrow's RE2. `shape_of` judges the others.
_SURE = {
    Shape.EMPTY: "",
    Shape.BOOLEAN: "true|false|True|False|TRUE|FALSE",
    Shape.SHORT_INTEGER: _SHORT_INTEGER,
    Shape.LONG_INTEGER: "0|-?[1-9][0-9]{0,17}|-?[1-8][0-9]{18}",
    Shape.THOUSANDS_OR_FRACTION: f"{_SHORT_INTEGER}|{_THOUSANDS}",
    Shape.FRACTION: rf"{_SHORT_INTEGER}|-?(?:0|[1-9][0-9]{{0,6}})\.[0-9]{{1,8}}|-?[1-9][0-9]{{7,12}}\.[0-9]{{1,2}}",
    Shape.DATE: _DAY,
    Shape.TIMESTAMP: _DAY + _CLOCK,
}
_FITS = {shape: re.compile(f"(?:{pattern})?").fullmatch for shape, pattern in _SURE.items()}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,39})(\.[0-9]{1,400})?([eE][-+]?[0-9]{1,3})?")
_MOMENT = re.compile(f"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}({_CLOCK})?")
_FIRST_LOOK = 64


def type_of(shape: Shape) -> Primitive:
    return Primitive(_KINDS.get(shape, Kind.STRING))


def joined(first: Shape, second: Shape) -> Shape:
    low, high = (first, second) if first < second else (second, first)
    return high if low is high or low is Shape.EMPTY or (low, high) in _WIDER else Shape.TEXT


def shape_of(value: str) -> Shape:
    if number := _NUMBER.fullmatch(value):
        if number.lastindex:
            if _FITS[Shape.THOUSANDS_OR_FRACTION](value):
                return Shape.THOUSANDS_OR_FRACTION
            return Shape.FRACTION if survives_as_double(value) else Shape.TEXT
        return Shape.TEXT if value == "-0" else integer_shape(int(value))
    if _FITS[Shape.BOOLEAN](value):
        return Shape.BOOLEAN if value else Shape.EMPTY
    return moment_shape(value)


def integer_shape(number: int) -> Shape:
    if -EXACT_IN_DOUBLE < number < EXACT_IN_DOUBLE:
        return Shape.SHORT_INTEGER
    return Shape.LONG_INTEGER if -(2**63) <= number < 2**63 else Shape.TEXT


def moment_shape(value: str) -> Shape:
    if not (moment := _MOMENT.fullmatch(value)):
        return Shape.TEXT
    try:
        datetime.date.fromisoformat(value[:10])
    except ValueError:
        return Shape.TEXT
    return Shape.TIMESTAMP if moment.lastindex else Shape.DATE


def survives_as_double(number: str) -> bool:
    """Whether the nearest double, printed to as many digits, is this number again."""
    double = float(number)
    if repr(double) == number:
        return True
    try:
        written = Decimal(number)
    except ArithmeticError:
        return False
    digits = len(written.as_tuple().digits)
    return written in (Decimal(repr(double)), Decimal(f"{double:.{digits - 1}e}"))


def widened(shape: Shape, values: Iterable[str]) -> Shape:
    if shape is Shape.TEXT:
        return shape
    fits = _FITS[shape]
    for value in values:
        if not fits(value):
            if (shape := joined(shape, shape_of(value))) is Shape.TEXT:
                break
            fits = _FITS[shape]
    return shape


def widened_by_array(shape: Shape, values: Any) -> Shape:
    """The same for an Arrow array of strings without nulls, of which Python sees only the doubtful ones."""
    import pyarrow as pa
    import pyarrow.compute as pc

    while shape is not Shape.TEXT and len(values):
        before, shape = shape, widened(shape, values[:_FIRST_LOOK].to_pylist())
        if shape is Shape.TEXT:
            break
        values = values[_FIRST_LOOK:]
        values = values.filter(pc.invert(pc.match_substring_regex(values, f"^(?:{_SURE[shape]})?$")))
        if shape is before:
            break
    if shape is Shape.FRACTION and len(values):  # most long ones are doubles as some program printed them
        plain = pc.match_substring_regex(values, r"^-?[0-9]+\.[0-9]+$")
        printed = pc.if_else(plain, values, "0.5").cast(pa.float64()).cast(pa.string())
        values = values.filter(pc.not_equal(values, printed))
    return shape if shape is Shape.TEXT else widened(shape, values.to_pylist())
