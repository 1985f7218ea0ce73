"""Locks, transactions and Iceberg commits."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from hive_metastore import ttypes
from hive_metastore.ttypes import LockState, LockType, MetaException, NoSuchLockException
from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.exceptions import CommitFailedException
from thrift.Thrift import TApplicationException

from tests.testbed.federated import seed, unique
from tests.testbed.hive_client import make_table


def lock(client, *parts, txn=None):
    components = [ttypes.LockComponent(kind, ttypes.LockLevel.TABLE, db, "t", operationType=5) for db, kind in parts]
    return client.lock(ttypes.LockRequest(components, txn, "tester", "localhost"))


def locks_on(client, db):
    return client.show_locks(ttypes.ShowLocksRequest(dbname=db)).locks


def test_a_lock_excludes_the_owners_direct_clients_and_survives_a_change_of_ranks(federate):
    federated = federate()
    db = seed(federated.second, unique(), "t")
    held = lock(federated.client, (db, LockType.EXCLUSIVE))
    waiting = lock(federated.second, (db, LockType.EXCLUSIVE))
    assert (held.state, waiting.state) == (LockState.ACQUIRED, LockState.WAITING)
    assert held.lockid in [shown.lockid for shown in locks_on(federated.client, db)]

    first, second = federated.server.config["federations"]["main"]["sources"]
    first["rank"], second["rank"] = 2, 1
    federated.restart()
    federated.client.heartbeat(ttypes.HeartbeatRequest(held.lockid))
    assert federated.client.check_lock(ttypes.CheckLockRequest(held.lockid)).lockid == held.lockid
    federated.client.unlock(ttypes.UnlockRequest(held.lockid))
    assert federated.second.check_lock(ttypes.CheckLockRequest(waiting.lockid)).state == LockState.ACQUIRED


def test_a_lock_id_that_metafed_did_not_issue_releases_nothing(shared):
    db = seed(shared.first, unique(), "t")
    direct = lock(shared.first, (db, LockType.EXCLUSIVE))
    with pytest.raises(NoSuchLockException):
        shared.client.unlock(ttypes.UnlockRequest(direct.lockid))
    assert len(locks_on(shared.first, db)) == 1


def test_a_read_only_source_gets_read_locks_from_metafed_and_no_others(federate):
    federated = federate(second={"read_only": True})
    client, db = federated.client, seed(federated.second, unique(), "t")
    granted = lock(client, (db, LockType.SHARED_READ))
    assert granted.state == client.check_lock(ttypes.CheckLockRequest(granted.lockid)).state == LockState.ACQUIRED
    client.heartbeat(ttypes.HeartbeatRequest(granted.lockid))
    client.unlock(ttypes.UnlockRequest(granted.lockid))
    with pytest.raises(TApplicationException, match="read-only"):
        lock(client, (db, LockType.EXCLUSIVE))
    assert not {"lock", "check_lock", "heartbeat", "unlock"} & {*federated.second_proxy.calls}


def test_a_lock_that_reads_one_source_and_writes_another_is_taken_where_it_writes(shared):
    read, written = seed(shared.first, unique(), "t"), seed(shared.second, unique(), "t")
    parts = [("_dummy_database", LockType.SHARED_READ), (read, LockType.SHARED_READ), (written, LockType.EXCLUSIVE)]
    assert lock(shared.client, *parts).state == LockState.ACQUIRED
    assert (len(locks_on(shared.first, read)), len(locks_on(shared.second, written))) == (0, 1)
    with pytest.raises(TApplicationException, match="cannot span sources"):
        lock(shared.client, (read, LockType.EXCLUSIVE), (written, LockType.EXCLUSIVE))


def test_transactions_live_at_the_primary(shared):
    home, away = seed(shared.first, unique(), "t"), seed(shared.second, unique(), "t")
    [txn] = shared.client.open_txns(ttypes.OpenTxnRequest(1, "tester", "localhost")).txn_ids
    assert txn in [info.id for info in shared.first.get_open_txns_info().open_txns]

    elsewhere = lock(shared.client, (away, LockType.SHARED_READ), txn=txn)
    shared.client.heartbeat(ttypes.HeartbeatRequest(elsewhere.lockid, txn))
    lock(shared.client, (home, LockType.SHARED_READ), txn=txn)
    assert len(locks_on(shared.first, home)) == 1
    with pytest.raises(TApplicationException, match="transactions live in source 'first'"):
        lock(shared.client, (away, LockType.EXCLUSIVE), txn=txn)
    shared.client.commit_txn(ttypes.CommitTxnRequest(txn))
    assert not locks_on(shared.first, home)


def test_transactional_tables_are_refused_away_from_the_primary(shared):
    def transactional(db, name):
        table = make_table(db, name, parameters={"transactional": "true"})
        table.sd.inputFormat = "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat"
        table.sd.outputFormat = "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat"
        table.sd.numBuckets, table.sd.bucketCols = 2, ["id"]
        return table

    client, db = shared.client, seed(shared.second, unique(), "transactional_in_name_only")
    plain = make_table(db, "acid", parameters={"TRANSACTIONAL": "TRUE"})
    plain.sd = transactional(db, "acid").sd
    shared.second.create_table(plain)
    assert client.get_table(db, "transactional_in_name_only")
    for call in (
        lambda: client.get_table(db, "acid"),
        lambda: client.get_table_req(ttypes.GetTableRequest(db, "acid")),
        lambda: client.get_table_objects_by_name_req(ttypes.GetTablesRequest(db, ["acid"])),
        lambda: client.create_table(transactional(db, "new")),
    ):
        with pytest.raises(MetaException, match="transactions live in source 'first'"):
            call()


def iceberg(uri, tmp_path):
    waits = {"lock-check-min-wait-time": "0.02", "lock-check-max-wait-time": "0.1", "lock-check-retries": "300"}
    return HiveCatalog("hive", uri=uri, warehouse=f"file://{tmp_path}", **{"hive.hive2-compatible": "true"}, **waits)


def test_iceberg_commits_beside_a_direct_client_lose_nothing(shared, tmp_path):
    db = seed(shared.second, unique())
    uris = {"through": shared.server.thrift_uri, "direct": shared.metastores[1].uri}
    iceberg(uris["through"], tmp_path).create_table(f"{db}.events", pa.schema({"id": pa.string()}))

    def append_all(writer):
        catalog = iceberg(uris[writer], tmp_path)
        for number in range(8):
            while True:
                try:
                    catalog.load_table(f"{db}.events").append(pa.table({"id": [f"{writer}{number}"]}))
                    break
                except CommitFailedException:
                    pass

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(append_all, uris))
    rows = iceberg(uris["through"], tmp_path).load_table(f"{db}.events").scan().to_arrow()["id"].to_pylist()
    assert sorted(rows) == sorted(f"{writer}{number}" for writer in uris for number in range(8))
    assert not locks_on(shared.second, db)


def test_an_iceberg_commit_never_lands_on_another_sources_table(shared):
    db = seed(shared.second, unique())
    shared.second.create_table(make_table(db, "t", parameters={"table_type": "ICEBERG", "metadata_location": "b/1"}))
    commit = shared.client.get_table(db, "t")
    commit.parameters |= {"previous_metadata_location": "b/1", "metadata_location": "b/2"}
    seed(shared.first, db)
    shared.first.create_table(make_table(db, "t", parameters={"table_type": "ICEBERG", "metadata_location": "a/7"}))

    with pytest.raises(MetaException, match="The table has been modified"):
        shared.client.alter_table(db, "t", commit)
    assert shared.first.get_table(db, "t").parameters["metadata_location"] == "a/7"
