import functools
from typing import Any, NamedTuple

import pytest

from tests.dataplex.support import BUCKET, PARENT, apply_all, clients, scanned
from tests.testbed.federated import unique
from tests.testbed.firestore import MISSING, Firestore, emulator_jar, new_store_address
from tests.testbed.function import Function
from tests.testbed.require import require


class Registry(NamedTuple):
    function: Function
    root: Any  # the one folder that may hold assets
    lakes: Any
    metadata: Any


@pytest.fixture(scope="session", params=["sqlite", "firestore"])
def store_at(request, tmp_path_factory):
    """The environment that names a store."""
    if request.param == "sqlite":
        yield {"METAFED_STORE": f"sqlite://{tmp_path_factory.mktemp('store')}/store.db"}
        return
    require(emulator_jar(), MISSING)
    with Firestore(tmp_path_factory.mktemp("firestore")) as emulator:
        yield {"METAFED_STORE": new_store_address(), "FIRESTORE_EMULATOR_HOST": emulator.host}


@pytest.fixture
def address(store_at, monkeypatch):
    if host := store_at.get("FIRESTORE_EMULATOR_HOST"):
        monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", host)
    return store_at["METAFED_STORE"]


@pytest.fixture(scope="session")
def registry(store_at, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    env = store_at | {"METAFED_AUTH": "platform", "METAFED_LOCAL_ROOTS": str(root)}
    with Function("registry", tmp_path_factory.mktemp("registry"), env) as function:
        yield Registry(function, root, *clients(function.url))


@pytest.fixture
def lakes(registry):
    return registry.lakes


@pytest.fixture
def metadata(registry):
    return registry.metadata


@pytest.fixture
def lake(lakes):
    return lakes.create_lake(parent=PARENT, lake_id=unique("lake"), lake={}).result().name


@pytest.fixture
def zone(lakes, lake):
    """A raw zone whose asset `drop` is a bucket."""
    name = lakes.create_zone(parent=lake, zone_id="raw-zone", zone={"type_": "RAW"}).result().name
    spec = {"name": f"projects/acme/buckets/{BUCKET.removeprefix('gs://')}", "type_": "STORAGE_BUCKET"}
    lakes.create_asset(parent=name, asset_id="drop", asset={"resource_spec": spec}).result()
    return name


@pytest.fixture
def in_a_scan(address, zone):
    return functools.partial(scanned, address, zone)


@pytest.fixture
def scan(in_a_scan):
    return lambda *found: in_a_scan(lambda records: apply_all(records, *found))
