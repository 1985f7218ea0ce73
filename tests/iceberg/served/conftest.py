import contextlib

import pytest
from pyiceberg.catalog.hive import HiveCatalog

from metafed.config.hive import HiveConfig
from metafed.iceberg.served import ServedCatalog
from metafed.identity.caller import ANYONE
from metafed.sources.base import open_source
from metafed.sources.catalog import Asker
from tests.testbed.faulty_proxy import FaultyProxy
from tests.testbed.federated import seed, unique
from tests.testbed.hive_client import hive_client


@pytest.fixture(scope="session")
def metastore(metastores):
    return metastores[0]


@pytest.fixture
def hive(metastore):
    with hive_client(metastore.port) as client:
        yield client


@pytest.fixture
def db(hive):
    return seed(hive, unique("served"))


@pytest.fixture
def direct(metastore):
    """PyIceberg, straight to the metastore."""
    waits = {"lock-check-min-wait-time": "0.02", "lock-check-max-wait-time": "0.1", "lock-check-retries": "300"}
    return HiveCatalog("direct", uri=metastore.uri, **waits)


@pytest.fixture(scope="module")
def shared_proxy(metastore):
    with FaultyProxy(metastore.port) as proxy:
        yield proxy


@pytest.fixture
def proxy(shared_proxy):
    shared_proxy.calls.clear()
    yield shared_proxy
    shared_proxy.heal()


@pytest.fixture
async def source_with(proxy, metastore):
    async with contextlib.AsyncExitStack() as stack:

        def opened(**settings):
            settings = {"uri": proxy.uri, "storage": {"roots": [str(metastore.warehouse)]}, **settings}
            source = open_source(HiveConfig(name="hms", rank=1, kind="hive", **settings))
            stack.push_async_callback(source.close)
            return source

        yield opened


@pytest.fixture
def source(source_with):
    return source_with()


@pytest.fixture
def served(source):
    return ServedCatalog(source, Asker(ANYONE))
