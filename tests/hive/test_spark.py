"""Real Spark through one metafed port over two real metastores."""

import pytest
from hive_metastore.ttypes import NoSuchObjectException

from tests.testbed.federated import Federated, seed, unique
from tests.testbed.spark import Spark, SparkError


@pytest.fixture(scope="module")
def federated(metastores, tmp_path_factory):
    with Federated(metastores, tmp_path_factory.mktemp("metafed"), second={"rename": {"spark_old": "spark_new"}}) as f:
        yield f


@pytest.fixture(scope="module")
def spark(federated, tmp_path_factory):
    with Spark(federated.server.thrift_uri, tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.mark.parametrize("place", ["first", "second", "renamed"])
def test_life_cycle_of_a_partitioned_table(federated, spark, place):
    direct = federated.first if place == "first" else federated.second
    local = seed(direct, "spark_old" if place == "renamed" else unique())
    db = "spark_new" if place == "renamed" else local

    spark.sql(f"CREATE TABLE {db}.orders (id INT) PARTITIONED BY (day STRING) STORED AS PARQUET")
    spark.sql(f"INSERT INTO {db}.orders VALUES (1, 'mon'), (2, 'tue'), (3, 'wed')")
    spark.sql(f"ALTER TABLE {db}.orders ADD COLUMNS (note STRING)")
    spark.sql(f"ALTER TABLE {db}.orders PARTITION (day='mon') RENAME TO PARTITION (day='sun')")
    spark.sql(f"ALTER TABLE {db}.orders DROP PARTITION (day='wed')")
    spark.sql(f"ALTER TABLE {db}.orders RENAME TO {db}.sales")
    spark.sql(f"ANALYZE TABLE {db}.sales COMPUTE STATISTICS")

    assert spark.sql(f"SELECT id, note, day FROM {db}.sales ORDER BY id") == [(1, None, "sun"), (2, None, "tue")]
    assert spark.sql(f"SELECT id FROM {db}.sales WHERE day = 'tue'") == [(2,)]
    assert spark.sql(f"SHOW TABLES IN {db}") == [(db, "sales", False)]
    assert direct.get_partition_names(local, "sales", -1) == ["day=sun", "day=tue"]

    spark.sql(f"DROP TABLE {db}.sales")
    assert direct.get_all_tables(local) == []


def test_join_across_sources(federated, spark):
    shop, crm = seed(federated.first, unique()), seed(federated.second, unique())
    spark.sql(
        f"CREATE TABLE {shop}.orders USING parquet AS SELECT * FROM VALUES (1, 10), (1, 5), (2, 7) t(buyer, total)"
    )
    spark.sql(
        f"CREATE TABLE {crm}.buyers USING parquet AS SELECT * FROM VALUES (1, 'north'), (2, 'south') t(id, region)"
    )
    query = (
        f"SELECT region, sum(total) FROM {shop}.orders JOIN {crm}.buyers ON buyer = id GROUP BY region ORDER BY region"
    )
    assert spark.sql(query) == [("north", 15), ("south", 7)]
    assert (federated.first.get_all_tables(shop), federated.second.get_all_tables(crm)) == (["orders"], ["buyers"])


@pytest.mark.parametrize("change", ["SET TBLPROPERTIES ('k' = 'v')", "ADD COLUMNS (note STRING)"])
def test_an_alter_whose_reply_is_lost_is_applied_once(federated, spark, change):
    db = seed(federated.second, unique())
    spark.sql(f"CREATE TABLE {db}.t (id INT) STORED AS PARQUET")
    federated.second_proxy.calls.clear()
    federated.second_proxy.lose_reply("alter_table_with_environment_context")

    with pytest.raises(SparkError, match="outcome of this write is unknown"):
        spark.sql(f"ALTER TABLE {db}.t {change}")

    assert federated.second_proxy.calls.count("alter_table_with_environment_context") == 1
    table = federated.second.get_table(db, "t")
    columns = [column.name for column in table.sd.cols]
    assert (table.parameters.get("k"), columns) == (("v", ["id"]) if "SET" in change else (None, ["id", "note"]))


def test_rerunning_drop_cascade_and_create_never_reaches_the_shadowed_database(federated, spark):
    db = seed(federated.first, unique("sales"), "old")
    seed(federated.second, db, "precious")
    for _ in range(2):
        spark.sql(f"DROP DATABASE {db} CASCADE")
        spark.sql(f"CREATE DATABASE {db}")
        spark.sql(f"CREATE TABLE {db}.fresh (id INT) STORED AS PARQUET")
    assert federated.first.get_all_tables(db) == ["fresh"]
    assert federated.second.get_all_tables(db) == ["precious"]


def test_dropping_a_database_that_only_the_second_source_has(federated, spark):
    db = seed(federated.second, unique(), "a", "b")
    spark.sql(f"DROP DATABASE {db} CASCADE")
    with pytest.raises(NoSuchObjectException):
        federated.second.get_database(db)


def test_create_if_not_exists_does_not_hide_a_live_database(federated, spark):
    db = seed(federated.second, unique(), "live")
    spark.sql(f"CREATE DATABASE IF NOT EXISTS {db}")
    assert db not in federated.first.get_all_databases()
    assert spark.sql(f"SHOW TABLES IN {db}") == [(db, "live", False)]


def test_an_outage_is_not_a_missing_table(federated, spark):
    db = seed(federated.second, unique(), "t")
    assert spark.sql(f"SELECT * FROM {db}.t") == []
    federated.second_proxy.refuse()
    try:
        with pytest.raises(SparkError, match="Source 'second' is unavailable"):
            spark.sql(f"DROP TABLE IF EXISTS {db}.t")
    finally:
        federated.second_proxy.heal()
    assert spark.sql(f"SELECT * FROM {db}.t") == []
