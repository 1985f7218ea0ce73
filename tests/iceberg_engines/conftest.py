"""Where an engine connects, and how to see the same tables without metafed."""

from dataclasses import dataclass

import pytest
from pyiceberg.catalog import Catalog
from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.catalog.rest import RestCatalog

from tests.testbed.federated import unique
from tests.testbed.iceberg_rest import IcebergRestServer
from tests.testbed.server import Metafed

REMOTE_PREFIX = "far_"


@dataclass(frozen=True)
class Target:
    name: str
    server: Metafed
    warehouse: str
    source: Catalog  # bypasses metafed
    prefix: str = ""
    token: str = "analyst"

    @property
    def uri(self):
        return f"{self.server.url}/iceberg"

    def client(self):
        return RestCatalog("metafed", uri=self.uri, warehouse=self.warehouse, token=self.token)

    def new_namespace(self):
        return self.prefix + unique("engine")

    def at_source(self, table):
        return self.source.load_table(table.removeprefix(self.prefix))

    def rows_at_source(self, table):
        return sorted(tuple(row.values()) for row in self.at_source(table).scan().to_arrow().to_pylist())


def hive_source(metastore):
    storage = {"roots": [f"file://{metastore.warehouse}"]}
    return {"name": "hive", "rank": 1, "kind": "hive", "uri": metastore.uri, "storage": storage}


@pytest.fixture(scope="package")
def hive(metastores, tmp_path_factory):
    config = {"federations": {"main": {"sources": [hive_source(metastores[0])]}}}
    with Metafed(config, tmp_path_factory.mktemp("metafed")) as server:
        direct = HiveCatalog("direct", uri=metastores[0].uri, **{"hive.hive2-compatible": "true"})
        yield Target("hive", server, "main", direct)


@pytest.fixture(scope="package")
def remote(metastores, tmp_path_factory):
    """The remote catalog is the only source of `solo`, and has a prefix behind a Hive source in `mixed`."""
    with IcebergRestServer(tmp_path_factory.mktemp("remote")) as catalog:
        source = {"name": "remote", "rank": 2, "kind": "iceberg", "uri": catalog.uri}
        mixed = [hive_source(metastores[0]), {**source, "prefix": REMOTE_PREFIX}]
        config = {"federations": {"solo": {"sources": [source]}, "mixed": {"sources": mixed}}}
        with Metafed(config, tmp_path_factory.mktemp("metafed")) as server:
            yield Target("remote", server, "solo", RestCatalog("direct", uri=catalog.uri))


@pytest.fixture(scope="package")
def prefixed(remote):
    return Target("prefixed", remote.server, "mixed", remote.source, REMOTE_PREFIX)


@pytest.fixture(params=["hive", *(pytest.param(name, marks=pytest.mark.interop) for name in ("remote", "prefixed"))])
def target(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def namespace(target):
    name = target.new_namespace()
    target.client().create_namespace(name)
    return name
