"""Views in a real metastore that has other database names than the federation."""

import pytest
from hive_metastore.ttypes import MetaException

from tests.testbed.federated import Federated, seed, unique
from tests.testbed.hive_client import make_table
from tests.testbed.spark import Spark, SparkError


def make_view(database, sql, name="v"):
    view = make_table(database, name, {"id": "int"})
    view.tableType, view.viewOriginalText, view.viewExpandedText = "VIRTUAL_VIEW", sql, sql
    return view


@pytest.fixture
def db(prefixed):
    """Both sources have it."""
    return seed(prefixed.second, seed(prefixed.first, unique()))


def test_names_are_the_federations_outside_and_the_sources_inside(prefixed, db):
    prefixed.client.create_table(make_view(f"pm_{db}", f"SELECT id FROM pm_{db}.t"))
    assert prefixed.second.get_table(db, "v").viewExpandedText == f"SELECT id FROM {db}.t"
    for _ in range(2):
        assert prefixed.client.get_table(f"pm_{db}", "v").viewOriginalText == f"SELECT id FROM pm_{db}.t"
    [view] = prefixed.client.get_table_objects_by_name(f"pm_{db}", ["v"])
    assert view.viewExpandedText == f"SELECT id FROM pm_{db}.t"


def test_a_deliberate_view_of_another_source_lasts_until_a_direct_client_replaces_it(prefixed, db):
    sql = f"SELECT id FROM {db}.t"
    prefixed.client.create_table(make_view(f"pm_{db}", sql))
    prefixed.client.alter_table(f"pm_{db}", "v", prefixed.client.get_table(f"pm_{db}", "v"))
    view = prefixed.client.get_table(f"pm_{db}", "v")
    assert (view.viewExpandedText, list(view.parameters)) == (sql, ["transient_lastDdlTime"])
    stored = prefixed.second.get_table(db, "v")
    stored.viewExpandedText = f"SELECT id FROM {db}.u"
    prefixed.second.alter_table(db, "v", stored)
    assert prefixed.client.get_table(f"pm_{db}", "v").viewExpandedText == f"SELECT id FROM pm_{db}.u"


def test_a_refused_view_is_altered_without_harm(prefixed, db):
    hidden = seed(prefixed.second, seed(prefixed.first, unique("hidden")))
    prefixed.second.create_table(make_view(db, f"SELECT id FROM `{hidden}`.t"))
    view = prefixed.client.get_table(f"pm_{db}", "v")
    assert f"database {hidden} of source second is hidden" in view.viewExpandedText
    prefixed.client.alter_table(f"pm_{db}", "v", view)
    assert prefixed.second.get_table(db, "v").viewExpandedText == f"SELECT id FROM `{hidden}`.t"


def test_what_cannot_be_stored_rightly_is_refused(prefixed, db):
    with pytest.raises(MetaException, match=f"both are spelled '{db}'"):
        prefixed.client.create_table(make_view(f"pm_{db}", f"SELECT * FROM {db}.t, pm_{db}.t"))
    with pytest.raises(MetaException, match="could not parse"):
        prefixed.client.create_table(make_view(f"pm_{db}", f"SELECT ) FROM pm_{db}.t"))
    prefixed.second.create_table(make_view(db, f"SELECT ) FROM {db}.t"))
    assert "could not be parsed" in prefixed.client.get_table(f"pm_{db}", "v").viewExpandedText


@pytest.mark.interop
def test_spark_reads_each_views_own_table_or_is_told_why_not(metastores, tmp_path):
    renamed, shadowed, own = unique(), unique(), unique()
    with (
        Federated(metastores, tmp_path, second={"rename": {renamed: f"new_{renamed}"}}) as federated,
        Spark(federated.server.thrift_uri, tmp_path / "spark") as spark,
    ):
        for number, direct in enumerate((federated.first, federated.second), 1):
            for db in (renamed, shadowed):
                seed(direct, db)
                direct.create_table(make_view(db, f"SELECT {number} id", "t"))
        seed(federated.second, own)
        federated.second.create_table(make_view(own, f"SELECT id FROM {renamed}.t", "of_renamed"))
        federated.second.create_table(make_view(own, f"SELECT id FROM {shadowed}.t", "accident"))

        assert spark.sql(f"SELECT * FROM {own}.of_renamed") == [(2,)]
        with pytest.raises(SparkError, match=f"database {shadowed} of source second is shadowed by source first"):
            spark.sql(f"SELECT * FROM {own}.accident")
        spark.sql(f"CREATE VIEW {own}.deliberate AS SELECT id FROM {shadowed}.t")
        assert spark.sql(f"SELECT * FROM {own}.deliberate") == [(1,)]
        spark.sql(f"USE new_{renamed}")
        spark.sql("CREATE VIEW bare AS SELECT id FROM t")
        assert spark.sql("SELECT * FROM bare") == [(2,)]
        assert federated.second.get_table(renamed, "bare").parameters["view.catalogAndNamespace.part.1"] == renamed

        assert "accident" in [row[1] for row in spark.sql(f"SHOW VIEWS IN {own}")]
        spark.sql(f"DROP VIEW {own}.accident")
        assert federated.second.get_all_tables(own) == ["deliberate", "of_renamed"]
