"""Sources that stop, hang, or lose replies."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hive_metastore.ttypes import LockComponent, LockRequest, MetaException, NoSuchObjectException
from thrift.Thrift import TApplicationException
from thrift.transport.TTransport import TTransportException

from tests.testbed.faulty_proxy import FaultyProxy
from tests.testbed.federated import bulky_partitions, seed, unique
from tests.testbed.hive_client import hive_client, make_database, make_table
from tests.testbed.process import free_port
from tests.testbed.server import Metafed, hive_federation

# What makes Hive's Java client, or Spark, send a call again.
RESENT = re.compile(r"(IO|JDO[a-zA-Z]*|TApplication|TProtocol|TTransport)Exception")


def test_a_stopped_owner_is_a_retryable_error_and_never_falls_through(federate):
    federated = federate()
    client, db, other = federated.client, seed(federated.first, unique(), "t"), seed(federated.second, unique(), "t")
    seed(federated.second, db, "t")
    names = client.get_all_databases()
    federated.first_proxy.refuse()

    for call in (lambda: client.get_table(db, "t"), lambda: client.drop_table(db, "t", True)):
        with pytest.raises(MetaException, match="Source 'first' is unavailable") as raised:
            call()
        assert RESENT.search(raised.value.message)
    with pytest.raises(TApplicationException, match="Source 'first' is unavailable"):
        client.get_partition_names(db, "t", -1)
    assert client.get_all_databases() == names
    client.create_table(make_table(other, "still_writable"))
    assert client.partition_name_to_spec("day=a%2Fb/n=1") == federated.second.partition_name_to_spec("day=a%2Fb/n=1")

    federated.first_proxy.heal()
    assert client.get_table(db, "t") == federated.first.get_table(db, "t")


def test_a_metastore_whose_own_database_is_down_is_not_taken_at_its_word(federate):
    """It then throws NoSuchObjectException from `get_database`, and MetaException from other calls."""
    federated = federate()
    db = seed(federated.second, seed(federated.first, unique()))
    federated.client.get_all_databases()
    federated.first_proxy.throw("get_database", 1, db)
    for method, field_id in (("get_databases", 1), ("get_all_databases", 1), ("create_table", 3)):
        federated.first_proxy.throw(method, field_id, "Unable to open a connection")

    for call in (lambda c: c.create_table(make_table(db, "t")), lambda c: c.get_database(db)):
        with pytest.raises(MetaException, match="Unable to open a connection"):
            call(federated.client)
    assert federated.second.get_all_tables(db) == []


def test_the_names_last_seen_outlast_a_restart(federate):
    federated = federate()
    listed, other = seed(federated.first, unique()), seed(federated.second, unique())
    federated.client.get_all_databases()
    created = seed(federated.client, unique())
    federated.first_proxy.refuse()
    federated.restart()

    for db in (listed, created):
        with pytest.raises(MetaException, match="Source 'first' is unavailable"):
            federated.client.get_database(db)
    assert federated.client.get_database(other).name == other
    with pytest.raises(NoSuchObjectException):
        federated.client.get_database(unique())


def test_a_source_never_seen_fails_only_what_depends_on_it(federate):
    federated = federate(before_start=lambda federated: federated.second_proxy.refuse())
    client, db = federated.client, seed(federated.first, unique(), "t")
    client.create_table(make_table(db, "u"))
    assert client.get_all_tables(db) == ["t", "u"]
    assert client.get_all_functions() == federated.first.get_all_functions()
    for call in (client.get_all_databases, lambda: client.get_database(unique()), lambda: seed(client, unique())):
        with pytest.raises(MetaException, match=r"'second' is unavailable.*not known which databases"):
            call()
    assert federated.get(f"/v1/route/main?database={unique()}")[0] == 503

    federated.second_proxy.heal()
    client.create_database(make_database(unique()))


@pytest.mark.parametrize("hung", ["first", "second"])
def test_a_hung_source_holds_up_only_its_own_databases(federate, hung):
    """The client's timeout is far below the source's, so any call that waited for the hung source would fail."""
    federated = federate()
    stuck_db = seed(getattr(federated, hung), unique())
    live_db = seed(federated.second if hung == "first" else federated.first, unique(), "t")
    names = federated.client.get_all_databases()
    getattr(federated, f"{hung}_proxy").hang()
    federated.connect().send_get_database(stuck_db)

    client = federated.connect(user="ann", timeout=20)
    for number in range(20):
        assert client.get_table(live_db, "t").dbName == live_db
        client.create_table(make_table(live_db, f"t{number}"))
    assert client.get_all_databases() == names
    assert client.get_all_functions().functions is not None


def test_the_breaker_spares_a_silent_source_and_closes_when_it_answers(federate):
    federated = federate(second={"read_timeout_ms": 1000})
    client, proxy, db = federated.client, federated.second_proxy, seed(federated.second, unique(), "t")
    client.get_all_databases()
    proxy.hang()
    with pytest.raises(MetaException, match="did not answer within 1000 ms"):
        client.get_table(db, "t")
    with pytest.raises(MetaException, match="stopped answering"):
        client.get_table(db, "t")
    assert proxy.calls.count("get_table") == 1

    proxy.heal()
    client.get_all_databases()
    assert client.get_table(db, "t").tableName == "t"


@pytest.mark.parametrize("fault", ["refuse", "hang"])
def test_failover_to_the_next_uri(metastores, tmp_path, fault):
    with FaultyProxy(metastores[0].port) as usual, FaultyProxy(metastores[0].port) as standby:
        config = hive_federation(ha=f"thrift://127.0.0.1:{free_port()},{usual.uri},{standby.uri}")
        config["federations"]["main"]["sources"][0]["read_timeout_ms"] = 1500
        with Metafed(config, tmp_path) as server, hive_client(server.thrift_port) as client:
            client.get_all_databases()
            assert client.get_database("default").name == "default"
            assert not standby.calls
            getattr(usual, fault)()
            assert client.get_database("default").name == "default"
            assert "get_database" in standby.calls


def test_a_read_whose_reply_breaks_off_is_sent_again(shared):
    db = seed(shared.second, unique(), "t")
    shared.second_proxy.cut_reply("get_table", after_bytes=100)
    assert shared.client.get_table(db, "t") == shared.second.get_table(db, "t")


def test_a_long_reply_that_breaks_off_never_looks_whole(shared):
    db = seed(shared.second, unique())
    table = make_table(db, "t", partition_keys={"p": "int"})
    shared.second.create_table(table)
    shared.second.add_partitions(bulky_partitions(table))
    shared.second_proxy.cut_reply("get_partitions", after_bytes=200_000)
    with pytest.raises(TTransportException):
        shared.connect().get_partitions(db, "t", -1)
    assert len(shared.client.get_partitions(db, "t", -1)) == 20


def test_a_write_whose_reply_is_lost_is_reported_in_a_form_that_no_client_resends(shared):
    db = seed(shared.second, unique("JDOException"), "t")
    proxy = shared.second_proxy
    proxy.calls.clear()
    proxy.lose_reply("create_table")
    with pytest.raises(MetaException, match="outcome of this write is unknown") as raised:
        shared.client.create_table(make_table(db, "once"))
    assert not RESENT.search(raised.value.message)
    assert proxy.calls.count("create_table") == 1
    assert "once" in shared.second.get_all_tables(db)

    proxy.lose_reply("lock")
    with pytest.raises(TApplicationException, match="outcome of this write is unknown") as raised:
        shared.client.lock(LockRequest([LockComponent(3, 2, db, "t")], user="ann", hostname="here"))
    assert raised.value.type == TApplicationException.INVALID_PROTOCOL


def test_callers_queue_for_a_full_pool(federate):
    federated = federate(second={"max_connections": 2})
    db = seed(federated.second, unique(), *(f"t{number}" for number in range(12)))
    federated.client.get_all_databases()
    federated.second_proxy.delay(0.02)
    clients = [federated.connect(user=f"user{number % 3}") for number in range(12)]

    def own_table(number):
        return {clients[number].get_table(db, f"t{number}").tableName for _ in range(5)}

    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(own_table, range(12))) == [{f"t{number}"} for number in range(12)]


def test_a_federation_without_sources_still_starts_an_engine(tmp_path):
    config = {"federations": {"main": {"sources": []}}}
    with Metafed(config, tmp_path) as server, hive_client(server.thrift_port, user="ann") as client:
        assert client.get_all_databases() == ["default"]
        assert client.get_database("default").name == "default"
        assert client.get_all_tables("default") == []
        assert client.get_all_functions().functions == []
        assert client.get_config_value("hive.some.key", "fallback") == "fallback"
        with pytest.raises(NoSuchObjectException):
            client.get_table("default", "t")
        with pytest.raises(MetaException, match="needs a Hive source"):
            client.get_role_names()


def test_another_metafed_is_never_used_as_a_source(shared, tmp_path):
    with (
        Metafed(hive_federation(inner=shared.server.thrift_uri), tmp_path) as outer,
        hive_client(outer.thrift_port) as client,
        pytest.raises(MetaException, match=r"'inner'.*metafed"),
    ):
        client.get_database("default")
