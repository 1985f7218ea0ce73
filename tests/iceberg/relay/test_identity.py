"""Whose token a remote sees, and who sees what a remote said."""

import json

import pytest
import yaml
from click.testing import CliRunner
from pyiceberg.exceptions import OAuthError

from metafed.wire.hive_messages import decode_reply, encode_call
from metafed_cli.main import main
from tests.iceberg.relay.gateway import CLIENT
from tests.iceberg.relay.support import SET_PROPERTY, Rest, iceberg
from tests.testbed.federated import unique


def every_listing(client, pattern="*"):
    routes = client.ok("GET", "/v1/route/main")["databases"]
    hive = decode_reply(client("POST", "/hive/main", encode_call("get_databases", pattern=pattern)).raw)
    return [client.names(), [route["database"] for route in routes], hive]


def test_two_callers_never_see_each_others_namespaces(signed_in, near, far):
    own = {}
    for user in ("ann", "bob"):
        near.rights[user] = far.rights[user] = f"{user}_*"
        own[user] = {near.direct.seed(unique(user), "t"), "far_" + far.direct.seed(unique(user), "t")}

    for user, other in [("ann", "bob"), ("bob", "ann")] * 2:
        client = signed_in(user)
        for listed in every_listing(client):
            assert own[user] <= set(listed) and not own[other] & set(listed)
        for source in ("indexed", "polaris"):
            assert {name.partition("_")[0] for name in signed_in(user, source).names()} == {user}
        for name in own[user]:
            assert every_listing(client, name)[2] == [name]
            assert client.ok("GET", f"/v1/tables/main?database={name}")["tables"] == ["t"]
            assert client.ok("GET", f"/v1/route/main?database={name}")["kind"] == "iceberg"
        for name in own[other]:
            assert every_listing(client, name)[2] == []
            assert client("GET", f"/v1/route/main?database={name}").status == 404
            assert client("GET", f"/v1/tables/main?database={name}").status == 403
            assert client("GET", f"namespaces/{name}/tables/t").message == "said the remote"


def test_a_refusal_leaves_only_that_source_out(signed_in, near, far):
    kept, lost = near.direct.seed(unique("ann")), "far_" + far.direct.seed(unique("ann"))
    client = signed_in("ann")
    assert {kept, lost} <= set(client.names())
    far.rights["ann"] = None
    assert {kept, lost} & set(client.names()) == {kept}
    assert client("GET", f"namespaces/{lost}").error == (401, "NotAuthorizedException")


def test_a_remote_needs_no_grant_and_a_metastore_does(signed_in, near):
    name = near.direct.seed(unique(), "t")
    client = signed_in("stranger")
    assert client.pyiceberg().load_table(f"{name}.t")
    assert near.seen[-1].headers["authorization"] == f"Bearer {client.token}"
    assert name in client.names() and "default" not in client.names()
    for method, path, body in [
        ("GET", "namespaces/default", None),
        ("GET", "namespaces/missing", None),
        ("DELETE", "namespaces/default", None),
        ("POST", "namespaces", {"namespace": ["default"]}),
        ("GET", "/iceberg/v1/hive/namespaces", None),
    ]:
        assert client(method, path, body).error == (403, "ForbiddenException"), path
    assert client("GET", "namespaces/far_missing").error == (404, "NoSuchNamespaceException")


@pytest.mark.parametrize(("warehouse", "prefix"), [("main", "checked_"), ("checked", "")])
def test_check_grants_applies_them_before_the_remote(signed_in, far, warehouse, prefix):
    name = prefix + far.direct.seed(unique(), "mine", "theirs")
    ann, bob = signed_in("ann", warehouse), signed_in("bob", warehouse)
    mine, theirs = ({"namespace": [name], "name": table} for table in ("mine", "theirs_too"))

    assert ann.ok("GET", f"namespaces/{name}/tables")["identifiers"] == [mine]
    ann.ok("POST", f"namespaces/{name}/tables/mine", SET_PROPERTY)
    assert name in ann.names() and name not in bob.names()
    for answer in (
        ann("GET", f"namespaces/{name}/tables/theirs"),
        ann("POST", "tables/rename", {"source": mine, "destination": theirs}),
        ann("POST", f"namespaces/{name}/register", {"name": "other", "metadata-location": "x"}),
        ann("DELETE", f"namespaces/{name}"),
        bob("GET", f"namespaces/{name}/tables/mine"),
    ):
        assert "Permission denied" in answer.message


def test_a_source_with_no_index_sees_a_token_only_for_its_names_and_listings(at, near, far):
    name = near.direct.seed(unique("open"), "t")
    client = at("claimed", unique("private"))
    client.pyiceberg().load_table(f"{name}.t")
    assert client("GET", "namespaces/nobodys").error == (404, "NoSuchNamespaceException")
    assert not [seen for seen in far.seen if client.token in str(seen.headers)]

    aside = far.direct.seed(unique())
    assert aside not in client.names() and aside in at("claimed.aside").names()


def test_a_caller_with_no_token_needs_the_sources_credential(at, near, far):
    name = far.direct.seed(unique(), "t")
    assert at("claimed", None)("GET", f"namespaces/far_{name}").error == (401, "NotAuthorizedException")
    assert at("claimed", None).names() == []

    client = at("ranked", None)
    for _ in range(2):
        far.issued.clear()  # as if they had been revoked
        client.ok("POST", f"namespaces/{name}/tables/t", SET_PROPERTY)
        assert far.requests("POST", "/tables/t")[-1].headers["authorization"].removeprefix("Bearer ") in far.issued


def test_a_remote_can_issue_and_check_tokens_in_the_single_source_view(signed_in, far, guarded_server):
    name = far.direct.seed(unique(), "t")
    catalog = signed_in(None, "polaris").pyiceberg(credential=CLIENT)
    assert catalog.list_tables(name) == [(name, "t")]
    token = far.requests("GET", f"{name}/tables")[-1].headers["authorization"]
    with pytest.raises(OAuthError, match="invalid_client"):
        signed_in(None, "polaris").pyiceberg(credential="robot:wrong")

    for warehouse in ("main", "indexed", "nowhere"):
        assert signed_in(None, warehouse)("GET", "namespaces", authorization=token).status == 401
    assert signed_in(None, "polaris")("GET", "namespaces").status == 401  # and not the source's credential
    forged = signed_in(None, "polaris")("POST", "namespaces", {"namespace": ["x"]}, authorization="Bearer issued-not")
    assert forged.message == "said the remote" and not far.requests("POST", "namespaces")
    assert signed_in(None, "indexed")("POST", "oauth/tokens", b"").status == 401
    assert not any(secret in guarded_server.log() for secret in (token.split()[1], "s3cr3t"))


def test_a_secret_goes_to_no_remote_when_several_could_be_meant(at, near, far):
    form = b"grant_type=client_credentials&client_id=robot&client_secret=s3cr3t&mine"
    assert "oauth2-server-uri" in at("", None)("POST", "/iceberg/v1/oauth/tokens", form).message
    assert not [seen for seen in near.seen + far.seen if seen.body == form]
    assert at("claimed.far", None).ok("POST", "oauth/tokens", form)["access_token"] in far.issued


def test_registration(open_server, near, far, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, "--url", open_server.url], catch_exceptions=False)

    def apply(*sources):
        (tmp_path / "new.yaml").write_text(yaml.safe_dump({"federations": {"new": {"sources": list(sources)}}}))
        return run("apply", str(tmp_path / "new.yaml"), "--dry-run")

    first = iceberg("first", 1, near, credential="env:METAFED_SECRET_TOKEN")
    alone, beside = apply(iceberg("second", 2, far)), apply(first, iceberg("second", 2, far))
    assert (alone.exit_code, beside.exit_code) == (0, 0)
    assert "only by its own name" in beside.output and "only by its own name" not in alone.output
    name = near.direct.seed(unique("taken"))
    assert f"{name}: in first, behind front" in apply(first, iceberg("front", 0, far, databases=name)).output

    for settings, problem in [
        ({"uri": f"{open_server.url}/iceberg"}, "cannot be a source of a federation"),
        ({"uri": f"{near.catalog.uri}/wrong"}, "/v1/config answered"),
        ({"data_access": "everything"}, "'vended-credentials' or 'remote-signing'"),
    ]:
        refused = apply(iceberg("second", 2, far) | settings)
        assert refused.exit_code and problem in refused.output

    diagnosis = Rest(open_server.http_port, "").ok("GET", "/v1/federations/claimed/diagnosis")
    assert diagnosis["healthy"] and "'claimed.aside'" in json.dumps(diagnosis["warnings"])
