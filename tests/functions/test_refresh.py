"""Discovery's refresh of the ownership index, over real metastores."""

import asyncio
from types import SimpleNamespace

import pytest

from metafed.runtime import Runtime
from metafed.settings import Settings
from metafed.store.listings import listing_key, load_listing
from metafed.store.opening import open_store
from metafed.store.state import State, read_state, update_state
from metafed_discovery.schedule import refresh_forever
from tests.testbed.faulty_proxy import FaultyProxy
from tests.testbed.federated import seed, unique
from tests.testbed.function import Function
from tests.testbed.hive_client import hive_client
from tests.testbed.issuer import ADMIN, REGISTRY_AUDIENCE
from tests.testbed.server import hive_federation


@pytest.fixture(scope="module")
def environment(issuer, tmp_path_factory):
    return {**issuer.environment(), "METAFED_STORE": f"sqlite://{tmp_path_factory.mktemp('store')}/store.db"}


@pytest.fixture(scope="module")
def discovery(environment, tmp_path_factory):
    with Function("discovery", tmp_path_factory.mktemp("discovery"), environment) as function:
        yield function


@pytest.fixture
async def world(metastores, discovery, environment, issuer):
    """A federation whose second source is behind a proxy that can fail."""
    store = open_store(environment["METAFED_STORE"])
    with FaultyProxy(metastores[1].port) as proxy, hive_client(metastores[1].port) as second:
        state = State.model_validate(hive_federation(first=metastores[0].uri, second=proxy.uri))
        await update_state(store, lambda _: state)
        keys = {source.name: listing_key("main", source) for source in state.federations["main"].sources}

        async def refresh():
            reply = await asyncio.to_thread(
                discovery.call, "POST", "/v1/scans", {"job": "ownership"}, issuer.admin_token()
            )
            assert reply.status == 200, reply.body
            return reply.body

        yield SimpleNamespace(
            store=store,
            proxy=proxy,
            second=second,
            refresh=refresh,
            stored=lambda name: load_listing(store, keys[name]),
        )
    await store.close()


async def test_refreshes_at_once_all_succeed_and_follow_the_source(world):
    dropped = seed(world.second, unique())
    await world.refresh()
    assert dropped in (await world.stored("second")).names
    world.second.drop_database(dropped, True, True)
    seed(world.second, unique())

    for result in await asyncio.gather(*(world.refresh() for _ in range(4))):
        assert [source["state"] for source in result["sources"]] == ["refreshed", "refreshed"]
    assert (await world.stored("second")).names == world.second.get_all_databases()


@pytest.mark.parametrize("fault", ["down", "cut off"])
async def test_a_failed_or_partial_listing_erases_nothing(world, fault):
    seed(world.second, unique())
    await world.refresh()
    before = {name: await world.stored(name) for name in ("first", "second")}
    if fault == "down":
        world.proxy.refuse()
    else:
        world.proxy.cut_reply("get_all_databases", after_bytes=50, times=10)

    first, second = (await world.refresh())["sources"]
    assert (first["state"], second["state"], second["error"]["code"]) == ("refreshed", "failed", "unavailable")
    assert await world.stored("second") == before["second"]
    assert (await world.stored("first")).listed_at > before["first"].listed_at


async def test_a_new_router_knows_from_the_index_that_the_owner_is_down(world, environment, issuer, tmp_path):
    database = seed(world.second, unique())
    config = (await read_state(world.store)).as_written()
    config["federations"]["main"]["grants"] = [{"access": "read", "users": "*", "databases": "*"}]
    await update_state(world.store, lambda _: State.model_validate(config))
    await world.refresh()
    world.proxy.refuse()
    with Function("router", tmp_path, environment) as router:
        assert router.call("GET", f"/v1/route/main?database={database}", token=issuer.token("u")).body["rank"] == 2


async def test_the_listing_of_a_removed_source_goes(world, metastores):
    await world.refresh()
    await update_state(world.store, lambda _: State.model_validate(hive_federation(first=metastores[0].uri)))
    assert (await world.refresh())["removed"] == {"listings": 1, "shards": 0}
    assert await world.stored("second") is None
    assert await world.stored("first")


async def test_the_schedule_outlives_a_failure_of_the_store(world, monkeypatch):
    runtime = Runtime(Settings(), world.store)
    working = runtime.directory.catch_up

    async def fail_once(moment):
        monkeypatch.setattr(runtime.directory, "catch_up", working)
        raise OSError("as the test asked")

    monkeypatch.setattr(runtime.directory, "catch_up", fail_once)
    database = seed(world.second, unique())
    schedule = asyncio.create_task(refresh_forever(runtime, every=0.05))
    async with asyncio.timeout(30):
        while not (listing := await world.stored("second")):
            await asyncio.sleep(0.05)
    schedule.cancel()
    await runtime.directory.close()
    assert database in listing.names


def test_only_an_administrator_with_the_registrys_audience_starts_a_scan(discovery, issuer):
    tokens = [None, issuer.token(ADMIN), issuer.token("someone@example.com", REGISTRY_AUDIENCE)]
    statuses = [discovery.call("POST", "/v1/scans", {"job": "ownership"}, token).status for token in tokens]
    assert statuses == [401, 401, 403]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "Invalid JSON"),
        ([], 400, "expected keys and values"),
        ({}, 400, "job: this setting is required"),
        ({"job": "other"}, 400, "'ownership'"),
        ({"job": "ownership", "federaton": "main"}, 400, "nearest valid key is 'federation'"),
        ({"job": "ownership", "federation": "absent"}, 404, "no federation 'absent'"),
    ],
)
def test_a_wrong_body_is_refused_with_the_cause(discovery, issuer, body, status, cause):
    reply = discovery.call("POST", "/v1/scans", body, issuer.admin_token())
    assert reply.status == status
    assert cause in reply.body["error"]["message"]
