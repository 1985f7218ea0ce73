"""Gravitino's own Python client. It pins other releases of pyarrow and requests, so it gets its own environment."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from pyiceberg.catalog.rest import RestCatalog

from metafed_registry.gravitino.catalogs import API_VERSION
from tests.testbed.iceberg_rest import IcebergRestServer
from tests.testbed.process import CACHE
from tests.testbed.server import Metafed

pytestmark = [pytest.mark.interop, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def python():
    environment = CACHE / f"gravitino-client-{API_VERSION}"
    python = environment / "bin" / "python"
    if not (environment / "complete").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", environment], check=True)
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", python]
        subprocess.run([*install, f"apache-gravitino=={API_VERSION}"], check=True)
        (environment / "complete").touch()
    return python


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    with IcebergRestServer(tmp_path_factory.mktemp("remote")) as server:
        RestCatalog("remote", uri=server.uri).create_namespace("sales")
        yield server


@pytest.fixture
def server(tmp_path):
    with Metafed({"federations": {"main": {}}}, tmp_path) as running:
        yield running


def curl(*arguments):
    return json.loads(subprocess.run(["curl", "--silent", *arguments], stdout=subprocess.PIPE, check=True).stdout)


def test_curl_federates_a_catalog_and_an_engine_reaches_it(server, remote):
    properties = {"catalog-backend": "rest", "uri": f"{remote.uri}/", "warehouse": "sales"}
    creation = {"name": "federated", "type": "RELATIONAL", "provider": "lakehouse-iceberg"}
    creation["properties"] = properties | {"table-metadata-cache-impl": ""}
    catalogs = f"{server.url}/api/metalakes/main/catalogs"
    assert curl("-X", "POST", "-H", "Content-Type: application/json", "-d", json.dumps(creation), catalogs)["code"] == 0
    assert curl(f"{catalogs}/federated/schemas")["type"] == "UnauthorizedException"
    listed = curl("-H", "Authorization: Bearer any", f"{catalogs}/federated/schemas")
    assert listed["identifiers"] == [{"namespace": ["main", "federated"], "name": "sales"}]
    engine = RestCatalog("engine", uri=f"{server.url}/iceberg", warehouse="federated", token="any")
    assert engine.list_namespaces() == [("sales",)]


def test_the_client_creates_loads_alters_and_drops_a_catalog(python, server, metastores, remote):
    command = [python, "-I", Path(__file__).with_name("client_session.py"), server.url, metastores[0].uri, remote.uri]
    seen = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    properties = {"catalog-backend": "rest", "uri": remote.uri, "metafed.rank": "1", "in-use": "true"}
    assert "default" in seen.pop("hive schemas")
    assert "sales" in seen.pop("remote schemas")
    assert seen == {
        "metalakes": ["main"],
        "created": ["sales", "lakehouse-iceberg", "first", properties],
        "loaded": ["sales", "lakehouse-iceberg", "first", properties],
        "taken": "CatalogAlreadyExistsException",
        "altered": ["partner", "lakehouse-iceberg", "second", properties | {"data-access": "remote-signing"}],
        "refused": "IllegalArgumentException",
        "listed": [["partner", "warehouse"]] * 2,
        "dropped": [True, False],
        "missing": ["NoSuchCatalogException", "NoSuchMetalakeException"],
    }
