"""The gRPC port of `metafed serve`, over two real metastores."""

import time

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_grpc import SERVICE
from metafed.wire.protobuf.descriptors import message_class
from metafed_router.grpc_hive import uncarried
from metafed_router.grpc_hive.server import MAX_REQUEST_BYTES
from tests.grpc_hive.support import failure_of, storage, table
from tests.testbed.federated import bulky_partitions, seed, unique
from tests.testbed.hive_client import make_table

DAY = [{"name": "day", "type": "string"}]


def test_a_life_cycle_in_the_second_source(shared, client):
    database = seed(shared.second, unique())
    names = {"db_name": database, "tbl_name": "t"}
    client.CreateTableReq(table=table(database, "t", partition_keys=DAY), metadata=[("x-actor-username", "ada")])
    assert shared.second.get_table(database, "t").owner == "ada"
    parts = [{"db_name": database, "table_name": "t", "values": [day], "sd": storage()} for day in "abc"]
    assert len(client.AddPartitionsReq(**names, parts=parts, need_result=True).partitions) == 3
    assert len(client.GetPartitionsReq(**names).partitions) == 3
    assert len(client.GetPartitionsReq(**names, max_parts=2).partitions) == 2

    changed = client.GetPartitionReq(**names, part_vals=["a"]).partition
    changed.parameters["checked"] = "yes"
    client.AlterPartitionsReq(db_name=database, table_name="t", partitions=[changed])
    assert shared.second.get_partition(database, "t", ["a"]).parameters["checked"] == "yes"
    client.DropPartitionsReq(**names, parts={"names": {"string_lists": ["day=b"]}}, delete_data=True)
    assert client.GetPartitionNamesPSReq(**names, part_values=[""]).names == ["day=a", "day=c"]
    client.DropTable(dbname=database, name="t", delete_data=True)
    client.DropDatabaseReq(name=database)
    assert database not in shared.second.get_all_databases()
    assert '"endpoint":"grpc","action":"create_table_req"' in eventually(shared.server.log, "drop_database_req")


def eventually(read, wanted):
    give_up_at = time.monotonic() + 30
    while wanted not in (value := read()):
        assert time.monotonic() < give_up_at
        time.sleep(0.05)
    return value


def test_an_alter_keeps_the_owner(shared, client):
    database = seed(shared.second, unique(), "t")
    changed = client.GetTableReq(db_name=database, tbl_name="t").table
    changed.table_name = "renamed"
    client.AlterTableReq(db_name=database, table_name="t", table=changed, metadata=[("x-actor-username", "ada")])
    assert shared.second.get_table(database, "renamed").owner == "tester"


async def test_an_alter_keeps_a_partitions_deserializer():
    """Hive 2.3 has no such field, so the metastore here is a function."""

    def partition(value, **serde):
        serde_info = hive_struct("SerDeInfo")(serializationLib="lib", **serde)
        return hive_struct("Partition")(values=[value], sd=hive_struct("StorageDescriptor")(serdeInfo=serde_info))

    async def ask(method, **arguments):
        if method == "get_table_req":
            keyed = hive_struct("Table")(partitionKeys=[hive_struct("FieldSchema")(name="day")])
            return hive_struct("GetTableResult")(table=keyed)
        assert arguments["names"] == ["day=a%2Fb"]
        return [partition("a/b", deserializerClass="Kept")]

    request = hive_struct("RenamePartitionRequest")(dbName="d", tableName="t", partVals=["a/b"], newPart=partition("c"))
    await uncarried.complete("rename_partition_req", request, None, ask)
    assert request.newPart.sd.serdeInfo.deserializerClass == "Kept"


def test_a_long_reply(shared, client):
    database = seed(shared.first, unique())
    shared.first.create_table(keyed := make_table(database, "t", partition_keys={"day": "string"}))
    shared.first.add_partitions(bulky_partitions(keyed))
    listed = client.GetPartitionsReq(db_name=database, tbl_name="t").partitions
    assert sorted(int(partition.values[0]) for partition in listed) == list(range(20))
    assert {partition.parameters["key4"] for partition in listed} == {"v" * 3900}


def test_hives_exceptions_become_statuses(shared, client):
    database = seed(shared.first, unique(), "t")
    missing = failure_of(client.GetTableReq, db_name=database, tbl_name="none")
    assert missing[:2] == ("NOT_FOUND", "NoSuchObjectException")
    assert failure_of(client.CreateDatabase, name=database)[:2] == ("ALREADY_EXISTS", "AlreadyExistsException")
    assert failure_of(client.DropDatabaseReq, name=database)[:2] == ("FAILED_PRECONDITION", "InvalidOperationException")
    bad_name = failure_of(client.CreateTableReq, table=table(database, "not a name"))
    assert bad_name[:2] == ("INVALID_ARGUMENT", "InvalidObjectException")
    assert failure_of(client.GetDatabaseReq, name="x" * 20_000)[0] == "NOT_FOUND"


def test_bad_calls_are_refused(client):
    assert failure_of(client.raw("GetTableReq"), b"\xff\xff")[0] == "INVALID_ARGUMENT"
    assert failure_of(client.raw("GetTableReq"), bytes(MAX_REQUEST_BYTES + 1))[0] == "RESOURCE_EXHAUSTED"
    assert failure_of(client.raw("Invented"), b"")[0] == "UNIMPLEMENTED"
    assert failure_of(client.SetMetaConf, key="a", value="b")[0] == "UNIMPLEMENTED"


def test_metadata_chooses_the_federation(client):
    assert "default" in client.GetAllDatabases(metadata=[("x-metafed-federation", "main")]).string_lists
    code, _, details = failure_of(client.GetAllDatabases, metadata=[("x-metafed-federation", "other")])
    assert (code, details) == ("INVALID_ARGUMENT", "There is no federation 'other'")


def test_an_outage_may_be_retried_and_a_lost_write_may_not(shared, client):
    database = seed(shared.first, unique(), "t")
    shared.first_proxy.calls.clear()
    shared.first_proxy.lose_reply("drop_table")
    assert failure_of(client.DropTable, dbname=database, name="t")[0] == "DATA_LOSS"
    assert shared.first_proxy.calls.count("drop_table") == 1
    shared.first_proxy.refuse()
    code, _, details = failure_of(client.GetAllTables, db_name=database)
    assert code == "UNAVAILABLE"
    assert "'first'" in details


def test_a_cancelled_write_is_sent_once_and_a_deadline_ends_a_read(shared, client):
    database = seed(shared.first, unique(), "t")
    client.GetAllTables(db_name=database)
    shared.first_proxy.calls.clear()
    shared.first_proxy.delay(0.2)
    request = message_class("DropTableRequest")(dbname=database, name="t").SerializeToString()
    pending = client.raw("DropTable").future(request)
    eventually(lambda: shared.first_proxy.calls, "drop_table")
    pending.cancel()
    assert failure_of(client.GetAllTables, db_name=database, timeout=0.05)[0] == "DEADLINE_EXCEEDED"
    eventually(shared.server.log, f'"action":"drop_table","federation":"main","database":"{database}"')
    assert shared.first_proxy.calls.count("drop_table") == 1
    assert shared.first.get_all_tables(database) == []


def test_health_and_reflection(client):
    health = health_pb2_grpc.HealthStub(client.channel)
    serving = health_pb2.HealthCheckResponse(status="SERVING")
    assert health.Check(health_pb2.HealthCheckRequest(service=SERVICE)) == serving
    assert next(health.Watch(health_pb2.HealthCheckRequest())) == serving
    with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
        health.Check(health_pb2.HealthCheckRequest(service="other"))
    reflected = ProtoReflectionDescriptorDatabase(client.channel)
    service = DescriptorPool(reflected).FindServiceByName(SERVICE)
    assert SERVICE in reflected.get_services()
    assert len(service.methods) == 235
