"""What Firestore's failures mean to a caller."""

import asyncio
import threading

import grpc
import pytest

from metafed.errors import StoreUnavailable
from metafed.store import firestore_calls
from metafed.store.base import StoreOutcomeUnknown
from tests.testbed.firestore import FirestoreProxy, new_store_address


@pytest.fixture
def proxy(emulator, monkeypatch):
    with FirestoreProxy(emulator) as proxy:
        monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", proxy.host)
        yield proxy


@pytest.fixture
def address(proxy):
    return new_store_address()


def refuse(code):
    return lambda forward, context: context.abort(code, "as the test asked")


def lose_reply(forward, context):
    forward()
    context.abort(grpc.StatusCode.UNAVAILABLE, "connection reset")


def pass_on(forward, context):
    return forward()


def stay_silent(forward, context):
    given_up = threading.Event()
    context.add_callback(given_up.set)
    given_up.wait(30)
    return []


def increment(body):
    return {"n": (body["n"] if body else 0) + 1}


@pytest.mark.parametrize("fault", [lose_reply, refuse(grpc.StatusCode.UNAVAILABLE), refuse(grpc.StatusCode.ABORTED)])
async def test_a_write_takes_effect_once_whether_its_request_or_its_reply_is_lost(store, proxy, fault):
    for expected in (1, 2):
        proxy.faults.extend([pass_on, fault])
        written = await store.update("things", "one", increment)
        assert not proxy.faults
        assert await store.get("things", "one") == written
        assert written.body == {"n": expected}
    proxy.faults.append(fault)
    await store.delete("things", "one", written.version)
    assert await store.get("things", "one") is None


async def test_a_lost_reply_with_another_write_on_top_is_unknown_and_not_a_conflict(store, proxy):
    loop = asyncio.get_running_loop()

    def lose_reply_to_a_rival(forward, context):
        forward()
        asyncio.run_coroutine_threadsafe(store.update("things", "one", increment), loop).result()
        context.abort(grpc.StatusCode.UNAVAILABLE, "connection reset")

    proxy.faults.extend([pass_on, lose_reply_to_a_rival])
    with pytest.raises(StoreOutcomeUnknown):
        await store.update("things", "one", increment)
    assert (await store.get("things", "one")).body == {"n": 2}


async def test_silence_ends_at_the_deadline(store, proxy, monkeypatch):
    await store.get("things", "one")
    monkeypatch.setattr(firestore_calls, "DEADLINE_SECONDS", 0.3)
    proxy.faults.extend([stay_silent] * 3)
    with pytest.raises(StoreUnavailable, match="did not answer"):
        await store.get("things", "one")
    with pytest.raises(StoreOutcomeUnknown):
        await store.create("things", "one", {})


async def test_a_read_is_tried_again(store, proxy):
    written = await store.create("things", "one", {})
    proxy.faults.extend([lose_reply, refuse(grpc.StatusCode.RESOURCE_EXHAUSTED)])
    assert await store.page("things") == [written]


async def test_a_missing_database_is_not_an_empty_store(store, proxy):
    proxy.faults.append(refuse(grpc.StatusCode.NOT_FOUND))
    with pytest.raises(StoreUnavailable, match="as the test asked"):
        await store.get("things", "one")


async def test_a_write_that_is_denied_is_not_repeated(store, proxy):
    proxy.faults.append(refuse(grpc.StatusCode.PERMISSION_DENIED))
    with pytest.raises(StoreUnavailable, match="403"):
        await store.create("things", "one", {})
    assert proxy.calls == ["Commit"]


async def test_a_stopped_firestore_is_unavailable_until_it_is_back(store, proxy, emulator):
    written = await store.create("things", "one", {})
    proxy.__exit__()
    for call in (store.get("things", "one"), store.page("things"), store.create("things", "two", {})):
        with pytest.raises(StoreUnavailable, match="no connection can be made"):
            await call
    with FirestoreProxy(emulator, proxy.host):
        async with asyncio.timeout(30):
            while isinstance((await asyncio.gather(store.page("things"), return_exceptions=True))[0], Exception):
                await asyncio.sleep(0.1)
        assert await store.page("things") == [written]


async def test_databases_of_one_project_are_separate(connect, address):
    await connect(f"{address}/metafed").create("things", "one", {})
    assert await connect(address).get("things", "one") is None
    assert await connect(f"{address}/metafed").get("things", "one")


async def test_missing_credentials_are_named(connect, monkeypatch, tmp_path):
    monkeypatch.delenv("FIRESTORE_EMULATOR_HOST", raising=False)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent.json"))
    with pytest.raises(StoreUnavailable, match=r"absent\.json was not found"):
        await connect(new_store_address()).get("things", "one")
