"""A partition filter as an expression for Glue, which matches at least what the filter does.

Whatever Glue might judge otherwise, or cannot take, is left out. No I/O.
"""

import datetime
import decimal
import re
from collections.abc import Iterable

from metafed.model.types import Kind, Primitive
from metafed.partitions.filters import And, Comparison, Domain, Filter, Key, Like, OneOf, Or, Value, value_in

MAX_LENGTH = 2048

_INTEGER_BITS = {Kind.TINYINT: 8, Kind.SMALLINT: 16, Kind.INT: 32, Kind.BIGINT: 64}
_TEXT = frozenset({Kind.STRING, Kind.VARCHAR})
_ALL = frozenset({*_TEXT, *_INTEGER_BITS, Kind.DATE})
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
# Glue documents no way to escape a quote or a backslash, and takes no control characters.
_PLAIN_TEXT = re.compile(r"[ -&(-\[\]-\ud7ff]+")
_PLAIN_PREFIX = re.compile(r"[\w /:.=-]*", re.ASCII)
# A key with such a name would be read as a value. Glue refuses other keywords, which is harmless.
_VALUE_WORDS = {"null", "true", "false", "user", "current_date", "current_time", "current_timestamp"}


def expressions_for(condition: Filter) -> list[str]:
    """To be tried in turn, until Glue takes one. The last is empty, and matches everything.

    Glue fails on a number or date key if any partition has another kind of value there, such as Hive's null.
    """
    candidates = [_written(condition, kinds, MAX_LENGTH) for kinds in (_ALL, _TEXT)]
    return [*dict.fromkeys(filter(None, candidates)), ""]


def _written(condition: Filter, kinds: frozenset[Kind], room: int) -> str | None:
    """None stands for an expression that is always true."""
    if isinstance(condition, And):
        return _all_that_fit([_written(term, kinds, room) for term in condition.terms], room)
    if isinstance(condition, Or):
        if merged := _as_one_list(condition):
            return _written(merged, kinds, room)
        terms = [_written(term, kinds, room) for term in condition.terms]
        text = f"({' OR '.join(filter(None, terms))})" if terms and all(terms) else None
    else:
        column = condition.key.column
        usable = isinstance(column.type, Primitive) and column.type.kind in kinds
        if not usable or not _PLAIN_NAME.fullmatch(column.name) or column.name.lower() in _VALUE_WORDS:
            return None
        text = _test(condition, room)
    return text if text and len(text) <= room else None


def _all_that_fit(terms: Iterable[str | None], room: int) -> str | None:
    text = ""
    for term in sorted(filter(None, terms), key=len):
        if len(longer := f"{text} AND {term}" if text else term) <= room:
            text = longer
    return text or None


def _as_one_list(condition: Or) -> OneOf | None:
    """Spark writes IN as a chain of equalities."""
    equalities = [term for term in condition.terms if isinstance(term, Comparison) and term.operator == "="]
    if len(equalities) < len(condition.terms) or len({term.key for term in equalities}) != 1:
        return None
    return OneOf(equalities[0].key, frozenset(term.value for term in equalities))


def _test(condition: Comparison | OneOf | Like, room: int) -> str | None:
    key, name = condition.key, condition.key.column.name
    if isinstance(condition, Like):
        prefix = found[0] if (found := _PLAIN_PREFIX.match(condition.glob)) else ""
        return f"{name} LIKE '{prefix}%'" if prefix and _kind(key) in _TEXT and not condition.negated else None
    if isinstance(condition, Comparison):
        return _comparison(key, condition.operator, condition.value)

    typed = [_typed(key, value) for value in condition.values]
    if condition.negated or not typed or None in typed:
        return None
    values = sorted({value for value in typed if value is not None})
    listed = f"{name} IN ({', '.join(map(_literal, values))})"
    if len(listed) <= room:
        return listed
    ends = ((">=", values[0]), ("<=", values[-1]))
    return _all_that_fit([f"{name} {operator} {_literal(end)}" for operator, end in ends if str(end).isascii()], room)


def _comparison(key: Key, operator: str, value: Value) -> str | None:
    typed = _typed(key, value)
    # Text that is equal is also equal as a number or a date; no other comparison carries over.
    as_text = key.domain is Domain.TEXT and _kind(key) not in _TEXT
    if typed is None or (operator != "=" and (as_text or not str(typed).isascii())):
        return None
    return f"{key.column.name} {'<>' if operator == '!=' else operator} {_literal(typed)}"


def _typed(key: Key, value: Value) -> int | str | None:
    """The value as Glue can compare it with this key."""
    kind = _kind(key)
    if kind in _TEXT:
        return value if isinstance(value, str) and _PLAIN_TEXT.fullmatch(value) else None
    domain = Domain.DATE if kind is Kind.DATE else Domain.NUMBER
    parsed = value_in(domain, value) if isinstance(value, str) else value
    if isinstance(parsed, datetime.date):
        return parsed.isoformat()
    if isinstance(parsed, decimal.Decimal) and kind in _INTEGER_BITS:
        limit = 1 << (_INTEGER_BITS[kind] - 1)
        return int(parsed) if -limit <= parsed < limit and parsed == parsed.to_integral_value() else None
    return None


def _literal(value: int | str) -> str:
    return f"'{value}'" if isinstance(value, str) else str(value)


def _kind(key: Key) -> Kind | None:
    return key.column.type.kind if isinstance(key.column.type, Primitive) else None
