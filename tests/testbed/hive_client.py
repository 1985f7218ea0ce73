"""A plain Thrift client for a metastore or for metafed, and builders for the objects that its calls take."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence

from hive_metastore import ThriftHiveMetastore
from hive_metastore.ttypes import Database, FieldSchema, Partition, SerDeInfo, StorageDescriptor, Table
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport, TFramedTransport

from tests.testbed.process import LOOPBACK

# Names and Hive types, as a mapping or as pairs.
Columns = Mapping[str, str] | Sequence[tuple[str, str]]


@contextlib.contextmanager
def hive_client(
    port: int, user: str | None = None, framed: bool = False, timeout: float = 60
) -> Iterator[ThriftHiveMetastore.Client]:
    """One connection. With `user` it begins with `set_ugi`, as Spark's do."""
    connection = TSocket(LOOPBACK, port)
    connection.setTimeout(timeout * 1000)
    transport = TFramedTransport(connection) if framed else TBufferedTransport(connection, rbuf_size=1 << 16)
    transport.open()
    try:
        client = ThriftHiveMetastore.Client(TBinaryProtocolAccelerated(transport, fallback=False))
        if user is not None:
            client.set_ugi(user, [])
        yield client
    finally:
        transport.close()


def make_database(name: str, description: str | None = None) -> Database:
    return Database(name=name, description=description, parameters={})


def make_table(
    database: str,
    name: str,
    columns: Columns = (("id", "int"), ("name", "string")),
    partition_keys: Columns = (),
    parameters: Mapping[str, str] | None = None,
) -> Table:
    """A managed text table. The metastore chooses its location."""
    storage = StorageDescriptor(
        cols=_fields(columns),
        inputFormat="org.apache.hadoop.mapred.TextInputFormat",
        outputFormat="org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
        numBuckets=-1,
        serdeInfo=SerDeInfo(serializationLib="org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", parameters={}),
        bucketCols=[],
        sortCols=[],
        parameters={},
    )
    return Table(
        dbName=database,
        tableName=name,
        owner="tester",
        sd=storage,
        partitionKeys=_fields(partition_keys),
        parameters=dict(parameters or {}),
        tableType="MANAGED_TABLE",
    )


def make_partition(table: Table, values: Sequence[str]) -> Partition:
    storage = copy.copy(table.sd)
    storage.location = None
    return Partition(dbName=table.dbName, tableName=table.tableName, values=list(values), sd=storage, parameters={})


def _fields(columns: Columns) -> list[FieldSchema]:
    return [FieldSchema(name=name, type=hive_type) for name, hive_type in dict(columns).items()]
