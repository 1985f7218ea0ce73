import asyncio

from google.auth.credentials import AnonymousCredentials
from google.cloud import dataplex_v1 as dataplex

from metafed.lakes.entities import Entity, EntityPartition, Format, FormatKind, Found
from metafed.lakes.scanning import AssetRecords
from metafed.lakes.zones import zone_in
from metafed.model.hive_types import parse_hive_type
from metafed.model.types import Column
from metafed.store.opening import open_store
from metafed.store.state import read_state

PARENT = "projects/acme/locations/us-central1"
BUCKET = "gs://landing"
PARQUET = Format(FormatKind.PARQUET)


def clients(url):
    options = {"transport": "rest", "credentials": AnonymousCredentials(), "client_options": {"api_endpoint": url}}
    return dataplex.DataplexServiceClient(**options), dataplex.MetadataServiceClient(**options)


def columns(**types):
    return tuple(Column(name, parse_hive_type(text)) for name, text in types.items())


def found(name, partitions=(), keys=None, asset="drop", folder=BUCKET, **fields):
    """Keys named p0, p1, ... stand for folders that are not in Hive's style."""
    keys, path = keys or {}, f"{folder}/{name}"
    hive_style = bool(keys) and "p0" not in keys
    fields = {"format": PARQUET, "columns": columns(a="int"), "partition_keys": columns(**keys)} | fields
    return Found(
        Entity(name, asset, path, hive_style=hive_style, **fields),
        [EntityPartition(tuple(values), f"{path}/{'/'.join(values)}") for values in partitions],
    )


def scanned(address, zone, work):
    """Runs `work` on the records of the asset `drop`, as a scan in another process would."""

    async def run():
        store = open_store(address)
        try:
            lake, _, zone_id = zone.partition("/zones/")
            return await work(AssetRecords(store, zone_in(await read_state(store), lake, zone_id).asset("drop")))
        finally:
            await store.close()

    return asyncio.run(run())


async def apply_all(records, *all_found):
    known = await records.known()
    return [await records.apply(each, "print", known.get(each.entity.data_path)) for each in all_found]
