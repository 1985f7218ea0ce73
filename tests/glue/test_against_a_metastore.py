"""The same objects in a real metastore and in Glue: metafed must answer for Glue as the metastore does."""

import itertools

import pytest
from hive_metastore import ttypes as hive
from hypothesis import example, given, settings
from hypothesis import strategies as st
from thrift.Thrift import TException

from metafed.partitions.names import NULL_VALUE
from tests.testbed.federated import unique
from tests.testbed.glue_objects import add_table, descriptor
from tests.testbed.hive_client import hive_client, make_partition, make_table
from tests.testbed.server import Metafed

DB = unique("twin")
KEYS = {"n": "int", "s": "string", "d": "date"}
ROWS = list(itertools.product(["-1", "2", "10"], ["a", "ab", "B", "it's", "x/y"], ["2021-06-07", "2021-11-01"]))
WITH_NULLS = [*ROWS[::3], (NULL_VALUE, "a", "2021-06-07"), ("2", NULL_VALUE, "2021-06-07"), ("2", "a", NULL_VALUE)]
TABLES = {"plain": ({}, []), "events": (KEYS, ROWS), "nulls": (KEYS, WITH_NULLS)}
COLUMNS = {"id": "int", "name": "string", "price": "decimal(9,2)", "ok": "boolean", "tags": "map<string,array<int>>"}
NAME, ODD_NAME = "n=2/s=a/d=2021-06-07", "n=10/s=x%2Fy/d=2021-11-01"
VIEW = "SELECT 1"

# Each column's statistics, for Hive and for Glue.
STATISTICS = {
    "id": (
        {"longStats": hive.LongColumnStatsData(lowValue=-3, highValue=9, numNulls=1, numDVs=4)},
        "Long",
        {"MinimumValue": -3, "MaximumValue": 9, "NumberOfDistinctValues": 4},
    ),
    "name": (
        {"stringStats": hive.StringColumnStatsData(maxColLen=8, avgColLen=2.5, numNulls=1, numDVs=4)},
        "String",
        {"MaximumLength": 8, "AverageLength": 2.5, "NumberOfDistinctValues": 4},
    ),
    "price": (
        {"decimalStats": hive.DecimalColumnStatsData(hive.Decimal(2, b"\x85"), hive.Decimal(2, b"\x01\x01"), 1, 4)},
        "Decimal",
        {
            "MinimumValue": {"UnscaledValue": b"\x85", "Scale": 2},
            "MaximumValue": {"UnscaledValue": b"\x01\x01", "Scale": 2},
            "NumberOfDistinctValues": 4,
        },
    ),
    "ok": (
        {"booleanStats": hive.BooleanColumnStatsData(numTrues=2, numFalses=3, numNulls=1)},
        "Boolean",
        {"NumberOfTrues": 2, "NumberOfFalses": 3},
    ),
}


def fill_metastore(client, folder):
    client.create_database(hive.Database(DB, "Twins", f"file:{folder}", {"team": "data"}))
    for name, (keys, rows) in TABLES.items():
        table = make_table(DB, name, COLUMNS, keys, {"EXTERNAL": "TRUE", "comment": name})
        table.tableType, table.sd.location = "EXTERNAL_TABLE", f"file:{folder}/{name}"
        table.sd.serdeInfo.parameters = {"field.delim": "|"}
        client.create_table(table)
        partitions = [make_partition(table, values) for values in rows]
        for partition in partitions:
            partition.sd.location = "/".join([table.sd.location, *partition.values])
            folder.joinpath(name, *partition.values).mkdir(parents=True)
        client.add_partitions(partitions)
    view = make_table(DB, "summary", COLUMNS, parameters={"presto_view": "true"})
    view.tableType, view.viewOriginalText, view.viewExpandedText = "VIRTUAL_VIEW", VIEW, VIEW
    view.sd.serdeInfo.parameters = {"field.delim": "|"}
    client.create_table(view)
    jar = hive.ResourceUri(hive.ResourceType.JAR, "s3://bucket/f.jar")
    client.create_function(hive.Function("shout", DB, "com.example.Shout", "tester", 1, 0, 1, [jar]))
    columns = [
        hive.ColumnStatisticsObj(name, COLUMNS[name], hive.ColumnStatisticsData(**data))
        for name, (data, _, _) in STATISTICS.items()
    ]
    client.update_table_column_statistics(hive.ColumnStatistics(hive.ColumnStatisticsDesc(True, DB, "plain"), columns))
    about = hive.ColumnStatisticsDesc(False, DB, "events", NAME)
    client.update_partition_column_statistics(hive.ColumnStatistics(about, columns))


def fill_glue(glue, folder):
    database = {"Name": DB, "Description": "Twins", "LocationUri": f"file:{folder}", "Parameters": {"team": "data"}}
    glue.client.create_database(DatabaseInput=database)
    for name, (keys, rows) in TABLES.items():
        storage = descriptor(f"file:{folder}/{name}", columns=COLUMNS)
        add_table(
            glue, DB, name, keys, rows, storage, Owner="tester", Description=name, Parameters={"EXTERNAL": "TRUE"}
        )
    view = {"TableType": "VIRTUAL_VIEW", "ViewOriginalText": VIEW, "ViewExpandedText": VIEW, "Owner": "tester"}
    add_table(glue, DB, "summary", storage=descriptor("", columns=COLUMNS), Parameters={"presto_view": "true"}, **view)
    function = {"FunctionName": "shout", "ClassName": "com.example.Shout", "OwnerName": "tester"}
    function["ResourceUris"] = [{"ResourceType": "JAR", "Uri": "s3://bucket/f.jar"}]
    glue.client.create_user_defined_function(DatabaseName=DB, FunctionInput=function)
    columns = [
        {
            "ColumnName": name,
            "ColumnType": COLUMNS[name],
            "AnalyzedTime": 0,
            "StatisticsData": {"Type": kind.upper(), f"{kind}ColumnStatisticsData": {"NumberOfNulls": 1, **data}},
        }
        for name, (_, kind, data) in STATISTICS.items()
    ]
    glue.client.update_column_statistics_for_table(DatabaseName=DB, TableName="plain", ColumnStatisticsList=columns)
    glue.client.update_column_statistics_for_partition(
        DatabaseName=DB, TableName="events", PartitionValues=["2", "a", "2021-06-07"], ColumnStatisticsList=columns
    )


@pytest.fixture(scope="module")
def twins(glue, metastores, tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    fill_glue(glue, folder)
    config = {"federations": {"main": {"sources": [glue.source(databases=DB)]}}}
    with (
        hive_client(metastores[0].port) as metastore,
        Metafed(config, tmp_path_factory.mktemp("metafed")) as server,
        hive_client(server.thrift_port) as metafed,
    ):
        fill_metastore(metastore, folder)
        yield metastore, metafed
        metastore.drop_function(DB, "shout")
        metastore.drop_database(DB, False, True)


# What a metastore stamps on an object by itself.
STAMPS = {"createTime", "lastAnalyzed", "transient_lastDdlTime", "numFiles", "totalSize", "COLUMN_STATS_ACCURATE"}
STAMPS |= {"privileges", "rewriteEnabled", "skewedInfo", "bitVectors", "ownerType"}


def plain(value):
    if isinstance(value, list):
        return [plain(element) for element in value]
    fields = value if isinstance(value, dict) else getattr(value, "__dict__", None)
    return value if fields is None else {name: plain(field) for name, field in fields.items() if name not in STAMPS}


def answer(client, method, arguments):
    try:
        found = plain(getattr(client, method)(*arguments))
    except TException as error:
        return type(error).__name__
    if method in UNORDERED:
        [listed] = found.values() if isinstance(found, dict) and len(found) == 1 else [found]
        return sorted(listed, key=repr)
    return found


UNORDERED = {"get_table_objects_by_name", "get_table_objects_by_name_req", "get_table_meta", "get_tables_by_type"}
UNORDERED |= {"get_partition_names_ps", "get_partitions_ps", "get_partitions_ps_with_auth"}
CALLS = [
    ("get_database", DB),
    ("get_database", "absent"),
    ("get_databases", f"{DB}|absent*"),
    ("get_all_tables", DB),
    ("get_all_tables", "absent"),
    ("get_tables", DB, "ev*|PLAIN"),
    ("get_tables_by_type", DB, "*", "VIRTUAL_VIEW"),
    ("get_tables_by_type", DB, ".*", "EXTERNAL_TABLE"),
    ("get_table_meta", DB, "*", []),
    ("get_table_meta", DB, "*", ["VIRTUAL_VIEW"]),
    ("get_table_names_by_filter", DB, 'hive_filter_field_params__presto_view LIKE "true"', -1),
    ("get_table", DB.upper(), "EVENTS"),
    ("get_table", DB, "summary"),
    ("get_table", DB, "absent"),
    ("get_table", "absent", "plain"),
    ("get_table_req", hive.GetTableRequest(DB, "plain")),
    ("get_table_objects_by_name", DB, ["plain", "absent", "summary"]),
    ("get_table_objects_by_name_req", hive.GetTablesRequest(DB, ["events"])),
    ("get_fields", DB, "events"),
    ("get_fields", DB, "absent"),
    ("get_schema", DB, "events"),
    ("get_partition", DB, "events", ["2", "a", "2021-06-07"]),
    ("get_partition", DB, "events", ["3", "a", "2021-06-07"]),
    ("get_partition_with_auth", DB, "nulls", [NULL_VALUE, "a", "2021-06-07"], "tester", []),
    ("get_partition_by_name", DB, "events", ODD_NAME),
    ("get_partitions", DB, "events", -1),
    ("get_partitions", DB, "events", 4),
    ("get_partitions", DB, "plain", -1),
    ("get_partitions", DB, "absent", -1),
    ("get_partitions_with_auth", DB, "nulls", -1, "tester", []),
    ("get_partition_names", DB, "nulls", -1),
    ("get_partition_names", DB, "events", 3),
    ("get_partition_names", DB, "plain", -1),
    ("get_partition_names_ps", DB, "events", ["", "it's", ""], -1),
    ("get_partition_names_ps", DB, "nulls", [NULL_VALUE], -1),
    ("get_partition_names_ps", DB, "absent", [""], -1),
    ("get_partitions_ps", DB, "events", ["10", "x/y"], -1),
    ("get_partitions_ps_with_auth", DB, "events", ["", "", "2021-11-01"], -1, "tester", []),
    ("get_partitions_by_names", DB, "events", [NAME, ODD_NAME, "n=3/s=a/d=2021-06-07"]),
    ("get_partitions_by_names", DB, "events", []),
    ("get_partitions_by_filter", DB, "events", 's = "a" and n > 0', -1),
    ("get_partitions_by_filter", DB, "events", "city = 1", -1),
    ("get_num_partitions_by_filter", DB, "events", "n > 0"),
    *[("get_table_statistics_req", hive.TableStatsRequest(DB, "plain", [name])) for name in COLUMNS],
    ("get_table_column_statistics", DB, "plain", "id"),
    ("get_partition_column_statistics", DB, "events", NAME, "price"),
    ("get_partitions_statistics_req", hive.PartitionsStatsRequest(DB, "events", ["id"], [NAME, ODD_NAME])),
    ("get_aggr_stats_for", hive.PartitionsStatsRequest(DB, "events", ["id"], [NAME])),
    ("get_functions", DB, "sh*"),
    ("get_function", DB, "shout"),
    ("get_function", DB, "absent"),
    ("get_primary_keys", hive.PrimaryKeysRequest(DB, "plain")),
    ("get_foreign_keys", hive.ForeignKeysRequest(None, None, DB, "plain")),
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_a_read_gets_the_metastores_answer(twins, call):
    metastore, metafed = twins
    assert answer(metafed, call[0], call[1:]) == answer(metastore, call[0], call[1:])


def test_all_functions(twins):
    expected, found = ([plain(f) for f in client.get_all_functions().functions if f.dbName == DB] for client in twins)
    assert found == expected != []


LITERALS = {
    "n": ["-1", "0", "2", "10"],
    "s": ['"a"', "'ab'", '"B"', '"it\'s"', '"x/y"', '"_"', f'"{NULL_VALUE}"'],
    "d": ["2021-06-07", "2021-11-01", "2021-08-15"],
}


@st.composite
def comparisons(draw, keys):
    key = draw(st.sampled_from(keys))
    one, other = (draw(st.sampled_from(LITERALS[key])) for _ in range(2))
    operator = draw(st.sampled_from(["=", "!=", "<>", "<", "<=", ">", ">="]))
    forms = [f"{key} {operator} {one}", f"{one} {operator} {key}", f"{key} between {one} and {other}"]
    return draw(st.sampled_from(forms))


def joined(terms):
    join = st.sampled_from(["and", "or"])
    return st.recursive(terms, lambda inner: st.builds("({} {} {})".format, inner, join, inner), max_leaves=4)


# A metastore on Derby refuses LIKE in a filter that also has a number or a date.
likes = st.sampled_from(["a.*", ".*b", ".*t.*"]).map('s like "{}"'.format)
filters = joined(comparisons(list(KEYS))) | joined(comparisons(["s"]) | likes)


@pytest.mark.parametrize("table", ["events", "nulls"])
@settings(max_examples=settings.default.max_examples // 2)
@given(text=filters)
@example(text="d = 2021-06-07")
@example(text="n > 0")
def test_a_filter_selects_what_the_metastore_selects(twins, table, text):
    expected, found = (answer(client, "get_partitions_by_filter", (DB, table, text, -1)) for client in twins)
    assert isinstance(expected, list)
    assert [partition["values"] for partition in found] == [partition["values"] for partition in expected]
