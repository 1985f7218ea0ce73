"""The cases in which Spark depends on what its session remembers."""

import pytest

from tests.hive_http.gateway import lose_reply
from tests.testbed.federated import seed, unique
from tests.testbed.spark import Spark, SparkError

ALTER = "alter_table_with_environment_context"


@pytest.fixture(scope="module")
def spark(_deployment, tmp_path_factory):
    with Spark(_deployment.bridge.thrift_uri, tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.mark.parametrize("hop", ["platform", "second_gateway"])
def test_an_alter_whose_reply_is_lost_is_applied_once(deployed, spark, hop):
    db = seed(deployed.second, unique())
    spark.sql(f"CREATE TABLE {db}.t (id INT) STORED AS PARQUET")
    getattr(deployed, hop).fail(ALTER, lose_reply)
    with pytest.raises(SparkError, match="outcome of this write is unknown"):
        spark.sql(f"ALTER TABLE {db}.t ADD COLUMNS (note STRING)")
    assert deployed.second_gateway.count(ALTER) == 1
    assert [column.name for column in deployed.second.get_table(db, "t").sd.cols] == ["id", "note"]


def test_rerunning_drop_cascade_and_create_never_reaches_the_shadowed_database(deployed, spark):
    db = seed(deployed.first, unique("sales"), "old")
    seed(deployed.second, db, "precious")
    for _ in range(2):
        spark.sql(f"DROP DATABASE {db} CASCADE")
        spark.sql(f"CREATE DATABASE {db}")
        spark.sql(f"CREATE TABLE {db}.fresh (id INT) STORED AS PARQUET")
    assert (deployed.first.get_all_tables(db), deployed.second.get_all_tables(db)) == (["fresh"], ["precious"])
