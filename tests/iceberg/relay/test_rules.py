"""The routing rules, at the Iceberg endpoint."""

import pytest

from tests.iceberg.relay.gateway import refusal
from tests.iceberg.relay.support import SCHEMA, SET_PROPERTY
from tests.testbed.federated import unique


def tables(client, namespace):
    return [found["name"] for found in client.ok("GET", f"namespaces/{namespace}/tables")["identifiers"]]


def test_the_lowest_rank_owns_a_name_and_the_other_stays_reachable_by_its_source(at, near, far):
    name = near.direct.seed(unique(), "near_table")
    far.direct.seed(name, "far_table")
    assert at("ranked").names().count(name) == 1
    assert tables(at("ranked"), name) == ["near_table"]
    assert tables(at("ranked.far"), name) == ["far_table"]
    at("ranked.far").ok("POST", f"namespaces/{name}/tables/far_table", SET_PROPERTY)


@pytest.mark.parametrize("warehouse", ["ranked", "ranked.near"])
def test_creating_never_hides_a_live_database(at, near, far, warehouse):
    name = far.direct.seed(unique(), "t")
    assert at(warehouse)("POST", "namespaces", {"namespace": [name]}).error == (409, "AlreadyExistsException")
    assert name not in near.direct.names()


@pytest.mark.parametrize("warehouse", ["ranked", "ranked.near"])
def test_a_drop_leaves_what_it_uncovers_read_only_in_both_views(at, near, far, warehouse):
    name = near.direct.seed(unique())
    far.direct.seed(name, "precious")
    at(warehouse).ok("DELETE", f"namespaces/{name}")

    for view in (at("ranked"), at("ranked.far")):
        assert tables(view, name) == ["precious"]
        assert view("DELETE", f"namespaces/{name}/tables/precious").error == (403, "ForbiddenException")
        assert "metafed accept" in view("DELETE", f"namespaces/{name}").message
    at(warehouse).seed(name)
    assert tables(at("ranked"), name) == []
    assert tables(far.direct, name) == ["precious"]


def test_a_drop_guards_a_source_that_could_not_say_whether_it_has_the_name(at, near, far):
    name = near.direct.seed(unique())
    assert name in at("ranked").names()
    far.fault = lambda seen: "hang up"
    far.direct.seed(name, "precious")
    at("ranked").ok("DELETE", f"namespaces/{name}")
    far.reset()
    assert "metafed accept" in at("ranked")("DELETE", f"namespaces/{name}/tables/precious").message


@pytest.mark.parametrize("status", [403, 500])
def test_a_failed_drop_keeps_its_guard(at, near, far, status):
    name = near.direct.seed(unique())
    far.direct.seed(name, "t")
    near.fault = lambda seen: seen.method == "DELETE" and refusal(status, "No")
    assert at("ranked")("DELETE", f"namespaces/{name}").error == (status, "No")
    near.direct.ok("DELETE", f"namespaces/{name}")
    assert at("ranked")("POST", f"namespaces/{name}/tables/t", SET_PROPERTY).status == 403


def test_a_name_follows_at_once_when_its_owner_has_lost_it(at, near, far):
    name = near.direct.seed(unique())
    far.direct.seed(name, "t")
    assert tables(at("ranked"), name) == []
    near.direct.ok("DELETE", f"namespaces/{name}")
    assert tables(at("ranked"), name) == ["t"]


def test_an_outage_is_named_and_never_falls_through(at, near, far):
    both, only_far = near.direct.seed(unique()), far.direct.seed(unique(), "t")
    far.direct.seed(both, "t")
    client = at("ranked")
    before = client.names()
    near.fault = lambda seen: "hang up"

    answer = client("GET", f"namespaces/{both}/tables/t")
    assert answer.error == (503, "ServiceUnavailableException") and "'near'" in answer.message
    assert tables(client, only_far) == ["t"]
    assert client.names() == before
    assert "'near'" in at("ranked", unique("newcomer"))("GET", "namespaces").message


def test_a_write_cannot_span_sources(at, near, far):
    here, there = near.direct.seed(unique(), "t"), far.direct.seed(unique(), "t")
    first, second = ({"namespace": [name], "name": "t"} for name in (here, there))
    changes = [{"identifier": found, **SET_PROPERTY} for found in (first, second)]
    assert at("ranked")("POST", "tables/rename", {"source": first, "destination": second}).status == 406
    assert at("ranked")("POST", "transactions/commit", {"table-changes": changes}).status == 406
    assert not near.requests("POST", "tenants") + far.requests("POST", "tenants")


@pytest.mark.parametrize("warehouse", ["claimed", "claimed.near"])
def test_databases_hides_the_rest(at, near, warehouse):
    shown, hidden = near.direct.seed(unique("open"), "t"), near.direct.seed(unique("secret"), "t")
    client = at(warehouse)
    assert shown in client.names() and hidden not in client.names()
    near.seen.clear()
    inside, outside = ({"namespace": [name], "name": "t"} for name in (shown, hidden))
    for method, path, body, status in [
        ("GET", f"namespaces/{hidden}/tables/t", None, 404),
        ("GET", f"namespaces?parent={hidden}", None, 404),
        ("POST", "namespaces", {"namespace": ["secret_new"]}, 403),
        ("POST", "tables/rename", {"source": outside, "destination": inside}, 404),
        ("POST", "transactions/commit", {"table-changes": [{"identifier": outside, **SET_PROPERTY}]}, 404),
        ("POST", f"namespaces/{shown}/tables/t", {"identifier": outside, **SET_PROPERTY}, 400),
        ("POST", "tables/rename", {"source": inside, "Source": outside, "destination": inside}, 400),
        ("GET", f"namespaces/{shown}%7Cx", None, 400),
        ("GET", f"namespaces/{shown}%2Ftables%2Ft", None, 400),
    ]:
        assert client(method, path, body).error[0] == status, path
    assert not [seen for seen in near.seen if "config" not in seen.target]


@pytest.mark.parametrize(("warehouse", "prefix"), [("claimed", "frozen_"), ("claimed.frozen", "")])
def test_read_only_refuses_every_write(at, near, warehouse, prefix):
    name = prefix + near.direct.seed(unique(), "t")
    client, table = at(warehouse), {"namespace": [name], "name": "t"}
    for method, path, body in [
        ("POST", "namespaces", {"namespace": [f"{prefix}another"]}),
        ("POST", "namespaces", {"namespace": [name, "nested"]}),
        ("DELETE", f"namespaces/{name}", None),
        ("POST", f"namespaces/{name}/properties", {}),
        ("POST", f"namespaces/{name}/tables", {"name": "u", "schema": SCHEMA}),
        ("POST", f"namespaces/{name}/tables/t", SET_PROPERTY),
        ("DELETE", f"namespaces/{name}/tables/t", None),
        ("POST", f"namespaces/{name}/tables/t/s3-sign", {"method": "PUT"}),
        ("POST", "tables/rename", {"source": table, "destination": table}),
    ]:
        assert "read-only" in client(method, path, body).message, path
    assert not near.requests("POST") + near.requests("DELETE")
    assert tables(client, name) == ["t"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        *(
            ("GET", f"namespaces/{name}", None, 400)
            for name in ("..", "%2e%2E", "far_..", "far_a%2F..%2F..", "far_a%5C..", "far_%252e%252e", "far_a%1F..")
        ),
        *(
            ("GET", f"namespaces/far_a/tables/{name}", None, 400)
            for name in ("..", ".", "..;x", "%00", "%ff", "x" * 2000)
        ),
        ("GET", "namespaces/far_a/tables/t/plan/..", None, 400),
        ("GET", "namespaces/far_a/tables/t/../../../config", None, 404),
        ("GET", "namespaces/far_a%1F/tables", None, 400),
        ("GET", "namespaces//tables", None, 400),
        ("GET", "namespaces?parent=far_a%1F..", None, 400),
        ("GET", "namespaces?pageSize=0", None, 400),
        ("GET", "namespaces/far_a/tables?pageSize=many", None, 400),
        ("PUT", "namespaces", None, 405),
        ("POST", "config", None, 405),
        ("GET", "nothing", None, 404),
        ("GET", "/iceberg/v1/", None, 404),
        ("GET", "/iceberg/v1/claimed.nobody/namespaces", None, 404),
        ("GET", "/iceberg/v1/config?warehouse=s3://bucket", None, 404),
        *(
            ("POST", "namespaces", body, 400)
            for body in (b"", b"[]", b"\xff", b"[" * 100_000, b'{"namespace":["far_a"],"namespace":["b"]}', {})
        ),
        *(
            ("POST", "namespaces", {"namespace": given}, 400)
            for given in ([], "far_a", [1], ["far_\ud800"], ["far_a"] * 65)
        ),
        ("POST", "namespaces/far_a/tables", {"schema": SCHEMA}, 400),
        ("POST", "tables/rename", {"source": 1, "destination": 2}, 400),
        *(("POST", "transactions/commit", {"table-changes": given}, 400) for given in ([], [{}], [1], {}, None)),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_input_gets_the_specifications_error_and_reaches_no_remote(at, far, method, path, body, status):
    far.seen.clear()
    assert at("claimed")(method, path, body).error[0] == status
    assert not far.requests(method, "tenants")


def test_a_foreign_page_token_and_an_oversized_body_are_refused(at):
    assert at("ranked")("GET", "namespaces?pageToken=7").error == (400, "BadRequestException")
    assert at("ranked")("POST", "namespaces", content_length=str(2**30)).error[0] == 413
