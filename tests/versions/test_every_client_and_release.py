"""One federation over real Hive 2.3, 3.1 and 4.0 metastores, read and written by four real clients."""

import base64
import json

import pyarrow.parquet
import pytest
from hive_metastore.ttypes import GetTableRequest
from pyiceberg.catalog import load_catalog
from thrift.Thrift import TApplicationException

from tests.testbed.federated import seed, unique
from tests.testbed.glue import Glue
from tests.testbed.hive4 import run_life_cycle
from tests.testbed.hive_client import hive_client
from tests.testbed.iceberg_rest import IcebergRestServer
from tests.testbed.server import Metafed, hive_federation
from tests.testbed.spark import Spark
from tests.testbed.trino import Trino

pytestmark = [pytest.mark.interop, pytest.mark.timeout(1200)]

PREFIXES = {"2.3": "", "3.1": "three_", "4.0": "four_"}  # a new database goes to the source whose prefix it has
every_release = pytest.mark.parametrize("release", PREFIXES)
ROWS = pyarrow.table({"id": [1, 2]})


@pytest.fixture(scope="module")
def others(tmp_path_factory):
    with Glue() as glue, IcebergRestServer(tmp_path_factory.mktemp("rest")) as rest:
        yield glue, rest


@pytest.fixture(scope="module")
def server(releases, tmp_path_factory):
    config = hive_federation(two=releases["2.3"].uri, three=releases["3.1"].uri, four=releases["4.0"].uri)
    for source, prefix in zip(config["federations"]["main"]["sources"], PREFIXES.values(), strict=True):
        source["prefix"] = prefix
    with Metafed(config, tmp_path_factory.mktemp("metafed")) as server:
        yield server


@pytest.fixture(scope="module")
def mixed(others, tmp_path_factory):
    """A second metafed, with no Hive source."""
    glue, rest = others
    files = tmp_path_factory.mktemp("files")
    for day, ids in (("2024-01-01", [1, 2]), ("2024-01-02", [3])):
        (files / "events" / f"day={day}").mkdir(parents=True)
        pyarrow.parquet.write_table(pyarrow.table({"id": ids}), files / "events" / f"day={day}" / "a.parquet")
    storage = {"roots": [f"file://{rest.warehouse}"]}
    sources = [
        glue.source("aws", 1, prefix="aws_"),
        {"name": "rest", "rank": 2, "kind": "iceberg", "uri": rest.uri, "prefix": "rest_", "storage": storage},
        {"name": "files", "rank": 3, "kind": "lake", "lake": "landing"},
    ]
    sources[1]["credential"] = "env:METAFED_SECRET_REST"
    lake = {"zones": {"raw": {"type": "raw", "assets": {"drop": {"uri": f"file://{files}/"}}}}}
    config = {"federations": {"main": {"sources": sources}}, "lakes": {"landing": lake}}
    with Metafed(config, tmp_path_factory.mktemp("metafed"), env={"METAFED_SECRET_REST": "any"}) as server:
        server.files = files
        yield server


@pytest.fixture(scope="module")
def spark(server, tmp_path_factory):
    with Spark(server.thrift_uri, tmp_path_factory.mktemp("spark")) as spark:
        yield spark


@pytest.fixture(scope="module")
def trino(server, mixed, tmp_path_factory):
    def over_thrift(connector, uri):
        return {"connector.name": connector, "hive.metastore.uri": uri, "hive.metastore-timeout": "2m"}

    rest = {"iceberg.catalog.type": "rest", "iceberg.rest-catalog.uri": f"{mixed.url}/iceberg"}
    catalogs = {
        "hive": over_thrift("hive", server.thrift_uri)
        | {"hive.security": "allow-all", "hive.non-managed-table-writes-enabled": "true"},
        "iceberg": over_thrift("iceberg", server.thrift_uri),
        "mixed_hive": over_thrift("hive", mixed.thrift_uri),
        "mixed_iceberg": over_thrift("iceberg", mixed.thrift_uri),
        "mixed_rest": {"connector.name": "iceberg", **rest},
    }
    with Trino(tmp_path_factory.mktemp("trino"), catalogs) as trino:
        yield trino


@pytest.fixture
def place(releases, release):
    """A new database's name in the federation and in its source, and a client of that source."""
    local_name = unique()
    with hive_client(releases[release].port) as direct:
        yield PREFIXES[release] + local_name, local_name, direct


def test_get_table_reaches_the_release_that_removed_it(releases, server):
    with hive_client(releases["4.0"].port) as direct, hive_client(server.thrift_port) as client:
        db = seed(direct, unique(), "t")
        with pytest.raises(TApplicationException, match="Invalid method name"):
            direct.get_table(db, "t")
        for _ in range(3):  # learnt, and then remembered
            assert client.get_table(f"four_{db}", "t").sd == direct.get_table_req(GetTableRequest(db, "t")).table.sd
            assert [table.dbName for table in client.get_table_objects_by_name(f"four_{db}", ["t"])] == [f"four_{db}"]


def test_hive_4s_client_gets_from_every_release_what_it_gets_from_its_own(releases, server, tmp_path):
    [expected] = run_life_cycle(releases["4.0"].uri, [unique()], tmp_path / "direct").values()
    assert {step: answer for step, answer in expected.items() if "Exception" in answer} == {
        "create it again": "AlreadyExistsException",
        "missing table": "NoSuchObjectException",
        "alter as expected": "MetaException",  # its SQL for that does not run on Derby
        "alter when overtaken": "MetaException",
        "missing partition": "NoSuchObjectException",
        "dropped": "NoSuchObjectException",
    }
    names = [prefix + unique() for prefix in PREFIXES.values()]
    two, three, four = run_life_cycle(server.thrift_uri, names, tmp_path / "federated").values()
    assert four == expected
    expected |= {"alter as expected": "done", "parameter": "two"}
    assert three == expected
    assert two == expected | {"truncate": "TApplicationException"}  # in Hive 2 the client deletes the files


@every_release
def test_pyiceberg(server, place):
    db, local_name, direct = place
    catalog = load_catalog("hive", type="hive", uri=server.thrift_uri)
    catalog.create_namespace(db)
    table = catalog.create_table((db, "t"), ROWS.schema)
    table.append(ROWS)
    table.append(ROWS)
    assert catalog.load_table((db, "t")).scan().to_arrow().num_rows == 4
    assert catalog.list_tables(db) == [(db, "t")]
    stored = direct.get_table_req(GetTableRequest(local_name, "t")).table
    assert stored.parameters["metadata_location"] == table.metadata_location
    catalog.drop_table((db, "t"))
    catalog.drop_namespace(db)


@every_release
def test_spark(spark, place):
    db, local_name, direct = place
    spark.sql(f"CREATE DATABASE {db}")
    spark.sql(f"CREATE TABLE {db}.t (id INT, day STRING) USING parquet PARTITIONED BY (day)")
    spark.sql(f"INSERT INTO {db}.t VALUES (1, 'a'), (2, 'b')")
    spark.sql(f"ALTER TABLE {db}.t ADD COLUMNS (note STRING)")
    spark.sql(f"CREATE VIEW {db}.v AS SELECT id FROM {db}.t WHERE day = 'b'")
    assert spark.sql(f"SELECT * FROM {db}.v") == [(2,)]
    assert spark.sql(f"SHOW VIEWS IN {db}") == [(db, "v", False)]
    assert direct.get_partition_names(local_name, "t", -1) == ["day=a", "day=b"]
    spark.sql(f"DROP DATABASE {db} CASCADE")
    assert local_name not in direct.get_all_databases()


@every_release
def test_trino(trino, place):
    db, local_name, direct = place
    trino.sql(f"CREATE SCHEMA {db}")
    trino.sql(f"CREATE TABLE {db}.t (id int, day varchar) WITH (partitioned_by = ARRAY['day'], format = 'PARQUET')")
    trino.sql(f"INSERT INTO {db}.t VALUES (1, 'a'), (2, 'b')")
    trino.sql(f"CREATE VIEW v AS SELECT t.id FROM t JOIN hive.{db}.t u ON t.id = u.id WHERE t.day = 'b'", schema=db)
    assert trino.sql(f"SELECT * FROM {db}.v") == [(2,)]
    assert direct.get_partition_names(local_name, "t", -1) == ["day=a", "day=b"]
    trino.sql(f"CREATE TABLE iceberg.{db}.i AS SELECT 1 id")
    trino.sql(f"INSERT INTO iceberg.{db}.i VALUES 2")
    assert trino.sql(f"SELECT sum(id) FROM iceberg.{db}.i") == [(3,)]
    assert trino.sql(f"SHOW TABLES FROM {db}") == [("i",), ("t",), ("v",)]
    for statement in (f"VIEW {db}.v", f"TABLE {db}.t", f"TABLE iceberg.{db}.i", f"SCHEMA {db}"):
        trino.sql(f"DROP {statement}")
    assert local_name not in direct.get_all_databases()


def test_trino_reads_glue(trino, mixed, others):
    glue, db = others[0].client, unique()
    storage = {
        "Columns": [{"Name": "id", "Type": "bigint"}],
        "InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
        "OutputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
        "SerdeInfo": {"SerializationLibrary": "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"},
        "Location": f"file://{mixed.files}/events",
    }
    keys = [{"Name": "day", "Type": "string"}]
    glue.create_database(DatabaseInput={"Name": db})
    table = {"Name": "events", "TableType": "EXTERNAL_TABLE", "StorageDescriptor": storage, "PartitionKeys": keys}
    glue.create_table(DatabaseName=db, TableInput=table)
    for day in ("2024-01-01", "2024-01-02"):
        own = storage | {"Location": f"{storage['Location']}/day={day}"}
        glue.create_partition(
            DatabaseName=db, TableName="events", PartitionInput={"Values": [day], "StorageDescriptor": own}
        )
    assert trino.sql(f"SHOW TABLES FROM mixed_hive.aws_{db}") == [("events",)]
    assert trino.sql(f"SELECT sum(id) FROM mixed_hive.aws_{db}.events") == [(6,)]
    assert trino.sql(f"SELECT id FROM mixed_hive.aws_{db}.events WHERE day > '2024-01-01'") == [(3,)]

    sql = f"SELECT count(*) n FROM {db}.events"
    definition = {
        "originalSql": sql,
        "catalog": "mixed_hive",
        "schema": db,
        "columns": [{"name": "n", "type": "bigint"}],
    }
    text = base64.b64encode(json.dumps(definition | {"runAsInvoker": True}).encode()).decode()
    view = {
        "Name": "counted",
        "TableType": "VIRTUAL_VIEW",
        "ViewOriginalText": f"/* Presto View: {text} */",
        "ViewExpandedText": "/* Presto View */",
        "Parameters": {"presto_view": "true", "comment": "Presto View"},
        "StorageDescriptor": {"Columns": [{"Name": "n", "Type": "bigint"}]},
    }
    glue.create_table(DatabaseName=db, TableInput=view)
    assert trino.sql(f"SELECT n FROM mixed_hive.aws_{db}.counted") == [(3,)]


def test_trino_reads_a_lake(trino):
    assert trino.sql("SHOW TABLES FROM mixed_hive.raw") == [("events",)]  # scanned while Trino started
    assert trino.sql("SELECT sum(id) FROM mixed_hive.raw.events") == [(6,)]
    assert trino.sql("SELECT id FROM mixed_hive.raw.events WHERE day > DATE '2024-01-01'") == [(3,)]


@pytest.mark.parametrize("catalog", ["mixed_rest", "mixed_iceberg"])
def test_trino_reads_an_iceberg_rest_catalog(trino, others, catalog):
    direct, db = load_catalog("rest", type="rest", uri=others[1].uri), unique()
    direct.create_namespace(db)
    direct.create_table((db, "t"), ROWS.schema).append(ROWS)
    assert trino.sql(f"SHOW TABLES FROM {catalog}.rest_{db}") == [("t",)]
    assert trino.sql(f"SELECT sum(id) FROM {catalog}.rest_{db}.t") == [(3,)]
