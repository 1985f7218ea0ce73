"""The three functions as separate processes on the Firestore emulator, with two routers."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hive_metastore import ttypes

from tests.testbed.bridge import Bridge
from tests.testbed.federated import seed, unique
from tests.testbed.firestore import MISSING, Firestore, emulator_jar, new_store_address
from tests.testbed.function import Function
from tests.testbed.hive_client import hive_client
from tests.testbed.process import start_together
from tests.testbed.require import require
from tests.testbed.spark import Spark

USER = "analyst@example.com"
MAIN = "/v1/federations/main"
FOLLOW_SECONDS = 5


@pytest.fixture(scope="module")
def cloud(metastores, issuer, tmp_path_factory):
    require(emulator_jar(), MISSING)
    folder = tmp_path_factory.mktemp
    firestore = Firestore(folder("firestore"))
    env = {**issuer.environment(), "METAFED_STORE": new_store_address(), "FIRESTORE_EMULATOR_HOST": firestore.host}
    names = ("registry", "registry", "discovery", "router", "router")
    registry, other_registry, discovery, *routers = functions = [Function(name, folder(name), env) for name in names]
    admin, token = issuer.admin_token(), issuer.token(USER)
    bridges = [Bridge(router.url, folder("bridge"), env={"METAFED_TOKEN": token}) for router in routers]

    with contextlib.ExitStack() as running:
        for service in (firestore, *functions, *bridges):
            running.callback(service.stop)
        start_together(firestore, *functions)
        grants = [{"access": "write", "users": USER, "databases": "*"}]
        assert registry.call("PUT", MAIN, {"grants": grants}, admin).status == 201
        for name, metastore in zip(("first", "second"), metastores, strict=True):
            reply = registry.call("PUT", f"{MAIN}/sources/{name}", {"kind": "hive", "uri": metastore.uri}, admin)
            assert reply.status == 201, reply.body
        start_together(*bridges)
        first, second = (running.enter_context(hive_client(metastore.port)) for metastore in metastores)
        yield SimpleNamespace(
            firestore=firestore,
            registries=[registry, other_registry],
            discovery=discovery,
            routers=routers,
            bridges=bridges,
            first=first,
            second=second,
            admin=admin,
            token=token,
        )


def owners(cloud, database):
    replies = [router.call("GET", f"/v1/route/main?database={database}", token=cloud.token) for router in cloud.routers]
    return [reply.body.get("source", reply.body) for reply in replies]


def test_spark_works_through_the_bridge_and_both_routers_follow_a_swap_of_ranks(cloud, tmp_path):
    both, only_second = unique(), seed(cloud.second, unique())
    seed(cloud.first, both, "in_first")
    seed(cloud.second, both, "in_second")
    with Spark(cloud.bridges[0].thrift_uri, tmp_path) as spark:
        spark.sql(f"CREATE TABLE {only_second}.orders (id INT) PARTITIONED BY (day STRING) STORED AS PARQUET")
        spark.sql(f"INSERT INTO {only_second}.orders VALUES (1, 'mon'), (2, 'tue')")
        assert spark.sql(f"SELECT id FROM {only_second}.orders WHERE day = 'tue'") == [(2,)]
        assert cloud.second.get_partition_names(only_second, "orders", -1) == ["day=mon", "day=tue"]
        assert spark.sql(f"SHOW TABLES IN {both}") == [(both, "in_first", False)]
        assert owners(cloud, both) == ["first", "first"]

        registry = cloud.registries[0]
        read = {"If-Match": registry.call("GET", f"{MAIN}/ranks", token=cloud.admin).headers["ETag"]}
        assert registry.call("PUT", f"{MAIN}/ranks", {"first": 2, "second": 1}, cloud.admin, read).status == 200
        time.sleep(FOLLOW_SECONDS)
        assert owners(cloud, both) == ["second", "second"]
        assert spark.sql(f"SHOW TABLES IN {both}") == [(both, "in_second", False)]


def test_a_lock_taken_through_one_router_is_released_through_the_other(cloud):
    database = seed(cloud.second, unique(), "t")
    table = ttypes.LockComponent(ttypes.LockType.EXCLUSIVE, ttypes.LockLevel.TABLE, database, "t", operationType=5)
    request = ttypes.LockRequest([table], None, "tester", "localhost")
    with hive_client(cloud.bridges[0].port) as one, hive_client(cloud.bridges[1].port) as other:
        held, waiting = one.lock(request), cloud.second.lock(request)
        assert (held.state, waiting.state) == (ttypes.LockState.ACQUIRED, ttypes.LockState.WAITING)
        other.unlock(ttypes.UnlockRequest(held.lockid))
    assert cloud.second.check_lock(ttypes.CheckLockRequest(waiting.lockid)).state == ttypes.LockState.ACQUIRED


def test_discovery_refreshes_the_sources_that_the_registry_stored(cloud):
    reply = cloud.discovery.call("POST", "/v1/scans", {"job": "ownership", "federation": "main"}, cloud.admin)
    assert {result["source"]: result["databases"] for result in reply.body["sources"]} == {
        "first": len(cloud.first.get_all_databases()),
        "second": len(cloud.second.get_all_databases()),
    }


def test_twenty_concurrent_registry_writers_lose_no_update(cloud):
    shared = "/v1/federations/contended"
    assert cloud.registries[0].call("PUT", shared, {}, cloud.admin).status == 201

    def write(number):
        registry = cloud.registries[number % 2]
        assert registry.call("PUT", f"/v1/federations/own{number}", {}, cloud.admin).status == 201
        while True:
            _, federation, headers = registry.call("GET", shared, token=cloud.admin)
            grants = [*federation.get("grants", []), {"access": "read", "users": f"user{number}", "databases": "*"}]
            reply = registry.call("PUT", shared, {"grants": grants}, cloud.admin, {"If-Match": headers["ETag"]})
            if reply.status != 412:
                return reply.status

    with ThreadPoolExecutor(20) as writers:
        assert list(writers.map(write, range(20))) == [200] * 20
    federations = cloud.registries[1].call("GET", "/v1/federations", token=cloud.admin).body["federations"]
    assert federations.keys() == {"main", "contended", *(f"own{number}" for number in range(20))}
    granted = [user for grant in federations["contended"]["grants"] for user in grant["users"]]
    assert sorted(granted) == sorted(f"user{number}" for number in range(20))


def test_a_router_writes_only_json_lines_and_audits_its_callers(cloud):
    database, router = seed(cloud.first, unique()), cloud.routers[0]
    owners(cloud, database)
    router.call("GET", "/health")  # answered only once the request before it has been audited
    lines = [json.loads(line) for line in router.log().splitlines()]
    [audited] = [line for line in lines if line.get("database") == database]
    assert (audited["severity"], audited["caller"], audited["source"]) == ("INFO", USER, "first")
    assert cloud.token not in router.log()


def test_with_firestore_stopped_warm_routers_keep_serving(cloud):
    """Comes last, since the emulator's data goes with it."""
    known = seed(cloud.first, unique(), "t")
    assert owners(cloud, known) == ["first", "first"]
    cloud.firestore.stop()
    time.sleep(FOLLOW_SECONDS)

    assert owners(cloud, known) == ["first", "first"]
    assert owners(cloud, seed(cloud.second, unique())) == ["second", "second"]
    for bridge in cloud.bridges:
        with hive_client(bridge.port) as client:
            assert client.get_table(known, "t").tableName == "t"
            assert client.get_all_tables(seed(client, unique(), "made")) == ["made"]
    for refusal in (
        cloud.registries[0].call("PUT", "/v1/federations/late", {}, cloud.admin),
        cloud.discovery.call("POST", "/v1/scans", {"job": "ownership"}, cloud.admin),
    ):
        assert refusal.status == 503
        assert "Firestore" in refusal.body["error"]["message"]
