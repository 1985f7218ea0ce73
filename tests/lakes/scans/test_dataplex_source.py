"""The source for a lake in Dataplex. It is tested against metafed's own Dataplex API, with no credentials."""

import decimal
import json
import urllib.request

import pyarrow as pa
import pytest

from metafed.config.lake import LakeConfig
from metafed.errors import NoSuchDatabase, SourceUnavailable, Unsupported
from metafed.identity.caller import ANYONE
from metafed.partitions.filters import EVERYTHING
from metafed.sources.base import open_source
from metafed.sources.catalog import Asker, NoSuchTable
from metafed.sources.lake import dataplex
from metafed.store.sqlite import SqliteStore
from tests.lakes.scans.support import parquet, text
from tests.testbed.server import Metafed

DB = "drop_zone"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    for city in ("Oslo", "Rome", "S%2FF"):
        parquet(data / "orders" / f"city={city}" / "a.parquet", id=[1], tags=[["x"]])
    parquet(data / "prices" / "a.parquet", price=[decimal.Decimal("1.25")])
    parquet(data / "maps" / "a.parquet", m=pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())))
    text(data / "people" / "p.csv", 'id;name\n1;"a;b"\n')
    text(data / "notes" / "n.csv", 'id,note\n1,"two\nlines"\n')
    zones = {"drop-zone": {"type": "raw", "assets": {"drop": {"uri": str(data)}}}}
    config = {"federations": {"main": {}}, "lakes": {"landing": {"zones": zones}}}
    with Metafed(config, tmp_path_factory.mktemp("server")) as server:
        urllib.request.urlopen(f"{server.url}/v1/scans", json.dumps({"job": "lakes", "wait": True}).encode()).close()
        yield server


@pytest.fixture
async def opened(server, monkeypatch):
    monkeypatch.setattr(dataplex, "PAGE_SIZE", 2)
    store, sources = SqliteStore(server.state / "metafed.db"), []

    def opened(lake="landing", endpoint=server.url):
        sources.append(open_source(LakeConfig(name="far", rank=1, kind="lake", lake=lake, endpoint=endpoint), store))
        return sources[-1]

    yield opened
    for each in (*sources, store):
        await each.close()


async def test_it_gives_the_same_tables_as_the_store_does(opened):
    async def seen(source, name):
        catalog = source.catalog(Asker(ANYONE))
        table = await catalog.get_table(DB, name)
        partitions = [each[:2] async for page in catalog.partitions(table, EVERYTHING) for each in page]
        return table.name, table.layout, table.location, table.partition_keys, table.parameters, partitions

    remote, own = opened(), opened(endpoint=None)
    assert await remote.list_databases() == [DB]
    assert await remote.list_tables(DB) == await own.list_tables(DB) == ["maps", "orders", "people", "prices"]
    for name in ("ORDERS", "people"):
        assert await seen(remote, name) == await seen(own, name)
    assert [values for values, _ in (await seen(remote, "orders"))[-1]] == [("Oslo",), ("Rome",), ("S/F",)]


@pytest.mark.parametrize(
    ("name", "error", "reason"),
    [
        ("notes", Unsupported, "line break"),
        ("prices", Unsupported, "precision and scale"),
        ("maps", Unsupported, "may hold a map"),
        ("absent", NoSuchTable, "absent"),
        ("orders/partitions", NoSuchTable, "no table"),
    ],
)
async def test_a_table_that_would_be_misread_or_is_missing_is_refused(opened, name, error, reason):
    with pytest.raises(error, match=reason):
        await opened().catalog(Asker(ANYONE)).get_table(DB, name)


async def test_a_missing_zone_is_not_found_and_a_missing_lake_is_an_outage(opened):
    with pytest.raises(NoSuchDatabase):
        await opened().list_tables("absent")
    with pytest.raises(SourceUnavailable, match="404"):
        await opened("absent").find_database(DB)
