"""Scans from start to end on a real store and real files, with the tasks delivered as a queue may deliver them."""

import asyncio
import contextlib
import ctypes
import itertools
import os
import random
import shutil
import struct
import sys
import time
from dataclasses import replace

import pytest

from metafed.errors import NotFound, StoreUnavailable
from metafed.lakes.records import key_of
from metafed.store.state import update_state
from metafed_discovery.lakes import planning, upkeep
from metafed_discovery.lakes.steps import MAX_ATTEMPTS
from tests.lakes.scans.support import counts, parquet, text

ENTITY_COLLECTIONS = ("lake_entities", "lake_partitions", "lake_index")
TABLES = [f"t{number}" for number in range(6)]


def fill(lake):
    for name, day in itertools.product(TABLES, (1, 2)):
        parquet(lake.data / name / f"day={day}" / "a.parquet")


@contextlib.contextmanager
def opened_under(folder):
    """The kernel's own record, so it also sees what a native library opens."""
    if sys.platform != "linux":
        pytest.skip("counting opened files needs Linux's inotify")
    libc, in_open, is_folder = ctypes.CDLL(None), 0x20, 0x40000000
    watcher, names = libc.inotify_init1(os.O_NONBLOCK), []
    for each, _, _ in os.walk(folder):
        assert libc.inotify_add_watch(watcher, os.fsencode(each), in_open) >= 0
    yield names
    with open(watcher, "rb", buffering=0) as stream:
        events = stream.readall() or b""
    while events:
        _, mask, _, length = struct.unpack_from("iIII", events)
        names += [] if mask & is_folder else [events[16 : 16 + length].rstrip(b"\0").decode()]
        events = events[16 + length :]


@pytest.mark.parametrize("piece", [1000, 3])
async def test_an_unchanged_rescan_opens_no_file_and_rewrites_nothing(lake, piece):
    fill(lake)
    text(lake.data / "people" / "p.csv", "id,name\n1,a\n")
    lake.in_pieces(piece)
    with opened_under(lake.data) as opened:
        assert counts(await lake.scan(), "created", "files_listed", "files_done") == (7, 13, 13)
    assert len(opened) >= 13
    assert all(lake.store.writes[collection] for collection in ENTITY_COLLECTIONS)

    lake.store.writes.clear()
    with opened_under(lake.data) as opened:
        assert counts(await lake.scan(), "tables", "unchanged", "created", "updated") == (7, 7, 0, 0)
    assert opened == []
    assert not lake.store.writes.keys() & {*ENTITY_COLLECTIONS, "scan_memories"}


async def test_a_new_partition_is_found_without_reading_all_the_old_ones(lake):
    for day in range(20):
        parquet(lake.data / "t" / f"day={day}" / f"{day}.parquet")
    await lake.scan()
    parquet(lake.data / "t" / "day=99" / "new.parquet", id=[1], added=["x"])
    with opened_under(lake.data) as opened:
        assert counts(await lake.scan(), "updated") == (1,)
    assert "new.parquet" in opened
    assert len(set(opened)) == 2
    record = await lake.record("t")
    assert ([column.name for column in record.entity.columns], record.partition_count) == (["id", "added"], 21)


async def test_one_bad_file_stops_nothing_and_its_action_ends_with_it(lake):
    fill(lake)
    text(bad := lake.data / "t1" / "day=1" / "bad.parquet", "not Parquet at all")
    scan = await lake.scan()
    assert (scan["state"], await lake.ids()) == ("done", TABLES)
    assert [(each["kind"], each["locations"]) for each in scan["actions"]] == [
        ("INVALID_DATA_FORMAT", (f"file://{bad}",))
    ]
    bad.unlink()
    assert (await lake.scan())["actions"] == []


@pytest.mark.parametrize("piece", [1000, 3])
async def test_missing_data_deletes_a_raw_entity(lake, piece):
    fill(lake)
    lake.in_pieces(piece)
    await lake.scan()
    shutil.rmtree(lake.data / "t0")
    scan = await lake.scan()
    assert (counts(scan, "deleted", "tables"), scan["actions"], await lake.ids()) == ((1, 5), [], TABLES[1:])


async def test_missing_data_is_an_action_in_a_curated_zone_until_it_is_back(lake):
    await lake.define("curated")
    fill(lake)
    await lake.scan()
    (lake.data / "t0").rename(lake.data.parent / "away")
    scan = await lake.scan()
    assert [(each["kind"], each["entity"]) for each in scan["actions"]] == [("MISSING_DATA", "t0")]
    assert await lake.ids() == TABLES
    (lake.data.parent / "away").rename(lake.data / "t0")
    assert (await lake.scan())["actions"] == []


@pytest.mark.parametrize("when", ["before", "between pieces"])
async def test_a_failed_listing_deletes_nothing_and_is_an_action(lake, when):
    fill(lake)
    lake.in_pieces(3)
    await lake.scan()
    scan, tasks = await lake.start()
    if when == "between pieces":
        tasks = await lake.deliver(tasks[0])
        await lake.deliver(tasks.pop())
    lake.data.rename(lake.data.parent / "away")
    await lake.drain(tasks)
    result = await lake.result(scan)
    assert (result["state"], [each["kind"] for each in result["actions"]]) == ("failed", ["MISSING_RESOURCE"])
    assert await lake.ids() == TABLES
    (lake.data.parent / "away").rename(lake.data)
    assert (await lake.scan())["actions"] == []


async def test_a_folder_outside_the_named_roots_is_not_scanned(lake):
    fill(lake)
    lake.settings = lake.settings.model_copy(update={"local_roots": ()})
    assert [each["kind"] for each in (await lake.scan())["actions"]] == ["UNAUTHORIZED_RESOURCE"]
    assert await lake.ids() == []


@pytest.mark.parametrize("seed", range(3))
async def test_overlapping_scans_with_repeated_and_reordered_tasks_keep_a_users_edit(lake, seed):
    fill(lake)
    lake.in_pieces(3)
    await lake.scan()
    shutil.rmtree(lake.data / "t0")
    for name in ("t1", "t9"):
        parquet(lake.data / name / "day=3" / "a.parquet", id=[1], added=["x"])
    records, key = await lake.records(), key_of("drop", str(lake.data / "t1"))

    async def edit(record):
        return replace(record, entity=replace(record.entity, id="renamed", description="kept"))

    (first, one), (second, other) = await lake.start(), await lake.start()
    chance, waiting, repeated = random.Random(seed), one + other, set()
    edits = [records.change(key, edit)]
    while waiting:
        chance.shuffle(waiting)
        now, waiting = waiting[:3], waiting[3:]
        waiting += set(now) - repeated
        repeated.update(now)
        during = [edits.pop()] if edits and any(task.piece for task in now) else []
        following = await asyncio.gather(*map(lake.deliver, now), *during)
        waiting += itertools.chain(*following[: len(now)])
    assert [(await lake.result(scan))["state"] for scan in (first, second)] == ["done", "done"]
    assert await lake.ids() == ["renamed", *TABLES[2:], "t9"]
    record = await lake.record("renamed")
    assert (record.entity.description, len(record.entity.columns), record.partition_count) == ("kept", 2, 3)


async def test_an_old_scan_that_ends_late_does_not_delete_what_a_newer_one_saw(lake):
    fill(lake)
    lake.in_pieces(3)
    await lake.scan()
    (lake.data / "t0").rename(lake.data.parent / "away")
    _, (begin,) = await lake.start()
    for piece in await lake.deliver(begin):
        last = await lake.deliver(piece)
    (lake.data.parent / "away").rename(lake.data / "t0")
    await lake.scan()
    assert last
    await lake.drain(last)
    assert await lake.ids() == TABLES


async def test_a_scan_survives_the_store_failing_at_any_kind_of_write(lake):
    fill(lake)
    lake.in_pieces(3)
    scan, tasks = await lake.start()
    failed = set()

    def fail_once(collection):
        if collection not in failed:
            failed.add(collection)
            raise StoreUnavailable("down")

    lake.store.before_write = fail_once
    while tasks:
        with contextlib.suppress(StoreUnavailable):
            tasks = tasks[1:] + await lake.deliver(tasks[0])
    assert failed >= {*ENTITY_COLLECTIONS, "scans", "scan_pieces", "lake_assets"}
    assert ((await lake.result(scan))["state"], await lake.ids()) == ("done", TABLES)


async def test_a_run_whose_tasks_were_lost_goes_on_with_the_pieces_that_are_left(lake):
    fill(lake)
    lake.in_pieces(3)
    scan, (begin,) = await lake.due()
    first, *lost = await lake.deliver(begin)
    await lake.deliver(first)
    midway = await lake.result(scan)
    assert (midway["state"], midway["assets"][0]["pieces"]) == ("running", {"total": len(lost) + 1, "done": 1})
    assert 0 < midway["progress"]["files_done"] < 12

    assert await lake.due() == (None, [])
    _, (resumed,) = await lake.due(stalled_seconds=0)
    assert await lake.deliver(resumed) == lost
    await lake.drain(lost)
    assert counts(await lake.result(scan), "created", "files_done") == (6, 12)


async def test_each_of_two_overlapping_runs_is_taken_up_again(lake):
    fill(lake)
    scans = [(await lake.start())[0] for _ in range(2)]
    await lake.drain((await lake.due(stalled_seconds=0))[1])
    assert [(await lake.result(scan))["state"] for scan in scans] == ["done", "done"]


async def test_an_entity_whose_only_file_is_damaged_is_not_taken_for_gone(lake):
    parquet(lake.data / "t" / "a.parquet")
    await lake.scan()
    uid = (await lake.record("t")).uid
    text(lake.data / "t" / "a.parquet", "half written")
    assert [each["kind"] for each in (await lake.scan())["actions"]] == ["INVALID_DATA_FORMAT"]
    parquet(lake.data / "t" / "a.parquet")
    await lake.scan()
    assert (await lake.record("t")).uid == uid


async def test_a_run_that_never_gets_through_is_given_up(lake):
    fill(lake)
    scan, (begin,) = await lake.start()

    def refuse_entities(collection):
        if collection == "lake_entities":
            raise StoreUnavailable("down")

    lake.store.before_write = refuse_entities
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(StoreUnavailable):
            await lake.deliver(begin)
    await lake.deliver(begin)
    assert "interrupted" in (await lake.result(scan))["assets"][0]["error"]


async def test_changed_settings_end_a_run_and_make_the_asset_due(lake):
    fill(lake)
    lake.in_pieces(3)
    scan, (begin,) = await lake.due()
    pieces = await lake.deliver(begin)
    await lake.define(exclude="t0/**")
    await lake.drain(pieces)
    assert (await lake.result(scan))["state"] == "failed"
    await lake.drain((await lake.due())[1])
    assert await lake.ids() == TABLES[1:]


async def test_an_asset_is_due_at_first_and_then_by_its_schedule_once_for_all_callers(lake, monkeypatch):
    assets = {"drop": {"uri": str(lake.data)}, "off": {"uri": str(lake.data.parent / "off"), "discovery": False}}
    await lake.define(assets=assets, schedule="0 0 1 1 *")

    async def started():
        tasks = [task for _, some in await asyncio.gather(*(lake.due() for _ in range(4))) for task in some]
        await lake.drain(tasks)
        return len(tasks)

    assert [await started(), await started()] == [1, 0]
    later = time.time() + 367 * 86400
    monkeypatch.setattr(planning.time, "time", lambda: later)
    assert [await started(), await started()] == [1, 0]


async def test_old_scans_and_what_is_kept_for_a_removed_asset_are_cleaned_up(lake, monkeypatch):
    fill(lake)
    lake.in_pieces(3)
    done = await lake.scan()
    await lake.deliver((await lake.start())[1][0])  # and its pieces never run

    async def held():
        return [
            name for name in ("scans", "scan_pieces", "scan_latest", "scan_memories") if await lake.store.page(name)
        ]

    await upkeep.sweep(lake.store)
    assert len(await held()) == 4
    monkeypatch.setattr(upkeep, "KEPT_SECONDS", -1)
    await upkeep.sweep(lake.store)
    assert await held() == ["scan_latest", "scan_memories"]
    with pytest.raises(NotFound, match="kept for three days"):
        await lake.result(done["id"])
    await update_state(lake.store, lambda state: state.with_lakes({}))
    await upkeep.sweep(lake.store)
    assert await held() == []
