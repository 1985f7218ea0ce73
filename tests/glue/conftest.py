import contextlib

import pytest

from metafed.config.glue import GlueConfig
from metafed.identity.caller import ANYONE
from metafed.sources.base import open_source
from metafed.sources.catalog import Asker
from tests.testbed.federated import unique
from tests.testbed.glue import Glue
from tests.testbed.hive_client import hive_client
from tests.testbed.server import Metafed


@pytest.fixture(scope="package")
def glue():
    with Glue() as started:
        yield started


@pytest.fixture
def layer(glue):
    glue.layer.reset()
    yield glue.layer
    glue.layer.reset()


@pytest.fixture
def db(glue, layer, tmp_path):
    name = unique("glue")
    glue.client.create_database(DatabaseInput={"Name": name, "LocationUri": f"file://{tmp_path}"})
    yield name
    with contextlib.suppress(glue.client.exceptions.EntityNotFoundException):
        glue.client.delete_database(Name=name)


@pytest.fixture
async def source_with(glue, layer):
    async with contextlib.AsyncExitStack() as stack:

        def opened(**settings):
            source = open_source(GlueConfig(**glue.source(**settings)))
            stack.push_async_callback(source.close)
            return source

        yield opened


@pytest.fixture
def catalog_with(source_with):
    return lambda **settings: source_with(**settings).catalog(Asker(ANYONE))


@pytest.fixture
def catalog(catalog_with):
    return catalog_with(read_only=False)


@pytest.fixture(scope="module")
def server(glue, metastores, tmp_path_factory):
    """Glue as a writable source and again, under `ro_`, as it is by default; a metastore ranks below both."""
    storage = {"roots": [str(tmp_path_factory.getbasetemp()), "s3://lake"], "endpoint": glue.endpoint}
    sources = [
        glue.source(databases="glue_*", read_only=False, storage=storage),
        glue.source("guarded", 2, databases="glue_*", prefix="ro_", storage=storage),
        {"name": "behind", "rank": 3, "kind": "hive", "uri": metastores[1].uri},
    ]
    with Metafed({"federations": {"main": {"sources": sources}}}, tmp_path_factory.mktemp("metafed")) as started:
        yield started


@pytest.fixture
def client(server):
    with hive_client(server.thrift_port) as connected:
        yield connected
