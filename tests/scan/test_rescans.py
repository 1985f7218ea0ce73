"""Scans that build on an earlier one, and scans in parts."""

import os
import shutil

import pytest

from metafed.lakes.entities import ActionKind, CsvOptions
from metafed_discovery.scan.asset import scan_asset, split_asset
from metafed_discovery.scan.formats.base import Options
from metafed_discovery.scan.local_storage import LocalStorage
from metafed_discovery.scan.plan import Known, ScanPlan
from tests.scan.lakes import Scan, parquet, types, write

MIXED = [
    *("a/b/d=1/f.parquet", "a/b/d=2/f.parquet", "a_b/f.csv", "A/B/f.json", "a/lone.csv", "README.md", "img/x/1.png"),
    *("flat/one.csv", ("flat/two.csv", b"x,y\n1,2\n"), "flat_one/f.csv", ("bare/0_0", parquet()), "h/.hoodie/h.txt"),
    *("skip/f.csv", "mixed/d=1/f.csv", "mixed/f.csv"),
]


@pytest.fixture
def opened(monkeypatch):
    paths, opens = [], LocalStorage._descriptor
    monkeypatch.setattr(
        LocalStorage, "_descriptor", lambda self, path, *rest: paths.append(path) or opens(self, path, *rest)
    )
    return paths


def test_an_unchanged_rescan_opens_no_file(tmp_path, opened):
    first = Scan(write(tmp_path, *MIXED))
    assert opened
    opened.clear()
    second = Scan(write(tmp_path, "a_b/_SUCCESS"), known=first.known)
    assert (second.unchanged, second.found, opened) == (set(first.found), {}, [])


def test_what_counts_as_a_change(tmp_path):
    first = Scan(write(tmp_path, "same/f.parquet", "edited/f.parquet", "shrunk/1.parquet", "shrunk/2.parquet"))
    before = (tmp_path / "edited/f.parquet").stat()
    write(tmp_path, ("edited/f.parquet", parquet(b=[1])))
    while (tmp_path / "edited/f.parquet").stat().st_ctime_ns == before.st_ctime_ns:  # the clock is coarse
        write(tmp_path, ("edited/f.parquet", parquet(b=[1])))
    os.utime(tmp_path / "edited/f.parquet", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "shrunk/2.parquet").unlink()
    second = Scan(tmp_path, known=first.known)
    assert second.unchanged == {"same"} and types(second.entities["edited"].columns) == {"b": "bigint"}
    assert not Scan(tmp_path, known=first.known, options=Options(CsvOptions(delimiter=";"))).unchanged
    assert not Scan(tmp_path, known=first.known, curated=True).unchanged


def test_a_changed_table_rereads_little_and_gives_what_a_first_scan_would(tmp_path, opened):
    wide = ("t/d=17/f.parquet", parquet(a=[1], b=[2]))
    scan = Scan(write(tmp_path, *(f"t/d={day}/f.parquet" for day in range(10, 60)), wide))
    for change, columns in (
        (lambda: write(tmp_path, ("t/d=60/f.parquet", parquet(a=[1], c=[2]))), ["a", "b", "c"]),
        (lambda: shutil.rmtree(tmp_path / "t/d=10"), ["a", "b", "c"]),
        (lambda: shutil.rmtree(tmp_path / "t/d=17"), ["a", "c"]),
    ):
        change()
        opened.clear()
        scan = Scan(tmp_path, known=scan.known)
        assert len(opened) == len(columns)
        assert list(types(scan.entities["t"].columns)) == columns
        assert scan.results == Scan(tmp_path).results


@pytest.mark.parametrize(
    ("error", "actions"), [(FileNotFoundError, []), (PermissionError, [ActionKind.UNAUTHORIZED_RESOURCE])]
)
def test_a_file_that_could_not_be_opened_is_tried_again(tmp_path, monkeypatch, error, actions):
    write(tmp_path, "t/1.parquet", ("t/2.parquet", parquet(a=[1], b=[2])))
    opens = LocalStorage._descriptor

    def failing(self, path, *rest):
        if path == "t/2.parquet":
            raise error(path)
        return opens(self, path, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(LocalStorage, "_descriptor", failing)
        first = Scan(tmp_path)
    assert [action.kind for action in first.actions] == actions
    assert list(types(Scan(tmp_path, known=first.known).entities["t"].columns)) == ["a", "b"]


def test_a_name_stays_with_its_table(tmp_path):
    first = Scan(write(tmp_path, "a/b/f.csv", "renamed/f.csv", "theirs/f.csv"), taken_ids=frozenset({"theirs"}))
    known = {path: Known("Mine" if each.id == "renamed" else each.id) for path, each in first.known.items()}
    second = Scan(write(tmp_path, "a_b/f.csv", "mine/f.csv"), known=known)
    ids = {e.data_path.removeprefix(f"file://{tmp_path}/"): name for name, e in second.entities.items()}
    assert (ids.pop("a/b"), ids.pop("renamed")) == ("a_b", "Mine")
    assert all(name.startswith(f"{path}_") for path, name in ids.items()) and len(ids) == 3


@pytest.mark.parametrize("files_per_part", [1, 4, 100])
def test_the_parts_add_up_to_the_whole(tmp_path, opened, files_per_part):
    (write(tmp_path, *MIXED) / "link").symlink_to(tmp_path)
    parts = split_asset(ScanPlan("asset", str(tmp_path), exclude=("skip",)), files_per_part)
    assert not opened and (len(parts) > 1) == (files_per_part < 100)
    pieces = [result for part in reversed(parts) for result in Scan(tmp_path, exclude=("skip",), part=part).results]
    assert sorted(map(repr, pieces)) == sorted(map(repr, Scan(tmp_path, exclude=("skip",)).results))


def test_progress_ends_at_the_total(tmp_path):
    told = []
    list(scan_asset(ScanPlan("asset", str(write(tmp_path, *MIXED))), lambda *counts: told.append(counts)))
    assert told[-1][0] == told[-1][1] >= len(MIXED) - 1
