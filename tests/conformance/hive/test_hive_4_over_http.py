"""Hive 4's own Java client in front of metafed, and its own metastore in HTTP mode behind it."""

import re

import pytest
from hive_metastore.ttypes import GetTableRequest, MetaException

from tests.hive_http.gateway import Gateway, http_client, lose_reply
from tests.testbed.federated import seed, unique
from tests.testbed.hive4 import HttpMetastore, run_java_client
from tests.testbed.hive_client import hive_client, make_table
from tests.testbed.issuer import Issuer
from tests.testbed.jvm import has_jdk
from tests.testbed.maven import has_maven
from tests.testbed.require import require
from tests.testbed.server import Metafed, hive_federation

pytestmark = [pytest.mark.interop, pytest.mark.timeout(1200)]

SETTING = "metastore.try.direct.sql"
USER = "ann@example.com"


@pytest.fixture(scope="module")
def hive4(tmp_path_factory):
    require(has_jdk() and has_maven(), "Hive 4 needs a JDK and Maven")
    with HttpMetastore(tmp_path_factory.mktemp("hive4")) as metastore:
        yield metastore


@pytest.fixture
def direct(hive4):
    return http_client(hive4.uri, x_actor_username="tester")


@pytest.fixture
def gateway(hive4):
    with Gateway(hive4.uri.removesuffix("/metastore")) as gateway:
        yield gateway


def test_a_hive_4_metastore_is_a_source(hive4, direct, tmp_path):
    db = seed(direct, unique())
    with Metafed(hive_federation(new=hive4.uri), tmp_path) as server, hive_client(server.thrift_port, "ann") as client:
        client.create_table(make_table(db, "t"))
        assert db in client.get_all_databases()
        assert client.get_table_req(GetTableRequest(db, "t")).table.tableName == "t"
        with pytest.raises(MetaException, match="keeps no settings"):
            client.setMetaConf(SETTING, "false")
    assert direct.get_all_tables(db) == ["t"]


def test_the_java_client_with_a_token(metastores, direct, gateway, tmp_path):
    with hive_client(metastores[0].port) as first:
        old = seed(first, unique("both"), "a")
    new, hidden, created = seed(direct, unique("both"), "b"), seed(direct, unique("hidden")), unique("both")
    config = hive_federation(new=f"{gateway.url}/metastore", old=metastores[0].uri)
    config["federations"]["main"]["grants"] = [{"access": "write", "users": USER, "databases": "both_*"}]
    gateway.fail("alter_table_req", lose_reply)
    expected = {
        f"databases {old}|{new}|{hidden}": rf"\[{', '.join(sorted([old, new]))}\]",
        f"tables {old}": r"\[a\]",
        f"table {old} a": "a",
        f"table {new} b": "b",
        f"table {new} missing": "NoSuchObjectException: .*",
        f"tables {hidden}": "MetaException: .*Permission denied.*",
        f"alter {new} b": "MetaException: The outcome of this write is unknown.*",
        f"create {created}": "done",
    }
    with Issuer() as issuer, Metafed(config, tmp_path, env=issuer.environment()) as server:
        answers = run_java_client(f"{server.url}/hive/main", list(expected), tmp_path, issuer.token(USER))

    for answer, pattern in zip(answers, expected.values(), strict=True):
        assert re.fullmatch(pattern, answer)
    assert created in direct.get_all_databases()
    assert [seen.headers["x-actor-username"] for seen in gateway.seen if seen.method == "alter_table_req"] == [USER]
    assert direct.get_table_req(GetTableRequest(new, "b")).table.parameters["altered"] == "yes"


def test_the_java_client_names_its_user_and_carries_its_session(metastores, direct, gateway, tmp_path):
    db = seed(direct, unique())
    config = hive_federation(old=metastores[0].uri, new=f"{gateway.url}/metastore")
    setting = f"hive.{SETTING}"
    commands = [f"setting {setting}", f"set {setting} false", f"setting {setting}", f"tables {db}"]
    with Metafed(config, tmp_path) as server:
        assert run_java_client(f"{server.url}/hive/main", commands, tmp_path) == ["true", "done", "false", "[]"]
    assert gateway.headers_of("get_all_tables")["x-actor-username"] == "hive4"
