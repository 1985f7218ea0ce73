"""Whatever is written can be read back through the inferred type, however the file is cut into blocks."""

import csv
import datetime
import io
import json
from decimal import Context, Decimal
from unittest import mock

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from metafed.lakes.entities import CsvOptions
from metafed.model.types import Array, Kind, Map, Struct
from metafed_discovery.scan.formats import csv_rows, text_lines
from metafed_discovery.scan.formats import json as json_format
from metafed_discovery.scan.formats.base import Options, Unreadable
from metafed_discovery.scan.formats.text_types import Shape, joined, shape_of, widened, widened_by_array
from tests.scan_formats.support import Inferred, facts

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
TYPED = {
    "bigint": st.integers(-(2**63), 2**63 - 1),
    "double": FLOATS,
    "boolean": st.booleans(),
    "date": st.dates(),
    "timestamp": st.datetimes(),
}
KINDS_OF_TEXT = [
    *(values.map(str) for values in TYPED.values()),
    st.integers(-999, 999).map(str),
    st.from_regex(r"-?[0-9]{1,20}(\.[0-9]{1,20})?", fullmatch=True),
    st.from_regex(r"20[0-9]{2}-[01][0-9]-[0-3][0-9]", fullmatch=True),
    st.text('01.e-a," \n', max_size=5),
]
COLUMN = st.lists(st.sampled_from(KINDS_OF_TEXT), min_size=1, max_size=2).flatmap(
    lambda kinds: st.lists(st.one_of(kinds), min_size=1, max_size=6)
)
READS_BACK = {
    "bigint": lambda text: str(int(text)) == text and -(2**63) <= int(text) < 2**63,
    "double": lambda text: (
        Decimal(text) in (Decimal(repr(float(text))), Decimal(float(text)).quantize(Decimal(text), context=WIDE))
    ),
    "boolean": lambda text: text.lower() in ("true", "false"),
    "date": lambda text: str(datetime.date.fromisoformat(text)) == text,
    "timestamp": lambda text: str(datetime.datetime.fromisoformat(text)) == text,
    "string": lambda text: True,
}
WIDE = Context(prec=1000)
SCALARS = st.none() | st.booleans() | st.integers() | FLOATS | st.text(max_size=3) | st.dates().map(str)
KEYS = st.sampled_from("abc")
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=4)
RECORDS = st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=5)


def as_csv(values, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("id", "x"), *enumerate(values)])
    return text.getvalue()


@given(COLUMN, st.sampled_from(",;\t|"))
def test_csv_values_survive_their_type(values, delimiter):
    found = Inferred({"a.csv": as_csv(values, delimiter)})
    assert list(found.types) == ["id", "x"]
    assert all(READS_BACK[found.types["x"]](value) for value in values if value)
    assert bool(found.problems) == any("\n" in value for value in values)


@given(st.data(), st.sampled_from(list(TYPED)))
def test_csv_values_of_one_type_get_it(data, expected):
    assert Inferred({"a.csv": as_csv(data.draw(st.lists(TYPED[expected], min_size=1)))}).types["x"] == expected


@given(COLUMN)
def test_the_quick_patterns_agree_with_the_exact_rule(values):
    exact = Shape.EMPTY
    for value in values:
        exact = joined(exact, shape_of(value))
    assert widened(Shape.EMPTY, values) is exact
    assert widened_by_array(Shape.EMPTY, pa.array(values[:1] * 200 + values)) is exact


@given(COLUMN, st.integers(6, 40))
def test_csv_in_blocks_and_by_pyarrow_gives_the_same(values, block):
    whole = Inferred({"a.csv": as_csv(values)})
    with mock.patch.object(text_lines, "BLOCK", block), mock.patch.object(csv_rows, "SMALL_BLOCK", 1):
        cut = Inferred({"a.csv": as_csv(values)})
    assert (cut.types, cut.csv, cut.problems) == (whole.types, whole.csv, whole.problems)


@given(st.text('a1,;"\n\r ', max_size=30), st.sampled_from([None, 0, 1, 3]))
def test_any_text_gives_a_schema_or_a_reason(text, header_rows):
    options = Options(CsvOptions(header_rows=header_rows))
    try:
        found = facts("a.csv", text, options)
    except Unreadable as error:
        assert "is not closed" in str(error)
    else:
        assert not text.strip() if found is None else Inferred({"a.csv": text}, options).types


def holds(column_type, value):
    match column_type, value:
        case _, None:
            return True
        case Struct(fields), dict():
            types = {field.name: field.type for field in fields}
            return all(holds(types[key], member) for key, member in value.items())
        case Array(element), list():
            return all(holds(element, member) for member in value)
        case Map(), _:
            return value == {}
        case _, dict() | list():
            return False
    if column_type.kind is Kind.DOUBLE:
        return not isinstance(value, bool | str) and float(value) == value
    return READS_BACK[column_type.kind](str(value))


@given(RECORDS)
def test_json_values_survive_their_type(records):
    found = Inferred({f"{number}.json": json.dumps(record) for number, record in enumerate(records)})
    assert found.entity.misreadings or all(holds(Struct(found.entity.columns), record) for record in records)


@given(RECORDS, st.integers(1, 60))
def test_json_in_blocks_and_by_pyarrow_gives_the_same(records, block):
    text = "".join(f"{json.dumps(record)}\n" for record in records * 2)
    whole = facts("a.json", text)
    with mock.patch.object(text_lines, "BLOCK", block), mock.patch.object(json_format, "SMALL_BLOCK", 1):
        assert facts("a.json", text) == whole
