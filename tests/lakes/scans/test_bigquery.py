"""Datasets as assets, and publishing to BigQuery, against the emulator local-bigquery."""

import time
import urllib.request

import pytest
from google.cloud import bigquery

from metafed.config.lake import LakeConfig
from metafed.identity.caller import ANYONE
from metafed.lakes.entities import Entity, EntityPartition, Format, FormatKind, Found
from metafed.lakes.scanning import AssetRecords
from metafed.model.types import Column, Kind, Primitive
from metafed.sources.base import open_source
from metafed.sources.catalog import Asker
from metafed_discovery.publishing.asset import publish
from tests.lakes.scans.support import counts
from tests.testbed.bigquery import LocalBigQuery, bigquery_client
from tests.testbed.federated import unique
from tests.testbed.server import Metafed

ID = bigquery.SchemaField("id", "INTEGER")


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    with LocalBigQuery(tmp_path_factory.mktemp("bigquery")) as running:
        yield running


async def test_the_tables_of_a_dataset_become_entities_and_tables(lake, emulator, tmp_path):
    client, dataset = emulator.client(), unique()
    client.create_dataset(dataset)
    for name in ("Orders", "people", "tmp_1", "visits"):
        client.create_table(bigquery.Table(f"acme.{dataset}.{name}", [ID]))
    asset = {"uri": f"projects/acme/datasets/{dataset}", "endpoint": emulator.endpoint, "exclude": "tmp_*"}
    await lake.define(assets={"sales": asset})
    lake.in_pieces(2)
    assert counts(await lake.scan(), "created") == (3,)
    assert (await lake.record("orders")).entity.data_path == f"{asset['uri']}/tables/Orders"

    source = open_source(LakeConfig(name="files", rank=1, kind="lake", lake="lake"), lake.store)
    tables = await source.catalog(Asker(ANYONE)).get_tables(lake.zone)
    assert [table.name for table in tables] == ["orders", "people", "visits"]
    assert tables[0].parameters["bq.table"] == f"acme.{dataset}.Orders"
    await source.close()

    files = {"name": "files", "rank": 1, "kind": "lake", "lake": "lake"}
    lakes = {"lake": {"zones": {lake.zone: {"type": "raw", "assets": {"sales": asset}}}}}
    with Metafed({"federations": {"main": {"sources": [files]}}, "lakes": lakes}, tmp_path / "served") as server:
        urllib.request.urlopen(f"{server.url}/v1/scans", b'{"job": "lakes", "wait": true}').close()
        served = bigquery_client(server.url, "main").get_table(f"{lake.zone}.orders")
        assert (served.table_type, served.table_id, served.schema[0].name) == ("TABLE", "orders", "id")

    client.delete_table(f"{dataset}.people")
    client.update_table(bigquery.Table(f"acme.{dataset}.visits", [ID, bigquery.SchemaField("at", "DATE")]), ["schema"])
    assert counts(await lake.scan(), "unchanged", "updated", "deleted") == (1, 1, 1)
    client.delete_dataset(dataset, delete_contents=True)
    assert [action["kind"] for action in (await lake.scan())["actions"]] == ["MISSING_RESOURCE"]
    assert await lake.ids() == ["orders", "visits"]


async def test_publishing_changes_only_its_own_tables(lake, emulator):
    client, lake.zone = emulator.client(), unique()
    target = {"project": "acme", "endpoint": emulator.endpoint}
    await lake.define(assets={"drop": {"uri": "gs://bucket"}}, publish={"bigquery": target})
    records = AssetRecords(lake.store, (await lake.records()).zone.asset("drop"))

    async def store(name, *columns, days=(), root="gs://bucket"):
        columns = tuple(Column(column, Primitive(Kind.BIGINT)) for column in columns)
        keys, path = (Column("day", Primitive(Kind.BIGINT)),) if days else (), f"{root}/{name}"
        entity = Entity(name, "drop", path, Format(FormatKind.PARQUET), True, columns, keys, bool(days))
        await records.apply(Found(entity, [EntityPartition((day,), f"{path}/day={day}") for day in days]), None)

    async def published():
        return (await publish(lake.store, records.asset))["bigquery"].model_dump(exclude_defaults=True)

    def table(name):
        return client.get_table(f"{lake.zone}.{name}")

    await store("orders", "id", days="1")
    await store("replaced", "id")
    await store("repointed", "id")
    assert [await published(), await published()] == [{"created": 3}, {"unchanged": 3}]

    native = bigquery.Table(f"acme.{lake.zone}.replaced", [ID])
    native.labels = table("replaced").labels
    client.delete_table(native)
    client.create_table(native)
    repointed = table("repointed")
    external = repointed.external_data_configuration
    external.source_uris = ["gs://other/*"]
    repointed.external_data_configuration = external
    client.update_table(repointed, ["external_data_configuration"])
    theirs = [table(name).to_api_repr() for name in ("replaced", "repointed")]

    await store("orders", "id", "added", days="12")
    await store("replaced", "id", "added")
    await store("far", "id", root="s3://bucket")
    report = await published()
    assert (report["updated"], list(report["reasons"])) == (1, ["far", "replaced", "repointed"])
    assert {field.name for field in table("orders").schema} == {"id", "added", "day"}
    assert table("orders").external_data_configuration.source_uris == [f"gs://bucket/orders/day={d}/*" for d in "12"]

    await store("orders", "id")
    assert (await published())["updated"] == 1
    assert table("orders").external_data_configuration.hive_partitioning is None

    for known in (await records.known()).values():
        await records.missing(known, time.time())
    assert await published() == {"dropped": 1}
    assert [table(each.table_id).to_api_repr() for each in client.list_tables(lake.zone)] == theirs
