"""`read_only`, `databases`, `prefix` and `rename` hold for every method."""

import pytest
from hive_metastore.ttypes import MetaException, NoSuchObjectException

from metafed.wire import thrift
from metafed.wire.hive_messages import decode_reply, encode_call
from metafed_router.hive.call import Call
from metafed_router.hive.methods import Rule
from metafed_router.hive.renaming import request_for
from tests.testbed.federated import bulky_partitions, seed, unique
from tests.testbed.hive_calls import METHODS, failure_in, filled_call, raw_connection
from tests.testbed.hive_client import make_database, make_table
from tests.testbed.listed_source import ListedSource

INDEX_CALLS = {"get_database", "get_databases", "get_all_databases", "get_config_value", "getVersion", "get_catalogs"}
NAMING_A_DATABASE = [method for method in METHODS if method.shape.plan and method.rule is not Rule.LOCK]


def test_no_write_reaches_a_read_only_source(federate):
    federated = federate(first={"read_only": True}, second={"read_only": True})
    db = seed(federated.first, unique(), "t")
    writes = [method for method in METHODS if method.writes and method.rule is not Rule.LOCK]
    assert len(writes) > 150
    with raw_connection(federated.server.thrift_port) as send:
        for method in writes:
            creates = method.rule is Rule.CREATE_DATABASE
            failure = failure_in(send(filled_call(method, unique() if creates else db)))
            assert ("no writable source" if creates else "'first' is read-only") in failure, method.name
    assert {*federated.first_proxy.calls, *federated.second_proxy.calls} <= INDEX_CALLS
    assert federated.client.get_table(db, "t").tableName == "t"


def test_no_method_reaches_a_hidden_database(federate):
    federated = federate(first={"databases": ["open_*"]}, second={"databases": []})
    hidden, exposed = seed(federated.first, unique("secret"), "t"), seed(federated.first, unique("open"), "t")
    with raw_connection(federated.server.thrift_port) as send:
        for method in NAMING_A_DATABASE + [method for method in METHODS if method.rule is Rule.ADMIN]:
            reply = send(filled_call(method, hidden))
            assert failure_in(reply) or decode_reply(reply) == [], method.name
    assert {*federated.first_proxy.calls, *federated.second_proxy.calls} <= INDEX_CALLS

    assert all(name.startswith("open_") for name in federated.client.get_all_databases())
    assert {meta.dbName[:5] for meta in federated.client.get_table_meta("*", "*", [])} == {"open_"}
    assert federated.client.get_all_tables(exposed) == ["t"]
    with pytest.raises(MetaException, match="databases that source 'first' hides"):
        federated.client.get_role_names()


@pytest.mark.parametrize("method", NAMING_A_DATABASE, ids=lambda method: method.name)
def test_every_database_name_in_a_request_is_replaced(method):
    source = ListedSource("s", 1, rename={"old": "brand_new"})
    call = Call(filled_call(method, "brand_new"))
    assert {database for database, _ in call.targets} == {"brand_new"}
    assert request_for(source, call, method) == filled_call(method, "old")


def test_a_prefix_makes_a_shadowed_database_reachable(federate):
    federated = federate(second={"prefix": "pm_"})
    client, db = federated.client, seed(federated.first, unique(), "in_first")
    seed(federated.second, db)
    table = make_table(f"pm_{db}", "t", partition_keys={"p": "int"})
    client.create_table(table)
    client.add_partitions(bulky_partitions(table))

    assert (client.get_all_tables(db), federated.second.get_all_tables(db)) == (["in_first"], ["t"])
    assert client.get_database(f"PM_{db}").name == f"pm_{db}"
    assert [meta.dbName for meta in client.get_table_meta(f"pm_{db}*", "t", [])] == [f"pm_{db}"]
    direct = federated.second.get_partitions(db, "t", -1)
    for partition in direct:
        partition.dbName = f"pm_{db}"
    assert client.get_partitions(f"pm_{db}", "t", -1) == direct

    new = unique()
    client.create_database(make_database(f"pm_{new}"))
    assert new in federated.second.get_all_databases()
    with pytest.raises(NoSuchObjectException):
        client.get_database(new)


def test_rank_decides_between_a_prefixed_name_and_a_real_one(federate):
    federated = federate(second={"prefix": "pm_"})
    reports = seed(federated.second, unique("reports"), "prefixed")
    seed(federated.first, f"pm_{reports}", "real")
    assert federated.client.get_all_databases().count(f"pm_{reports}") == 1
    assert federated.client.get_all_tables(f"pm_{reports}") == ["real"]
    assert federated.get(f"/v1/route/main?database=pm_{reports}")[1]["shadowed"] == ["second"]


def test_fields_newer_than_metafed_survive_a_rewrite():
    newer_field = bytes([thrift.STRING, 0, 99, 0, 0, 0, 3]) + b"new"
    call = Call(encode_call("get_table", dbname="pm_sales", tbl_name="t")[:-1] + newer_field + b"\0")
    rewritten = request_for(ListedSource("s", 1, prefix="pm_"), call, call.method)
    assert rewritten == encode_call("get_table", dbname="sales", tbl_name="t")[:-1] + newer_field + b"\0"
