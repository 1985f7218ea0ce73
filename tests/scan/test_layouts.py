"""Which files make which tables, on a real disk."""

import os
from datetime import datetime

import pyarrow as pa
import pyarrow.dataset
import pytest

from metafed.config.storage import StorageConfig
from metafed.errors import Forbidden, InvalidRequest, NotFound, TooLarge
from metafed.lakes.entities import ActionKind, CsvOptions, FormatKind
from metafed.partitions.names import NULL_VALUE
from metafed_discovery.scan.formats.base import Options
from metafed_discovery.scan.plan import Known, Override
from tests.scan.lakes import Scan, parquet, types, write


@pytest.fixture
def lake(tmp_path):
    (tmp_path / "lake").mkdir()
    return tmp_path / "lake"


def test_named_folders_with_similar_columns_are_two_tables(lake):
    scan = Scan(write(lake, "g/a/y=1/f.csv", "g/b/y=1/f.csv"))
    assert {name: e.data_path for name, e in scan.entities.items()} == {f"g_{n}": f"file://{lake}/g/{n}" for n in "ab"}
    assert all(e.hive_style and types(e.partition_keys) == {"y": "bigint"} for e in scan.entities.values())
    assert not scan.actions


def test_dated_folders_are_one_table(lake):
    scan = Scan(write(lake, "t/2024-01-15/1.csv", "t/2024-01-15/2.csv", "t/2024-01-16/1.csv"))
    assert list(scan.entities) == ["t"]
    assert types(scan.entities["t"].partition_keys) == {"p0": "string"} and not scan.entities["t"].hive_style
    assert scan.found["t"].partitions == [((day,), f"file://{lake}/t/{day}") for day in ("2024-01-15", "2024-01-16")]


def test_numbered_folders_keep_their_zeros(lake):
    scan = Scan(write(lake, "t/2023/05/01/a.parquet"))
    assert list(types(scan.entities["t"].partition_keys)) == ["p0", "p1", "p2"]
    assert scan.values("t") == [("2023", "05", "01")]


def test_markers_checksums_and_unfinished_work_are_ignored(lake):
    clutter = ["t/_SUCCESS", "t/.a.parquet.crc", "t/_temporary/0/b.csv", "t/x_$folder$", ("t/empty.parquet", b"")]
    scan = Scan(write(lake, "t/a.parquet", *clutter))
    assert list(scan.entities) == ["t"] and not scan.actions and not scan.entities["t"].misreadings


def test_every_file_counts(lake):
    files = [f"t/d={day}/f.parquet" for day in range(300)]
    scan = Scan(write(lake, *files, ("t/d=150/g.parquet", parquet(a=pa.array([1], pa.int32()), b=["x"]))))
    assert types(scan.entities["t"].columns) == {"a": "bigint", "b": "string"}


def test_a_conflict_is_one_action_that_names_both_files(lake):
    files = ("t/a.parquet", parquet(at=["noon"])), ("t/b.parquet", parquet(at=[datetime(2024, 1, 1)]))
    scan = Scan(write(lake, *files, "other/a.parquet"))
    [action] = scan.actions
    assert (action.kind, action.entity_id) == (ActionKind.INCOMPATIBLE_DATA_SCHEMA, "t")
    assert action.locations == (f"file://{lake}/t/a.parquet", f"file://{lake}/t/b.parquet")
    assert scan.entities["t"].misreadings == (action.issue,) and not scan.entities["other"].misreadings


@pytest.mark.parametrize(
    ("folders", "key_type", "values"),
    [
        (["00", "12"], "string", ["00", "12"]),
        (["-1", "12", NULL_VALUE], "bigint", ["-1", "12", NULL_VALUE]),
        (["9" * 19], "string", ["9" * 19]),
        (["2024-02-29"], "date", ["2024-02-29"]),
        (["2023-02-29"], "string", ["2023-02-29"]),
        (["", "S%2FF", "a+b%3A", "z%FC"], "string", [NULL_VALUE, "S/F", "a+b:", "zü"]),
    ],
)
def test_a_key_has_a_type_only_if_no_value_would_change(lake, folders, key_type, values):
    scan = Scan(write(lake, *(f"t/Hour={folder}/f.parquet" for folder in folders)))
    assert types(scan.entities["t"].partition_keys) == {"hour": key_type}
    assert scan.values("t") == [(value,) for value in values]


def test_values_as_arrow_escapes_them(lake):
    cities = ["100%", "Zürich", "a=b/c"]
    table = pa.table({"a": [1, 2, 3], "city": cities})
    pa.dataset.write_dataset(table, lake / "t", format="parquet", partitioning=["city"], partitioning_flavor="hive")
    assert Scan(lake).values("t") == [(city,) for city in cities]


@pytest.mark.parametrize(
    ("files", "exclude", "reason"),
    [
        (["t/a.csv", "t/secret.csv"], ["secret.*"], "'t/secret.csv' is excluded"),
        (["t/d=1/a.csv", "t/d=1/tmp/b.csv"], ["tmp"], "'t/d=1/tmp' is excluded"),
        (["t/d=1/a.csv", "t/d=2/a.csv"], ["t/d=2/**"], "'t/d=2' is excluded"),
        (["t/1.parquet", "t/notes.txt"], [], "'t/notes.txt' is among the table's files"),
        (["t/d=1/1.csv", "t/d=1/2.csv", "t/d=2/1.json"], [], "'t/d=2/1.json' is data in another format"),
        (["t/d=1/a.csv", "t/b.csv"], [], "'t/b.csv' is not in folders like the others, d=*"),
        (["t/d=1/a.csv", "t/d=2/a.csv", "t/d=2/h=1/a.csv"], [], "'t/d=2/h=1/a.csv' is not in folders like"),
        (["t/d=1/a.csv", "t/d=2/a.csv", "t/e=1/a.csv"], [], "'t/e=1/a.csv' is not in folders like"),
        (["t/d=a b/a.csv", "t/d=a%20b/a.csv"], [], "same partition values"),
        (["t/d=1/d=2/a.csv"], [], "'d' occurs twice"),
        (["t/a=1/f.parquet"], [], "no columns but the partition keys"),
        (["t/base_0000001/b.parquet", "t/delta_0000002_0000002/b.parquet"], [], "transactional"),
        (["t/2024/x/f.parquet", ("t/2024/y/f.parquet", parquet(z=[1]))], [], "share too few columns"),
    ],
)
def test_a_layout_that_engines_would_misread_is_marked(lake, files, exclude, reason):
    scan = Scan(write(lake, *files), exclude=tuple(exclude))
    assert list(scan.entities) == ["t"]
    [misreading] = scan.entities["t"].misreadings
    assert reason in misreading


def test_what_lies_outside_every_partition_does_no_harm(lake):
    scan = Scan(write(lake, "t/d=1/a.csv", "t/README.md", "t/tmp/b.csv"), exclude=("tmp",))
    assert list(scan.entities) == ["t"] and not scan.entities["t"].misreadings and not scan.actions


def test_a_key_that_is_also_a_column_is_declared_once(lake):
    scan = Scan(write(lake, ("p/d=1/f.parquet", parquet(D=[1], a=[2])), "c/a=1/f.csv", "last/b=1/f.csv"))
    columns = {name: list(types(entity.columns)) for name, entity in scan.entities.items()}
    assert columns == {"p": ["a"], "c": ["a_in_file", "b"], "last": ["a"]}
    assert not any(entity.misreadings for entity in scan.entities.values())


def test_unrelated_files_in_one_folder_are_tables_of_their_own(lake):
    orders = b"id,amount\n1,2\n"
    files = [("x/customers.csv", b"id,name\n1,Ann\n"), ("x/orders-1.csv", orders), ("x/orders-2.csv", orders)]
    scan = Scan(write(lake, *files, "months/jan.csv", "months/feb.csv", "lone.parquet"))
    paths = {name: entity.data_path.removeprefix(f"file://{lake}/") for name, entity in scan.entities.items()}
    assert paths == {
        "x_customers": "x/customers.csv",
        "x_orders": "x/orders-*.csv",
        "months": "months",
        "lone": "lone.parquet",
    }
    assert [name for name, entity in scan.entities.items() if entity.misreadings] == ["x_orders"]


def test_a_known_table_does_not_fall_apart_over_a_stray_file(lake):
    first = Scan(write(lake, "t/1.parquet", "t/2.parquet"))
    second = Scan(write(lake, ("t/stray.parquet", parquet(z=[1]))), known=first.known)
    assert list(second.entities) == ["t"] and "t/stray.parquet" in second.actions[0].issue


def test_an_asset_that_is_one_table_is_named_after_its_folder(lake):
    assert Scan(write(lake, "d=1/f.parquet")).entities["lake"].data_path == f"file://{lake}"


def test_files_without_an_extension_are_known_by_their_first_bytes(lake):
    scan = Scan(write(lake, ("t/d=1/000000_0", parquet()), "blobs/0001", "blobs/0002"))
    assert {name: e.format.kind for name, e in scan.entities.items()} == {"t": "PARQUET", "blobs": "OTHER"}


def test_filesets(lake):
    media = ["photos/cats/1.jpg", "photos/dogs/1.jpg", "calls/day=1/a.wav", "set/labels.csv", "set/1.png", "set/2.png"]
    scan = Scan(write(lake, *media))
    filesets = {name: e.format.kind for name, e in scan.entities.items() if not e.is_table}
    assert filesets == {"photos": "IMAGE", "calls": "AUDIO", "set": "IMAGE"}
    assert scan.entities["photos"].format.mime_type == "image/jpeg" and scan.values("calls") == [("1",)]
    assert scan.entities["set_labels"].is_table


def test_one_bad_file_stops_nothing(lake):
    scan = Scan(write(lake, "t/1.parquet", ("t/2.parquet", parquet()[:-3]), ("bad/1.parquet", b"junk")))
    assert list(scan.entities) == ["t"] and types(scan.entities["t"].columns) == {"a": "bigint"}
    assert {(a.kind, a.entity_id, a.locations) for a in scan.actions} == {
        (ActionKind.INVALID_DATA_FORMAT, "t", (f"file://{lake}/t/2.parquet",)),
        (ActionKind.INVALID_DATA_FORMAT, None, (f"file://{lake}/bad/1.parquet",)),
    }
    known = Scan(lake, known={f"file://{lake}/bad": Known("bad")})
    assert known.entities["bad"].misreadings, "a known table with damaged files must not look deleted"


def test_a_curated_zone_takes_only_self_describing_files_in_a_hive_layout(lake):
    scan = Scan(write(lake, "ok/d=1/f.parquet", "text/f.csv", "dated/2024/f.parquet", "img/a.png"), curated=True)
    assert list(scan.entities) == ["ok"]
    assert {action.locations[0].removeprefix(f"file://{lake}/"): action.kind for action in scan.actions} == {
        "text": ActionKind.INVALID_DATA_FORMAT,
        "img": ActionKind.INVALID_DATA_FORMAT,
        "dated/2024": ActionKind.INVALID_DATA_PARTITION,
    }


def test_an_override_steers_one_table(lake):
    write(lake, ("t/d=1/f.txt", b"a|b\n1|2\n"), ("nested/x/f.txt", b"a|b\n1|2\n"), "other/f.csv")
    said = Override(Options(CsvOptions(delimiter="|", disable_type_inference=True)), FormatKind.CSV)
    scan = Scan(lake, overrides={f"file://{lake}/{name}": said for name in ("t", "nested")})
    assert types(scan.entities["t"].columns) == {"a": "string", "b": "string"} and scan.values("t") == [("1",)]
    assert types(scan.entities["other"].columns)["a"] != "string"
    assert "not partitions" in scan.entities["nested"].misreadings[0]


def test_no_link_leads_outside(lake, tmp_path):
    write(tmp_path, ("private/f.parquet", parquet(secret=[1])), "lake/t/1.parquet", "lake/inside/1.parquet")
    (lake / "t/2.parquet").symlink_to(tmp_path / "private/f.parquet")
    (lake / "inside/2.parquet").symlink_to(lake / "t/1.parquet")
    (lake / "folder").symlink_to(tmp_path / "private")
    (lake / "loop").symlink_to(lake)
    os.mkfifo(lake / "inside/_pipe.parquet")
    scan = Scan(lake)
    assert {name: list(types(e.columns)) for name, e in scan.entities.items()} == {"t": ["a"], "inside": ["a"]}
    assert "'t/2.parquet' is a link" in scan.entities["t"].misreadings[0] and not scan.entities["inside"].misreadings
    assert scan.actions[0].locations == (f"file://{lake}/folder", f"file://{lake}/loop")
    assert not Scan(lake, part='[[["folder"], true, {}]]').results
    with pytest.raises(Forbidden, match="roots"):
        Scan(lake / "folder", storage=StorageConfig(roots=[str(lake)]))
    with pytest.raises(InvalidRequest, match="not a part"):
        Scan(lake, part='[[[".."], true, {}]]')


def test_a_name_that_is_not_text_is_reported(lake):
    write(lake, "t/1.csv", os.fsdecode(b"t/\xff.csv"))
    assert "not UTF-8" in Scan(lake).entities["t"].misreadings[0]


def test_a_listing_that_fails_is_never_taken_for_empty(lake, monkeypatch):
    with pytest.raises(NotFound):
        Scan(lake / "missing")
    with pytest.raises(TooLarge):
        Scan(write(lake / "deep", "d/" * 101 + "f.csv"))
    write(lake, "open/f.csv", "shut/f.csv")
    opens = os.open

    def refusing(path, flags):  # permissions do not bind root, who may be running this
        if path.endswith(("shut", "deep")):
            raise PermissionError(13, "Permission denied", path)
        return opens(path, flags)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refusing)
        with pytest.raises(Forbidden, match="shut"):
            Scan(lake, exclude=("deep",))
        assert list(Scan(lake, exclude=("shut", "deep")).entities) == ["open"]
