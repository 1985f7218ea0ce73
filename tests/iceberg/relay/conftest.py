"""Two real catalogs, `near` and `far`, each behind a gateway, and two metafeds over them."""

import pytest

from tests.iceberg.relay.gateway import CLIENT, Gateway
from tests.iceberg.relay.support import Rest, iceberg
from tests.testbed.iceberg_rest import IcebergRestServer
from tests.testbed.issuer import Issuer
from tests.testbed.process import start_together
from tests.testbed.server import Metafed

SECRETS = {"METAFED_SECRET_CLIENT": CLIENT, "METAFED_SECRET_TOKEN": "indexer"}
BY_CLIENT = {"credential": "env:METAFED_SECRET_CLIENT"}
BY_TOKEN = {"credential": "env:METAFED_SECRET_TOKEN"}


@pytest.fixture(scope="package")
def gateways(tmp_path_factory):
    first, second = (IcebergRestServer(tmp_path_factory.mktemp(name)) for name in ("near", "far"))
    start_together(first, second)
    with first, second, Gateway(first.port) as near, Gateway(second.port) as far:
        for gateway in (near, far):
            gateway.direct = Rest(gateway.catalog_port, "/v1")
        near.catalog = first
        yield near, far


@pytest.fixture
def near(gateways):
    yield gateways[0]
    gateways[0].reset()


@pytest.fixture
def far(gateways):
    yield gateways[1]
    gateways[1].reset()


@pytest.fixture(scope="package")
def open_server(gateways, tmp_path_factory):
    near, far = gateways
    sources = {
        "ranked": [iceberg("near", 1, near, **BY_TOKEN), iceberg("far", 2, far, **BY_CLIENT)],
        "claimed": [
            iceberg("near", 1, near, databases=["open_*"]),
            iceberg("far", 2, far, prefix="far_", rename={"old": "new"}, data_access="remote-signing"),
            iceberg("aside", 3, far),
            iceberg("frozen", 4, near, prefix="frozen_", read_only=True),
            iceberg("hasty", 5, far, databases=["hasty_*"], read_timeout_ms=1000),
        ],
        "solo": [iceberg("near", 1, near)],
        "plain": [iceberg("bare", 1, near.catalog)],
    }
    config = {"federations": {name: {"sources": listed} for name, listed in sources.items()}}
    with Metafed(config, tmp_path_factory.mktemp("open"), env=SECRETS) as server:
        yield server


@pytest.fixture
def at(open_server, near, far):
    """A client of one warehouse of the metafed that has no auth."""
    return lambda prefix, token="ann": Rest(open_server.http_port, f"/iceberg/v1/{prefix}", token)


@pytest.fixture(scope="package")
def issuer():
    with Issuer() as running:
        yield running


@pytest.fixture(scope="package")
def guarded_server(gateways, issuer, metastores, tmp_path_factory):
    near, far = gateways
    sources = [
        {"name": "hive", "rank": 1, "kind": "hive", "uri": metastores[0].uri},
        iceberg("indexed", 2, near, **BY_TOKEN),
        iceberg("polaris", 3, far, prefix="far_", authentication="remote", **BY_CLIENT),
        iceberg("checked", 4, far, prefix="checked_", check_grants=True),
    ]
    grants = [
        {"access": "read", "users": ["ann", "bob"], "databases": ["ann_*", "bob_*", "far_*"]},
        {"access": "write", "users": "ann", "databases": "checked_*", "tables": "mine*"},
    ]
    config = {"federations": {"main": {"sources": sources, "grants": grants}}}
    with Metafed(config, tmp_path_factory.mktemp("guarded"), env=SECRETS | issuer.environment()) as server:
        yield server


@pytest.fixture
def signed_in(guarded_server, issuer, near, far):
    """A client of the metafed that checks tokens."""
    return lambda user, prefix="main": Rest(
        guarded_server.http_port, f"/iceberg/v1/{prefix}", user and issuer.token(user)
    )
