"""Real Spark, with no AWS plug-in, on Glue tables through the Thrift port."""

import json

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from tests.testbed import maven
from tests.testbed.federated import unique
from tests.testbed.glue_objects import add_table, descriptor
from tests.testbed.require import require
from tests.testbed.spark import Spark, SparkError

ROWS = {"2021-06-07": [(1, "tea; green"), (2, "jam")], "2021-06-08": [(3, "oil")]}
SCHEMA = pa.schema([("id", pa.int32()), ("name", pa.string())])


def as_arrow(rows):
    return pa.Table.from_arrays(list(zip(*rows, strict=True)), schema=SCHEMA)


def as_lines(line):
    return lambda rows, path: path.write_text("".join(f"{line(*row)}\n" for row in rows))


WRITERS = {
    "csv": as_lines("{}|{}".format),
    "quoted_csv": as_lines("{};'{}'".format),
    "json": as_lines(lambda number, name: json.dumps({"id": number, "name": name})),
    "parquet": lambda rows, path: pyarrow.parquet.write_table(as_arrow(rows), path),
    "orc": lambda rows, path: pyarrow.orc.write_table(as_arrow(rows), path),
}


@pytest.fixture(scope="module")
def spark(server, tmp_path_factory):
    with Spark(server.thrift_uri, tmp_path_factory.mktemp("spark")) as session:
        yield session


def check_reads(glue, spark, db, folder, form):
    for day, rows in ROWS.items():
        (folder / day).mkdir()
        WRITERS[form](rows, folder / day / "data")
    add_table(glue, db, "t", {"d": "date"}, list(zip(ROWS)), descriptor(f"file://{folder}", form))
    check_pruned_and_whole(glue, spark, f"ro_{db}.t")


def check_pruned_and_whole(glue, spark, table):
    query = f"SELECT int(id), name FROM {table}"  # OpenCSVSerde gives only text
    glue.layer.reset()
    assert sorted(spark.sql(f"{query} WHERE d = '2021-06-07'")) == ROWS["2021-06-07"]
    assert {request.get("Expression") for request in glue.layer.requests("GetPartitions")} == {"d = '2021-06-07'"}
    assert sorted(spark.sql(query)) == [row for rows in ROWS.values() for row in rows]


@pytest.mark.parametrize("form", ["csv", "quoted_csv", "parquet", "orc"])
def test_reads_with_partition_pruning(glue, spark, db, tmp_path, form):
    check_reads(glue, spark, db, tmp_path, form)


@pytest.mark.interop
def test_reads_json_with_hives_serde(glue, server, db, tmp_path, tmp_path_factory):
    require(maven.has_maven(), "Spark ships without Hive's JSON SerDe, which Maven fetches")
    jars = maven.resolve("org.apache.hive.hcatalog:hive-hcatalog-core:2.3.10", excluding=["*:*"])
    with Spark(server.thrift_uri, tmp_path_factory.mktemp("spark"), jars=jars) as spark:
        check_reads(glue, spark, db, tmp_path, "json")


def test_writes_and_reads_json_in_sparks_own_format(glue, spark, db):
    spark.sql(f"CREATE TABLE {db}.t (id INT, name STRING, d DATE) USING json PARTITIONED BY (d)")
    values = ", ".join(f"({number}, '{name}', DATE '{day}')" for day, rows in ROWS.items() for number, name in rows)
    spark.sql(f"INSERT INTO {db}.t VALUES {values}")
    check_pruned_and_whole(glue, spark, f"ro_{db}.t")


def test_life_cycle_of_a_partitioned_table(glue, spark, tmp_path):
    db = unique("glue")
    spark.sql(f"CREATE DATABASE {db} LOCATION 'file://{tmp_path}'")
    spark.sql(f"CREATE TABLE {db}.orders (id INT) PARTITIONED BY (day STRING) STORED AS PARQUET")
    spark.sql(f"INSERT INTO {db}.orders VALUES (1, 'mon'), (2, 'tue'), (3, 'wed')")
    spark.sql(f"ALTER TABLE {db}.orders ADD COLUMNS (note STRING)")
    spark.sql(f"ALTER TABLE {db}.orders PARTITION (day='mon') RENAME TO PARTITION (day='sun')")
    spark.sql(f"ALTER TABLE {db}.orders DROP PARTITION (day='wed')")
    spark.sql(f"CREATE VIEW {db}.late AS SELECT id FROM {db}.orders WHERE day = 'tue'")

    assert spark.sql(f"SELECT id, note, day FROM {db}.orders ORDER BY id") == [(1, None, "sun"), (2, None, "tue")]
    assert spark.sql(f"SELECT * FROM {db}.late") == [(2,)]
    partitions = glue.client.get_partitions(DatabaseName=db, TableName="orders")["Partitions"]
    assert sorted(partition["Values"] for partition in partitions) == [["sun"], ["tue"]]
    with pytest.raises(SparkError, match="Source 'guarded' is read-only"):
        spark.sql(f"DROP TABLE ro_{db}.orders")

    spark.sql(f"DROP DATABASE {db} CASCADE")
    with pytest.raises(glue.client.exceptions.EntityNotFoundException):
        glue.client.get_database(Name=db)


def test_managed_tables_are_written_and_renamed_and_their_files_outlive_them(spark, db):
    spark.sql(f"CREATE TABLE {db}.draft USING parquet AS SELECT 1 AS id")
    spark.sql(f"ALTER TABLE {db}.draft RENAME TO {db}.final")
    assert spark.sql(f"SELECT * FROM {db}.final") == [(1,)]
    spark.sql(f"CREATE TABLE {db}.scratch STORED AS ORC AS SELECT 2 AS id")
    assert spark.sql(f"SELECT * FROM {db}.scratch") == [(2,)]
    spark.sql(f"DROP TABLE {db}.scratch")
    with pytest.raises(SparkError, match="LOCATION_ALREADY_EXISTS"):
        spark.sql(f"CREATE TABLE {db}.scratch (id INT) STORED AS ORC")
