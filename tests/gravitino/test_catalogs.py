"""Gravitino's catalog API over plain HTTP, with tokens."""

import re

import pytest

from metafed_registry.gravitino.routes import ROUTES
from tests.registry.support import Api
from tests.testbed.federated import seed, unique
from tests.testbed.hive_client import hive_client
from tests.testbed.issuer import ADMIN, REGISTRY_AUDIENCE, Issuer
from tests.testbed.process import LOOPBACK, free_port
from tests.testbed.server import Metafed

CATALOGS = "/api/metalakes/main/catalogs"
GRANTS = [
    {"access": "admin", "users": ["owner"], "databases": ["*"]},
    {"access": "read", "users": ["reader"], "databases": ["sales", "shown_*"]},
]


@pytest.fixture(scope="module")
def issuer():
    with Issuer() as running:
        yield running


@pytest.fixture(scope="module")
def server(issuer, remote, tmp_path_factory):
    first = {"name": "first", "rank": 7, "kind": "iceberg", "uri": remote.uri, "databases": ["first"]}
    config = {"federations": {"main": {"sources": [first], "grants": GRANTS}, "other": {}}}
    with Metafed(config, tmp_path_factory.mktemp("gravitino"), env=issuer.environment()) as running:
        yield running


@pytest.fixture
def admin(server, issuer):
    return Api(server.http_port, issuer.admin_token())


@pytest.fixture
def creation(remote, admin):
    name = unique("federated")
    properties = {"catalog-backend": "rest", "uri": remote.uri, "warehouse": "sales", "table-metadata-cache-impl": ""}
    yield {"name": name, "type": "RELATIONAL", "provider": "lakehouse-iceberg", "properties": properties}
    admin("DELETE", f"{CATALOGS}/{name}")


def with_properties(creation, properties):
    return creation | {"properties": creation["properties"] | properties}


def setting(name, value):
    return {"@type": "setProperty", "property": name, "value": value}


def names_in(reply):
    return [identifier["name"] for identifier in reply.body["identifiers"]]


def test_a_new_catalog_is_a_source_with_the_last_rank(admin, creation, remote):
    more = {"data-access": "vended-credentials", "rest-client-socket-timeout-ms": "5000", "metafed.prefix": "p_"}
    creation, name = with_properties(creation, more), creation["name"]
    created = admin("POST", CATALOGS, creation)
    assert (created.status, created.body["code"]) == (200, 0)
    assert created.body["catalog"]["properties"] == creation["properties"] | {"metafed.rank": "8", "in-use": "true"}
    assert admin("GET", f"{CATALOGS}/{name}").body["catalog"] == created.body["catalog"]
    assert admin("GET", f"{CATALOGS}?details=true").body["catalogs"][1] == created.body["catalog"]
    assert names_in(admin("GET", CATALOGS)) == ["first", name]
    assert admin("GET", f"/v1/federations/main/sources/{name}").body == {
        "name": name,
        "rank": 8,
        "kind": "iceberg",
        "uri": remote.uri,
        "warehouse": "sales",
        "prefix": "p_",
        "data_access": "vended-credentials",
        "read_timeout_ms": 5000,
        "labels": {"table-metadata-cache-impl": ""},
    }
    again = admin("POST", CATALOGS, creation)
    assert (again.status, again.body["code"], again.body["type"]) == (409, 1004, "CatalogAlreadyExistsException")


def test_an_alter_is_whole_and_keeps_what_it_does_not_name(admin, creation):
    own = {"metafed.rank": "2", "metafed.databases": '["a", "b*"]', "metafed.read_only": "true"}
    admin("POST", CATALOGS, with_properties(creation, own))
    name = creation["name"]
    before = admin("GET", f"/v1/federations/main/sources/{name}").body
    for bad, status in ((setting("data-access", "both"), 400), ({"@type": "rename", "newName": "first"}, 409)):
        assert admin("PUT", f"{CATALOGS}/{name}", {"updates": [setting("warehouse", "x"), bad]}).status == status
    updates = [
        {"@type": "rename", "newName": "renamed"},
        {"@type": "updateComment", "newComment": "why"},
        {"@type": "removeProperty", "property": "table-metadata-cache-impl"},
        setting("team", "a"),
    ]
    assert admin("PUT", f"{CATALOGS}/{name}", {"updates": updates}).body["catalog"]["comment"] == "why"
    after = admin("GET", "/v1/federations/main/sources/renamed").body
    assert after == before | {"name": "renamed", "comment": "why", "labels": {"team": "a"}}
    assert admin("GET", f"{CATALOGS}/{name}").body["type"] == "NoSuchCatalogException"
    assert [admin("DELETE", f"{CATALOGS}/renamed?force=True").body["dropped"] for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("properties", "problem"),
    [
        ({"data-access": "both"}, "^data-access: .*vended-credentials"),
        ({"rest-client-connection-timeout-ms": "soon"}, "^rest-client-connection-timeout-ms: expected a whole number"),
        ({"catalog-backend": "jdbc"}, "must be 'rest'"),
        ({"data_access": "remote-signing"}, "nearest valid one is 'data-access'"),
        ({"metafed.prefx": "p_"}, "nearest valid key is 'prefix'"),
        ({"metafed.kind": "hive"}, "name of its own"),
        ({"metafed.databases": "[a"}, "must be JSON"),
        ({"s3-secret-access-key": "hunter2"}, "stores no secret"),
        ({"metafed.credential": "hunter2"}, "never written here"),
        ({"gravitino.bypass.scope": "all"}, "no effect"),
    ],
)
def test_a_bad_property_is_refused_by_name(admin, creation, properties, problem):
    reply = admin("POST", CATALOGS, with_properties(creation, properties))
    assert (reply.status, reply.body["code"]) == (400, 1001)
    assert re.search(problem, reply.body["message"])
    assert "hunter2" not in reply.body["message"]


def test_other_bad_requests(admin, creation):
    for body in (
        b"{",
        [],
        creation | {"type": "FILESET"},
        creation | {"provider": "kafka"},
        creation | {"name": "a.b"},
    ):
        assert admin("POST", CATALOGS, body).body["type"] == "IllegalArgumentException"
    assert admin("POST", f"{CATALOGS}?dry_run=true", creation).status == 400
    assert admin("POST", "/api/metalakes/absent/catalogs", creation).body["type"] == "NoSuchMetalakeException"
    assert admin("PATCH", f"{CATALOGS}/first", {"inUse": False}).body["code"] == 1006
    assert admin("GET", "/api/metalakes/main/tags").body["code"] == 1006
    assert names_in(admin("GET", CATALOGS)) == ["first"]


def test_a_catalog_goes_through_the_registrys_checks(admin, creation, server):
    down = with_properties(creation, {"uri": f"http://{LOOPBACK}:{free_port()}"})
    itself = with_properties(creation, {"uri": f"{server.url}/iceberg"})
    tested = [admin("POST", f"{CATALOGS}/testConnection", body) for body in (creation, down)]
    assert [(reply.status, reply.body["code"]) for reply in tested] == [(200, 0), (200, 1007)]
    assert admin("POST", CATALOGS, down).body["type"] == "ConnectionFailedException"
    assert admin("POST", f"{CATALOGS}?allow_unreachable=true", itself).status == 400
    assert admin("POST", f"{CATALOGS}?allow_unreachable=true", down).body["warnings"]


def test_schemas_are_what_the_remote_shows_the_callers_token(admin, creation, server, issuer, remote):
    admin("POST", CATALOGS, creation)
    schemas = f"{CATALOGS}/{creation['name']}/schemas"
    token = issuer.token("reader")
    assert names_in(Api(server.http_port, token)("GET", schemas)) == [f"of_{token[-6:]}", "sales"]
    remote.tokens.clear()
    assert Api(server.http_port)("GET", schemas).status == admin("GET", schemas).status == 401
    assert not any(remote.tokens)  # the registry's token goes to no source
    admin("PUT", f"{CATALOGS}/{creation['name']}", {"updates": [setting("metafed.check_grants", "true")]})
    assert names_in(Api(server.http_port, token)("GET", schemas)) == ["sales"]


def test_the_schemas_of_a_hive_catalog_are_filtered_by_grants(admin, creation, server, issuer, metastores):
    with hive_client(metastores[0].port) as hive:
        shown, hidden = seed(hive, unique("shown")), seed(hive, unique("hidden"))
    admin("POST", CATALOGS, creation | {"provider": "hive", "properties": {"metastore.uris": metastores[0].uri}})
    schemas = f"{CATALOGS}/{creation['name']}/schemas"
    assert {shown, hidden} <= set(names_in(admin("GET", schemas)))
    assert {shown, hidden} & set(names_in(Api(server.http_port, issuer.token("reader"))("GET", schemas))) == {shown}
    assert Api(server.http_port, issuer.token("stranger"))("GET", schemas).status == 403


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route.method} {route.path}")
def test_callers_are_those_of_the_registry(route, server, issuer):
    def status_of(token, metalake="main"):
        path = re.sub(r"\{.*?\}", "absent", route.path.replace("{metalake}", metalake))
        return Api(server.http_port, token)(route.method.replace("*", "GET"), path).status

    owner = issuer.token("owner", REGISTRY_AUDIENCE)
    assert (status_of(None), status_of(issuer.token("reader", REGISTRY_AUDIENCE))) == (401, 403)
    assert (status_of(owner) == 403) == (route.method not in ("GET", "*"))
    if "{metalake}" in route.path:
        assert status_of(owner, "other") == status_of(owner, "absent") == 403
    if not route.path.endswith("/schemas"):
        assert status_of(issuer.token(ADMIN)) == 401  # the catalogs' audience
