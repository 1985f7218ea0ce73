import pytest
from hypothesis import given
from hypothesis import strategies as st

from metafed.errors import Unsupported
from metafed.model.hive_types import hive_type, parse_hive_type
from metafed.model.types import Array, Column, Foreign, Kind, Map, Primitive, Struct, Union

primitives = st.one_of(
    st.sampled_from([Kind.INT, Kind.STRING, Kind.DATE, Kind.INSTANT]).map(Primitive),
    st.builds(Primitive, st.just(Kind.DECIMAL), st.tuples(st.integers(1, 38), st.integers(0, 9))),
    st.builds(Primitive, st.just(Kind.VARCHAR), st.tuples(st.integers(1, 99))),
)
types = st.recursive(
    primitives,
    lambda inner: st.one_of(
        st.builds(Array, inner),
        st.builds(Map, primitives, inner),
        st.builds(Union, st.lists(inner, min_size=1, max_size=3).map(tuple)),
        st.builds(Struct, st.lists(st.builds(Column, st.text("aB_ :,<`é", max_size=5), inner), max_size=3).map(tuple)),
    ),
    max_leaves=8,
)


@given(types)
def test_a_type_survives_its_spelling(column_type):
    assert parse_hive_type(hive_type(column_type)) == column_type


@given(st.lists(st.sampled_from(["array", "struct", "map", "int", "decimal", *"<>(),:`3 "]), max_size=12).map("".join))
def test_any_text_is_understood_or_kept_as_it_is(text):
    parsed = parse_hive_type(text)
    assert parsed == Foreign(text) or parse_hive_type(hive_type(parsed)) == parsed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" MAP < String , ARRAY<Integer> > ", "map<string,array<int>>"),
        ("decimal", "decimal(10,0)"),
        ("struct<Id:DECIMAL(5)>", "struct<Id:decimal(5,0)>"),
        ("array<" * 5000 + "int" + ">" * 5000,) * 2,
    ],
    ids=lambda text: text[:20],
)
def test_other_spellings(text, expected):
    assert hive_type(parse_hive_type(text)) == expected


@pytest.mark.parametrize("lacking", [Primitive(Kind.TIME), Primitive(Kind.DECIMAL, (76, 38))])
def test_a_type_that_hive_lacks_is_refused(lacking):
    with pytest.raises(Unsupported, match="Hive has no type"):
        hive_type(Array(lacking))
