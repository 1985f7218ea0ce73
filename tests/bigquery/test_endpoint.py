"""Google's client against a Glue catalog and a Hive metastore."""

import pytest
from google.api_core import exceptions

from tests.bigquery.support import CLASSES, call, descriptor
from tests.testbed.bigquery import bigquery_client
from tests.testbed.federated import seed, unique
from tests.testbed.hive_client import hive_client, make_partition, make_table
from tests.testbed.server import Metafed

FORMATS, WAREHOUSE, MOVED = unique("formats"), unique("warehouse"), unique("moved")
METADATA = "s3://b/iceberg/metadata/00001-a.metadata.json"
HEADER = {"skip.header.line.count": "1"}
TABLES = {name: {"StorageDescriptor": descriptor(name, f"s3://b/{name}")} for name in CLASSES} | {
    "lazy": {"StorageDescriptor": descriptor("lazy", "s3://b/lazy", serde={"field.delim": "|"}, parameters=HEADER)},
    "daily": {
        "StorageDescriptor": descriptor("parquet", "s3://b/daily"),
        "PartitionKeys": [{"Name": "day", "Type": "date"}],
    },
    "iceberg": {
        "StorageDescriptor": {"Columns": [{"Name": "id", "Type": "bigint"}]},
        "Parameters": {"table_type": "ICEBERG", "metadata_location": METADATA},
    },
    "unions": {"StorageDescriptor": descriptor("avro", "s3://b/unions", [("u", "uniontype<int,string>")])},
    "bare": {},
}


@pytest.fixture(scope="module")
def server(aws, metastores, tmp_path_factory):
    aws.client.create_database(DatabaseInput={"Name": FORMATS, "Description": "One of each"})
    for name, table in TABLES.items():
        aws.client.create_table(DatabaseName=FORMATS, TableInput={"Name": name, **table})
    hive = {"name": "warehouse", "rank": 1, "kind": "hive", "uri": metastores[0].uri, "databases": [WAREHOUSE, MOVED]}
    sources = [hive, aws.source(rank=2, databases=[FORMATS, MOVED])]
    with hive_client(metastores[0].port) as direct:
        seed(direct, WAREHOUSE)
    with Metafed({"federations": {"main": {"sources": sources}}}, tmp_path_factory.mktemp("metafed")) as running:
        yield running


@pytest.fixture
def client(server):
    with bigquery_client(server.url, "main") as opened:
        yield opened


def test_datasets_and_tables_are_listed_in_pages(client):
    pages = client.list_datasets(page_size=1).pages
    assert [[dataset.dataset_id for dataset in page] for page in pages] == [[FORMATS], [WAREHOUSE]]
    assert client.get_dataset(FORMATS).description == "One of each"
    pages = [[table.table_id for table in page] for page in client.list_tables(FORMATS, page_size=4).pages]
    assert pages == [sorted(TABLES)[start : start + 4] for start in (0, 4, 8)]


def test_every_glue_format_is_described(client):
    formats = {"lazy": "CSV", "open_csv": "CSV", "parquet": "PARQUET", "orc": "ORC", "avro": "AVRO"}
    for name, expected in (formats | dict.fromkeys(("json", "openx"), "NEWLINE_DELIMITED_JSON")).items():
        table = client.get_table(f"{FORMATS}.{name}")
        files = table.external_data_configuration
        assert (table.table_type, files.source_format, files.source_uris) == (
            "EXTERNAL",
            expected,
            [f"s3://b/{name}/*"],
        )
        assert [(field.name, field.field_type) for field in table.schema] == [("id", "INTEGER"), ("name", "STRING")]
    options = client.get_table(f"{FORMATS}.lazy").external_data_configuration.csv_options
    assert (options.field_delimiter, options.skip_leading_rows) == ("|", 1)
    files = client.get_table(f"{FORMATS}.iceberg").external_data_configuration
    assert (files.source_format, files.source_uris) == ("ICEBERG", [METADATA])


def test_a_new_glue_partition_shows_on_the_next_request(client, aws):
    assert client.get_table(f"{FORMATS}.daily").external_data_configuration.source_uris == []
    moved = {"Values": ["2024-01-15"], "StorageDescriptor": descriptor("parquet", "s3://cold/day=2024-01-15")}
    aws.client.create_partition(DatabaseName=FORMATS, TableName="daily", PartitionInput=moved)
    table = client.get_table(f"{FORMATS}.daily")
    assert table.external_data_configuration.source_uris == ["s3://cold/day=2024-01-15/*"]
    assert table.external_data_configuration.hive_partitioning.source_uri_prefix == "s3://cold/{day:DATE}"
    assert [field.name for field in table.schema] == ["id", "name", "day"]


def test_a_hive_table_is_described_with_its_partitions(client, metastores):
    with hive_client(metastores[0].port) as direct:
        direct.create_table(make_table(WAREHOUSE, "orders", partition_keys={"city": "string"}))
        stored = direct.get_table(WAREHOUSE, "orders")
        added = [direct.add_partition(make_partition(stored, [city])) for city in ("Oslo", "S/F")]
    files = client.get_table(f"{WAREHOUSE}.orders").external_data_configuration
    assert files.source_uris == [f"{partition.sd.location}/*" for partition in added]
    assert files.hive_partitioning.source_uri_prefix == stored.sd.location + "/{city:STRING}"
    assert files.csv_options.field_delimiter == "\x01"


def test_a_dataset_that_has_moved_is_found_on_the_next_request(client, aws, metastores):
    aws.client.create_database(DatabaseInput={"Name": MOVED, "Description": "in Glue"})
    with hive_client(metastores[0].port) as direct:
        seed(direct, MOVED, description="in Hive")
        assert client.get_dataset(MOVED).description == "in Hive"
        direct.drop_database(MOVED, False, False)
    assert client.get_dataset(MOVED).description == "in Glue"
    aws.client.delete_database(Name=MOVED)
    with pytest.raises(exceptions.NotFound):
        client.get_dataset(MOVED)


def test_errors_are_the_ones_that_the_client_knows(client, server):
    for name, reason in {"unions": "column 'u' is a UNION", "bare": "input format"}.items():
        with pytest.raises(exceptions.BadRequest, match=f"Table '{name}' has no BigQuery definition: .*{reason}"):
            client.get_table(f"{FORMATS}.{name}")
    for missing in (f"{FORMATS}.absent", f"{WAREHOUSE}.absent", "absent.t", "other.d.t"):
        with pytest.raises(exceptions.NotFound):
            client.get_table(missing)
    for query in ("pageToken=zz", "maxResults=-1", "filter=labels.a:b"):
        status, body = call(server, "GET", f"/bigquery/v2/projects/main/datasets?{query}")
        assert (status, body["error"]["errors"][0]["reason"]) == (400, "invalid")


def test_writes_and_jobs_are_refused(client, aws):
    table = client.get_table(f"{FORMATS}.orc")
    for write in (
        lambda: client.create_dataset("plain"),
        lambda: client.update_dataset(client.get_dataset(FORMATS), ["description"]),
        lambda: client.create_table(f"{FORMATS}.new"),
        lambda: client.update_table(table, ["description"]),
        lambda: client.delete_table(table),
        lambda: client.insert_rows_json(table, [{"id": 1}]),
        lambda: client.delete_dataset(FORMATS, delete_contents=True),
    ):
        with pytest.raises(exceptions.Forbidden, match=r"read-only|only a link"):
            write()
    with pytest.raises(exceptions.BadRequest, match="runs no jobs"):
        client.query("SELECT 1")
    assert len(list(client.list_tables(FORMATS))) == len(TABLES)
