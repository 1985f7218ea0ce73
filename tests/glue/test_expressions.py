import json
import sqlite3

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metafed.model.entities import Table
from metafed.model.hive_types import parse_hive_type
from metafed.model.types import Column
from metafed.partitions.filter_parser import parse_filter
from metafed.partitions.filters import And, Comparison, Like, OneOf, Or, key_at, predicate_of, with_leading_values
from metafed.sources.glue import pages
from metafed.sources.glue.expressions import MAX_LENGTH, expressions_for

TYPES = {"s": "string", "n": "int", "d": "date", "x": "double", "odd-name": "string"}
KEYS = [Column(name, parse_hive_type(text)) for name, text in TYPES.items()]


@pytest.mark.parametrize(
    ("text", "expressions"),
    [
        ("d = 2021-06-07", ["d = '2021-06-07'"]),
        ('n > 0 and s != "a"', ["n > 0 AND s <> 'a'", "s <> 'a'"]),
        ("not (n < 1 or n > 9)", ["n >= 1 AND n <= 9"]),
        ("n = 2 or n = 1", ["n IN (1, 2)"]),
        ("s like 'ab.*c'", ["s LIKE 'ab%'"]),
        ("s = 'a' and (n = 1 or x > 1.5)", ["s = 'a'"]),
        ("s = \"a' OR 'b' = 'b\"", []),
        ("`odd-name` = 'a'", []),
        ("n < 1.5", []),
        ("n < 1e999999", []),
        ("n = '__HIVE_DEFAULT_PARTITION__'", []),
        (" or ".join(f"n = {number}" for number in range(5, 5000)), ["n >= 5 AND n <= 4999"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_pushed_down(text, expressions):
    assert expressions_for(parse_filter(text, KEYS)) == [*expressions, ""]


def test_leading_values_are_compared_in_the_keys_own_type():
    assert expressions_for(with_leading_values(KEYS, ["", "07"])) == ["n = 7", ""]


S = key_at(KEYS, 0)
texts = st.text("ab'\"\\%_ ()é\n", min_size=1, max_size=3) | st.just("a" * 900)
filters = st.recursive(
    st.builds(Comparison, st.just(S), st.sampled_from(["=", "!=", "<", "<=", ">", ">="]), texts)
    | st.builds(OneOf, st.just(S), st.frozensets(texts, min_size=1), st.booleans())
    | st.builds(Like, st.just(S), texts.map("{}*".format), st.booleans()),
    lambda inner: st.builds(lambda join, terms: join(tuple(terms)), st.sampled_from([And, Or]), st.lists(inner)),
    max_leaves=8,
)


@given(filters, st.lists(texts, min_size=10, max_size=20))
def test_an_expression_fits_and_loses_no_match(condition, values):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE p (s TEXT)")
    database.executemany("INSERT INTO p VALUES (?)", zip(values))
    matching = set(filter(predicate_of(condition), zip(values)))
    for expression in expressions_for(condition)[:-1]:
        assert len(expression) <= MAX_LENGTH
        assert matching <= set(database.execute(f"SELECT s FROM p WHERE {expression}"))
    database.close()


tricky = st.sampled_from(["a", '},{"Values":', '"Partitions":[{"', "}", "\\"])


@given(st.lists(tricky, max_size=8), st.sampled_from([(",", ":"), (", ", ": ")]), st.booleans())
def test_a_page_reads_the_same_in_slices(values, separators, same_first_field):
    column = {"Parameters": {}, "Name": "a", "Type": "int"}
    first = {"Parameters": {}} if same_first_field else {}
    padding = "x" * (pages.SLICE_BYTES // 2)
    entries = [
        {
            **first,
            "Values": [value],
            "StorageDescriptor": {"Location": value + padding, "Columns": [column] * len(value)},
        }
        for value in values
    ]
    body = json.dumps({"Partitions": entries, "NextToken": "}"}, separators=separators).encode()
    rest = {}
    partitions = [p for some in pages.PageDecoder(Table("d", "t"), orjson.loads).slices(body, rest) for p in some]
    assert [(p.values, p.location) for p in partitions] == [((value,), value + padding) for value in values]
    assert [len(p.layout.columns) for p in partitions] == [len(value) for value in values]
    assert len({id(p.layout) for p in partitions}) == len(set(map(len, values)))
    assert rest == {"NextToken": "}"}
