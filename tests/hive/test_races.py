"""Overlapping requests, and one client's effect on another."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hive_metastore import ttypes
from hive_metastore.ttypes import MetaException, NoSuchObjectException

from metafed.routing.source_view import PARALLEL_LOOKUPS
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_messages import encode_call
from tests.testbed.federated import seed, unique
from tests.testbed.hive_calls import failure_in, raw_connection
from tests.testbed.hive_client import make_database, make_table


def test_a_request_that_the_source_cannot_parse_spoils_no_other_clients_write(shared):
    db = seed(shared.first, unique())
    with raw_connection(shared.server.thrift_port) as send:
        assert "tblName" in failure_in(
            send(encode_call("get_table_req", req=hive_struct("GetTableRequest")(dbName=db)))
        )
    for name in ("a", "b", "c"):
        shared.client.create_table(make_table(db, name))
    assert shared.first.get_all_tables(db) == ["a", "b", "c"]


def test_every_listing_of_locks_gives_ids_that_can_be_released(shared):
    db = seed(shared.second, unique(), "t")
    held = shared.client.lock(ttypes.LockRequest([ttypes.LockComponent(3, 2, db, "t")], user="a", hostname="b"))
    for _ in range(3):
        assert [lock.lockid for lock in shared.client.show_locks(ttypes.ShowLocksRequest(db)).locks] == [held.lockid]


def test_a_database_created_again_at_a_slow_source_is_the_one_that_is_read(federate):
    federated = federate()
    db = seed(federated.first, unique())
    seed(federated.second, db, description="shadowed")
    federated.client.drop_database(db, True, False)
    federated.first_proxy.delay(0.4)
    federated.client.create_database(make_database(db, "new"))
    assert federated.connect().get_database(db).description == "new"


def test_a_client_sees_none_of_the_databases_that_it_dropped_with_cascade(shared):
    names = [seed(shared.second, seed(shared.first, unique())) for _ in range(2)]
    client = shared.connect()
    for db in names:
        client.drop_database(db, True, True)
    for db in names:
        with pytest.raises(NoSuchObjectException):
            client.get_database(db)


def test_an_unknown_outcome_holds_back_only_its_own_table(shared):
    db = seed(shared.first, unique())
    client, stand_in = shared.connect(), {"col": "array<string>"}
    shared.first_proxy.lose_reply("create_table")
    with pytest.raises(MetaException, match="unknown"):
        client.create_table(make_table(db, "lost", stand_in))
    client.create_table(make_table(db, "other", stand_in))
    assert shared.first.get_all_tables(db) == ["lost", "other"]


def test_a_storm_of_unknown_names_opens_few_connections(federate):
    federated = federate()
    federated.client.get_all_databases()
    federated.first_proxy.delay(0.05)
    before = federated.first_proxy.connections
    with ThreadPoolExecutor(40) as threads:
        answers = list(
            threads.map(lambda client: client.get_all_tables(unique()), [federated.connect() for _ in range(40)])
        )
    assert answers == [[]] * 40
    assert federated.first_proxy.connections - before <= PARALLEL_LOOKUPS + 2
