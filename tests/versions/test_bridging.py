"""Newer and older calls against a real Hive 2.3. A proxy plays the releases that lack what it has."""

import asyncio

import pytest
from hive_metastore import ttypes as hive

from metafed.config.hive import HiveConfig
from metafed.errors import OutcomeUnknown, Unsupported
from metafed.sources.hive import bridging
from metafed.sources.hive.source import HiveSource
from metafed.sources.hive_relay import NO_SETTINGS
from metafed.wire import thrift
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_messages import PROTOCOL_ERROR, UNKNOWN_METHOD, HiveFailure, decode_reply, encode_call
from tests.testbed.faulty_proxy import FaultyProxy
from tests.testbed.federated import bulky_partitions, seed, unique
from tests.testbed.hive_client import hive_client, make_table
from tests.testbed.server import Metafed, hive_federation


class OtherRelease(FaultyProxy):
    lacks = ()
    requires_engine = False

    def _forward(self, link, method, call):
        if method in self.lacks:
            error = thrift.ApplicationError(message=f"Invalid method name: '{method}'", type=UNKNOWN_METHOD)
        elif self.requires_engine and "statistics" in method and b"\0\0\0\4hive" not in call:
            error = thrift.ApplicationError(message="Required field 'engine' is unset!", type=PROTOCOL_ERROR)
        else:
            return super()._forward(link, method, call)
        self.calls.append(method)
        _, name, sequence, _ = thrift.read_header(call)
        return link.client.sendall(thrift.encode_message(thrift.EXCEPTION, name, sequence, thrift.encode_struct(error)))


@pytest.fixture(scope="module")
def direct(metastores):
    with hive_client(metastores[0].port) as client:
        yield client


@pytest.fixture(scope="module")
def db(direct):
    return seed(direct, unique(), "t", "u")


@pytest.fixture(scope="module")
def served(metastores, tmp_path_factory):
    with (
        OtherRelease(metastores[0].port) as proxy,
        Metafed(hive_federation(only=proxy.uri), tmp_path_factory.mktemp("metafed")) as server,
        hive_client(server.thrift_port) as client,
    ):
        yield proxy, client


@pytest.fixture
def source(metastores):
    """`source.call` goes through the relay that metafed's own calls use."""
    with OtherRelease(metastores[0].port) as proxy, asyncio.Runner() as runner:
        relay = HiveSource(HiveConfig(name="old", rank=1, kind="hive", uri=proxy.uri)).hive

        def call(method, **fields):
            _, _, argument, (request, _), _ = thrift.fields_of(hive_struct(f"{method}_args"))[0]
            return decode_reply(
                runner.run(relay.write(NO_SETTINGS, encode_call(method, **{argument: request(**fields)})))
            )

        proxy.call = call
        yield proxy
        runner.run(relay.close())


def test_either_form_of_get_table_works_through_an_upgrade(served, direct, db):
    proxy, client = served
    table = direct.get_table(db, "t")
    forms = {
        "get_table_req": lambda name: client.get_table_req(hive.GetTableRequest(db, name)).table,
        "get_table": lambda name: client.get_table(db, name),
    }
    for lacking, other in (list(forms), reversed(forms), list(forms)):
        proxy.lacks = [lacking]
        assert forms[other]("t") == table
        assert forms[lacking]("t") == table
        proxy.calls.clear()
        assert forms[lacking]("t") == forms[other]("t") == table
        with pytest.raises(hive.NoSuchObjectException):
            forms[lacking]("missing")
        assert lacking not in proxy.calls
    proxy.lacks = ["get_table_objects_by_name"]
    assert client.get_table_objects_by_name(db, ["t"]) == [table]


def test_a_streamed_reply_is_wrapped(served, direct):
    _, client = served
    table = make_table(seed(direct, unique()), "t", partition_keys={"p": "int"})
    direct.create_table(table)
    direct.add_partitions(bulky_partitions(table))
    for _ in range(2):
        found = client.get_partitions_req(hive.PartitionsRequest(dbName=table.dbName, tblName="t"))
        assert found.partitions == direct.get_partitions(table.dbName, "t", -1)


def test_what_was_learnt_is_tried_again_later(source, db, monkeypatch):
    monkeypatch.setattr(bridging, "REMEMBERED_SECONDS", -1)
    for _ in range(2):
        assert source.call("get_database_req", name=db).name == db
    assert source.calls == ["get_database_req", "get_database"] * 2


def test_a_call_with_no_form_that_works_stays_unknown(source, db):
    with pytest.raises(HiveFailure, match="Invalid method name: 'truncate_table_req'"):
        source.call("truncate_table_req", dbName=db, tableName="t")


def test_a_bridged_write_whose_reply_is_lost_is_not_sent_again(source, direct):
    name = unique()
    source.lose_reply("create_database")
    with pytest.raises(OutcomeUnknown):
        source.call("create_database_req", databaseName=name, description="once")
    assert source.calls == ["create_database_req", "create_database"]
    assert direct.get_database(name).description == "once"


@pytest.mark.parametrize(
    ("method", "field", "value"),
    [
        ("alter_table_req", "writeId", 7),
        ("alter_partitions_req", "skipColumnSchemaForPartition", True),
        ("drop_database_req", "softDelete", True),
        ("create_database_req", "managedLocationUri", "file:///managed"),
        ("create_table_req", "notNullConstraints", [hive_struct("SQLNotNullConstraint")(column_name="id")]),
        ("add_partitions_req", "validWriteIdList", "db.t:1:1::"),
        ("update_table_column_statistics_req", "engine", "impala"),
    ],
)
def test_a_field_that_an_old_source_would_lose_is_refused(source, method, field, value):
    for _ in range(2):
        with pytest.raises(Unsupported, match=f"source 'old' is too old to take '{field}'"):
            source.call(method, **{field: value})
    assert set(source.calls) <= {method, "get_catalogs", "get_database_req"}


def test_an_expected_parameter_is_checked_under_the_tables_lock(source, direct):
    db = seed(direct, unique())
    direct.create_table(make_table(db, "t", parameters={"version": "1"}))

    def alter(version, **expectation):
        table = source.call("get_table_req", dbName=db, tblName="t").table
        table.parameters["version"] = version
        source.calls.clear()
        source.call("alter_table_req", dbName=db, tableName="t", table=table, **expectation)

    alter("2")
    alter("3", expectedParameterKey="version", expectedParameterValue="2")
    assert source.calls[1:] == ["lock", "get_table_req", "alter_table_with_environment_context", "unlock"]
    with pytest.raises(HiveFailure, match="The table has been modified"):
        alter("4", expectedParameterKey="version", expectedParameterValue="2")
    assert source.calls[1:] == ["lock", "get_table_req", "unlock"]
    assert direct.get_table(db, "t").parameters["version"] == "3"


def test_listings_made_of_older_calls(source, direct, db):
    direct.create_function(hive.Function("f", db, "Class", "ann", 1, 0, 1, []))
    assert [found.name for found in source.call("get_databases_req", pattern=db).databases] == [db]
    assert source.call("get_functions_req", dbName=db, pattern="*").function_names == ["f"]
    assert source.call("get_functions_req", dbName=db, returnNames=False).functions[0].className == "Class"
    names_only = hive_struct("GetProjectionsSpec")(fieldList=["tableName"])
    found = source.call("get_table_objects_by_name_req", dbName=db, tablesPattern="u|x", projectionSpec=names_only)
    assert [(table.tableName, table.sd) for table in found.tables] == [("u", None)]
    assert source.call("get_check_constraints", db_name=db, tbl_name="t").checkConstraints == []
    constraints = source.call("get_all_table_constraints", dbName=db, tblName="t").allTableConstraints
    assert list(vars(constraints).values()) == [[]] * 6


def test_statistics_of_one_column_are_deleted(source, direct, db):
    data = hive.ColumnStatisticsData(longStats=hive.LongColumnStatsData(numNulls=0, numDVs=7))
    columns = [hive.ColumnStatisticsObj("id", "int", data)]
    direct.update_table_column_statistics(hive.ColumnStatistics(hive.ColumnStatisticsDesc(True, db, "u"), columns))
    source.requires_engine = True
    asked = {"dbName": db, "tblName": "u", "colNames": ["id"], "engine": None}
    assert len(source.call("get_table_statistics_req", **asked).tableStats) == 1
    assert source.calls == ["get_table_statistics_req"] * 2
    source.call("delete_column_statistics_req", db_name=db, tbl_name="u", col_names=["id"], tableLevel=True)
    assert source.call("get_table_statistics_req", **asked).tableStats == []


def test_a_call_that_lacks_a_required_field_spoils_no_connection(source, db):
    """The metastore stops reading in the middle of it, and would take the rest for the start of the next call."""
    with pytest.raises(HiveFailure, match="Required field 'tblName'"):
        source.call("get_table_req", dbName=db)
    assert source.call("get_table_req", dbName=db, tblName="t").table.tableName == "t"


def test_hive_4s_table_listing_shows_only_granted_tables(metastores, db, tmp_path):
    config = hive_federation(only=metastores[0].uri)
    config["federations"]["main"]["grants"] = [{"users": "cluster", "access": "read", "databases": db, "tables": ["u"]}]
    env = {"METAFED_THRIFT_NETWORKS": "127.0.0.0/8=cluster"}
    with Metafed(config, tmp_path, env=env) as server, hive_client(server.thrift_port) as client:

        def listed(pattern, names=None):
            request = hive.GetTablesRequest(db, names, tablesPattern=pattern)
            return [table.tableName for table in client.get_table_objects_by_name_req(request).tables]

        assert (listed(".*"), listed("t"), listed(".*", [])) == (["u"], [], ["u"])
        with pytest.raises(hive.MetaException, match="Permission denied"):
            listed(".*", ["t"])
