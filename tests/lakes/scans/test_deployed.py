"""The discovery function on the Firestore emulator, with a stand-in for Cloud Tasks."""

import shutil
from types import SimpleNamespace

import pytest

from metafed.config.lake import LakeConfig
from metafed.config.lakes import LakeDefinition
from metafed.errors import InvalidConfig
from metafed.settings import read_settings
from metafed.sources.base import open_source
from metafed.store.opening import open_store
from metafed.store.state import update_state
from tests.lakes.scans.support import counts, parquet
from tests.testbed.firestore import MISSING, Firestore, emulator_jar, new_store_address
from tests.testbed.function import Function
from tests.testbed.issuer import AUDIENCE, REGISTRY_AUDIENCE, Issuer
from tests.testbed.require import require
from tests.testbed.task_queue import QUEUE, TaskQueue

ACCOUNT = "scans@acme.iam.gserviceaccount.com"


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    require(emulator_jar(), MISSING)
    data, address, env = tmp_path_factory.mktemp("data"), new_store_address(), {}
    discovery = Function("discovery", tmp_path_factory.mktemp("discovery"), env)
    with Issuer() as issuer, TaskQueue(issuer.token) as queue, Firestore(tmp_path_factory.mktemp("store")) as store:
        env |= issuer.environment() | {
            "METAFED_STORE": address,
            "FIRESTORE_EMULATOR_HOST": store.host,
            "METAFED_LOCAL_ROOTS": str(data),
            "METAFED_DISCOVERY_URL": discovery.url,
            "METAFED_TASKS_QUEUE": QUEUE,
            "METAFED_TASKS_ENDPOINT": queue.url,
            "METAFED_TASKS_SERVICE_ACCOUNT": ACCOUNT,
            "METAFED_SCAN_FILES_PER_PIECE": "2",
        }
        with discovery:
            yield SimpleNamespace(data=data, env=env, discovery=discovery, issuer=issuer, queue=queue)


async def test_a_scheduled_scan_runs_in_pieces_through_the_queue(cloud, monkeypatch):
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", cloud.env["FIRESTORE_EMULATOR_HOST"])
    store, queue = open_store(cloud.env["METAFED_STORE"]), cloud.queue
    zone = {"type": "raw", "schedule": "0 0 1 1 *", "assets": {"drop": {"uri": str(cloud.data)}}}
    await update_state(store, lambda state: state.with_lakes({"lake": LakeDefinition(zones={"raw": zone})}))
    source = open_source(LakeConfig(name="files", rank=1, kind="lake", lake="lake"), store)
    for name in "abcd":
        for day in (1, 2):
            parquet(cloud.data / name / f"day={day}" / "a.parquet")

    def call(method, path, body=None):
        return cloud.discovery.call(method, path, body, cloud.issuer.admin_token())

    started = call("POST", "/v1/scans", {"job": "due"})
    assert (started.status, started.body["assets"][0]["state"]) == (202, "queued")
    assert call("POST", "/v1/scans", {"job": "due"}).body["id"] is None
    queue.refusals += [403, 503]  # the second is retried at once, and the first by a new delivery
    queue.drain()
    scan = call("GET", started.headers["Location"]).body
    assert (scan["state"], counts(scan, "tables", "files_done")) == ("done", (4, 8))
    assert scan["assets"][0]["pieces"] == {"total": 4, "done": 4}
    assert set(queue.statuses) == {204, 503}
    assert await source.list_tables("raw") == list("abcd")

    shutil.rmtree(cloud.data / "a")
    call("POST", "/v1/scans", {"job": "lakes", "lake": "lake", "zone": "raw", "asset": "drop"})
    queue.drain()
    assert await source.list_tables("raw") == list("bcd")
    await store.close()


def test_the_queues_account_may_deliver_tasks_and_nothing_else(cloud):
    def status(path, body, user, audience=REGISTRY_AUDIENCE):
        return cloud.discovery.call("POST", path, body, cloud.issuer.token(user, audience)).status

    task = {"run": f"{'0' * 20}/00000"}
    assert status("/v1/scans/tasks", task, ACCOUNT) == 204  # of a scan that is gone, so it must not come again
    assert status("/v1/scans/tasks", task, ACCOUNT, AUDIENCE) == 401
    assert status("/v1/scans/tasks", task, "someone@example.com") == 403
    assert status("/v1/scans/tasks", {"run": "other"}, ACCOUNT) == 400
    assert status("/v1/scans", {"job": "lakes"}, ACCOUNT) == 403


def test_a_queue_needs_an_address_to_deliver_to():
    with pytest.raises(InvalidConfig, match="METAFED_DISCOVERY_URL: this is required"):
        read_settings({"METAFED_TASKS_QUEUE": QUEUE})
