"""Properties of the pure rules: patterns, grouping, names and the merge."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metafed.model.hive_types import hive_type, parse_hive_type
from metafed.model.types import Column
from metafed_discovery.scan.file_names import TABULAR, file_type
from metafed_discovery.scan.formats.base import SchemaConflict
from metafed_discovery.scan.formats.merging import merged_columns
from metafed_discovery.scan.grouping import groups_in, loose_groups
from metafed_discovery.scan.groups import Group
from metafed_discovery.scan.naming import assign_ids, plain_id
from metafed_discovery.scan.parts import units_in
from metafed_discovery.scan.selection import selection_of
from metafed_discovery.scan.tree import Cursor, Folder

folders = st.sampled_from(["a", "b", "a_b", "2024", "05", "k=1", "k=2", "j=1", "metadata", "_tmp", "_delta_log"])
names = st.sampled_from(["1.csv", "2.csv", "x.csv", "x.parquet", "00_0", "p.png", "n.md", "v1.metadata.json"])
lakes = st.lists(st.tuples(st.lists(folders, max_size=4).map(tuple), names), max_size=12, unique=True)


def tree(files, exclude=()):
    root = Cursor(Folder(), selection_of((), exclude))
    for folder, name in files:
        if cursor := root.down(folder):
            cursor.add(name, 1, 0)
    root.folder.settle({})
    return root.folder


def groups(folder):
    return [item for item in groups_in(folder) if isinstance(item, Group)]


@settings(max_examples=400)
@given(lakes)
def test_no_file_is_in_two_entities_and_no_data_is_lost_in_silence(files):
    root = tree(files)
    found = groups(root)
    assert len({group.path for group in found}) == len(found)
    held = [(leaf.folder, file.name) for group in found for leaf in group.leaves for file in leaf.files]
    assert len(set(held)) == len(held)
    excused = [group.path for group in found if group.problems] + [path for path, inner in root.walk(()) if inner.log]
    for path, inner in root.walk(()):
        for file in inner.files:
            if file.kind in TABULAR and (path, file.name) not in held:
                assert any(path[: len(table)] == table for table in excused)


@settings(max_examples=400)
@given(lakes)
def test_a_table_without_problems_has_one_format_one_depth_and_nothing_else_in_its_partitions(files):
    root = tree(files)
    inside = dict(root.walk(()))
    for table in groups(root):
        if table.kind in TABULAR and table.has_folder and not table.problems:
            for folder, own in table.leaves:
                assert len(folder) == len(table.path) + len(table.keys)
                assert {file_type(file.name).kind for file in own} <= {table.kind, None}
                assert inside[folder].count() == len(own)


@given(lakes, st.randoms(), st.sampled_from([(), ("x.*",), ("b",)]))
def test_grouping_depends_neither_on_the_order_of_the_listing_nor_on_where_it_is_cut(files, random, exclude):
    whole = list(groups_in(tree(files, exclude)))
    random.shuffle(files)
    units = units_in(tree(files, exclude), (), 0)
    assert [
        item for unit, folder in units for item in (groups_in if unit.deep else loose_groups)(folder, unit.path)
    ] == whole


@pytest.mark.parametrize(
    ("pattern", "matches", "misses"),
    [
        ("*.tmp", ["a.tmp", "x/y/a.tmp", "a.tmp/f"], ["a.tmpx", "A.TMP"]),
        ("/*.csv", ["a.csv"], ["x/a.csv"]),
        ("t/*/f", ["t/x/f"], ["t/f", "t/x/y/f", "u/t/x/f"]),
        ("t/**/f?", ["t/f1", "t/x/y/f2"], ["t/f"]),
        ("**/logs/**", ["logs/a", "x/logs/y/a"], ["xlogs/a"]),
        ("t/", ["t/a", "x/t/a"], ["tt/a"]),
    ],
)
def test_patterns(pattern, matches, misses):
    for path in (*matches, *misses):
        included, excluded = selection_of([pattern], []), selection_of([], [pattern])
        for name in path.split("/"):
            included, excluded = included.at(name), excluded.at(name)
        assert (included.is_selected, excluded.is_selected) == (path in matches, path in misses), path


texts = st.text(min_size=1) | st.text("aA_/-1", min_size=1, max_size=3) | st.text("ab", min_size=127, max_size=140)


@given(st.lists(texts, unique=True), st.lists(texts, unique=True))
def test_ids_are_valid_never_collide_and_stay(first, later):
    before = assign_ids({path: plain_id(path) for path in first}, {}, ["A"])
    after = assign_ids({path: plain_id(path) for path in (*later, *first)}, before, ["A"])
    assert before.items() <= after.items() and after.keys() == {*first, *later}
    assert len({*after.values(), "a"}) == len(after) + 1
    assert all(re.fullmatch(r"[a-z][a-z0-9_]{0,127}", name) for name in after.values())


def merged(*types):
    return merged_columns({(Column("c", parse_hive_type(text)),): f"file{n}" for n, text in enumerate(types)})


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("int", "bigint", "bigint"),
        ("float", "double", "double"),
        ("decimal(9,2)", "decimal(20,2)", "decimal(20,2)"),
        ("array<struct<a:int>>", "array<struct<A:bigint,b:date>>", "array<struct<a:bigint,b:date>>"),
        ("map<string,void>", "map<string,date>", "map<string,date>"),
    ],
)
def test_types_that_merge(one, other, expected):
    assert hive_type(merged(one, other)[0].type) == expected


@pytest.mark.parametrize(
    "types",
    [
        ("bigint", "double"),
        ("decimal(9,2)", "decimal(9,3)"),
        ("date", "timestamp"),
        ("string", "binary"),
        ("array<int>", "int"),
    ],
)
def test_types_that_engines_do_not_convert(types):
    with pytest.raises(SchemaConflict) as conflict:
        merged("void", *types)
    assert conflict.value.files == ("file1", "file2")


@given(st.lists(st.sampled_from(["void", "int", "bigint", "float", "double", "array<int>", "array<void>"]), min_size=1))
def test_the_merge_does_not_depend_on_order(types):
    def outcome(order):
        try:
            return merged(*order)
        except SchemaConflict:
            return None

    assert outcome(types) == outcome(sorted(types))
