import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metafed.errors import InvalidRequest
from metafed.model.hive_types import parse_hive_type
from metafed.model.types import Column
from metafed.partitions.filter_parser import parse_filter
from metafed.partitions.filters import predicate_of, with_leading_values
from metafed.partitions.names import NULL_VALUE, partition_name, partition_values

KEYS = [Column(name, parse_hive_type(text)) for name, text in {"n": "int", "s": "string", "date": "date"}.items()]
LITERALS = {"n": ["-1", "2", "10"], "s": ["'a'", "'ab'", "'B'", "'9'"], "date": ["'2021-06-07'", "'2021-11-01'"]}
ROWS = [
    (n, s, date)
    for n in ["-1", "2", "10", NULL_VALUE]
    for s in ["a", "ab", "B", "9"]
    for date in ["2021-06-07", "2021-11-01", NULL_VALUE]
]


def matching(text, rows=ROWS, **options):
    return list(filter(predicate_of(parse_filter(text, KEYS, **options)), rows))


@st.composite
def simple_conditions(draw):
    key = draw(st.sampled_from(list(LITERALS)))
    one, other = (draw(st.sampled_from(LITERALS[key])) for _ in range(2))
    operator, negation = (
        draw(st.sampled_from(["=", "!=", "<>", "<", "<=", ">", ">="])),
        draw(st.sampled_from(["", "NOT"])),
    )
    forms = [
        f"{key.upper()} {operator} {one}",
        f"{one}{operator}{key}",
        f"({key}) {negation} IN ({one}, {other})",
        f"{key} {negation} between {one} and {other}",
        f"s {negation} like 'a%'",
    ]
    return draw(st.sampled_from(forms))


conditions = st.recursive(
    simple_conditions(),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "OR"]), inner),
        st.builds("{}({})".format, st.sampled_from(["", "not "]), inner),
    ),
    max_leaves=6,
)


@given(conditions)
def test_a_filter_matches_what_sql_does(text):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE p (n INTEGER, s TEXT, date TEXT)")
    database.executemany("INSERT INTO p VALUES (?, ?, ?)", [[None if v == NULL_VALUE else v for v in r] for r in ROWS])
    assert matching(text) == [ROWS[number - 1] for (number,) in database.execute(f"SELECT rowid FROM p WHERE {text}")]
    database.close()


@pytest.mark.parametrize(
    ("text", "same_as"),
    [
        ("date = 2021-06-07", "date = '2021-06-07'"),
        ("DATE '2021-6-7' = `date`", "date = '2021-06-07'"),
        ('n > "2"', "n > 2"),
        ('s like "a.*"', "s in ('a', 'ab')"),
        ("s=ab", "s = 'ab'"),
        ("s < 10", "s = '9'"),
        (f"n = '{NULL_VALUE}'", f"n in ('{NULL_VALUE}')"),
        ("(struct(n, s)) IN (const struct(2, 'a'), const struct(10, 'B'))", "n = 2 and s = 'a' or n = 10 and s = 'B'"),
        (" or ".join(f"n = {number}" for number in range(5000)), "n >= 0"),
    ],
    ids=lambda text: text[:30],
)
def test_the_spellings_that_clients_use(text, same_as):
    assert matching(text) == matching(same_as) != []


def test_a_dot_is_a_wildcard_only_for_hive():
    assert matching("s like 'a.'") == matching("s = 'ab'")
    assert matching("s like 'a.'", dots_are_wildcards=False) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("city = 'x'", "'city' is not a partition key; the keys are n, s, date"),
        ("n = 'two'", "'two' is not a number"),
        ("date > '2021-13-01'", "is not a date"),
        ("n = 1 n = 2", "expected AND, OR or the end"),
        ("s = 'open", "cannot be read"),
        ("(n = 1", r"expected '\)', but found the end"),
        ("(" * 5000 + "n = 1", "at most 150 levels"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_filter_names_its_cause(text, cause):
    with pytest.raises(InvalidRequest, match=cause):
        parse_filter(text, KEYS)


@given(st.lists(st.sampled_from([*"(),=<'`", "n", "s", "date", "1", "'a'", "not", "in", "and", "struct", "like"])))
def test_any_text_is_a_filter_or_a_refusal(words):
    try:
        assert set(matching(" ".join(words))) <= set(ROWS)
    except InvalidRequest as error:
        assert "partition filter" in str(error)


def test_leading_values_match_as_text_and_empty_ones_match_all():
    assert list(filter(predicate_of(with_leading_values(KEYS, ["", "ab"])), ROWS)) == matching("s = 'ab'")


@given(st.tuples(*[st.text(min_size=1)] * 3))
def test_values_survive_their_name(values):
    assert partition_values(KEYS, partition_name(KEYS, values)) == values
