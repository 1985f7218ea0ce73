"""The stored half of the ownership index: the database names last seen at each source."""

import math
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import orjson

from metafed.config.source import SourceConfig
from metafed.errors import StoreUnavailable
from metafed.store.base import Body, Store

HEADS = "listings"
SHARDS = "listing_shards"
SHARD_BYTES = 800_000


class Listing(NamedTuple):
    names: list[str]  # as the source spells them, before `databases`, `prefix` and `rename`
    listed_at: float  # Unix time at which the source was asked


def listing_key(federation: str, source: SourceConfig) -> str:
    return f"{federation}/{source.name}/{source.location_id}"


async def load_listing(store: Store, key: str) -> Listing | None:
    for _ in range(5):
        head = await store.get(HEADS, key)
        if head is None:
            return None
        shards = [await store.get(SHARDS, shard_key) for shard_key in head.body["shards"]]
        if all(shards):  # otherwise a newer listing replaced this one while it was being read
            rest = (name for shard in shards if shard for name in shard.body["names"])
            return Listing([*head.body["names"], *rest], head.body["listed_at"])
    raise StoreUnavailable(f"The stored database names of {key} are incomplete")


async def save_listing(store: Store, key: str, listing: Listing) -> None:
    """Stores a complete listing unless a later one is there. Readers see all of one listing or all of another."""
    first, *rest = _sharded(listing.names)
    generation = secrets.token_hex(8)
    shard_keys = [f"{key}/{generation}/{number}" for number in range(len(rest))]
    for shard_key, names in zip(shard_keys, rest, strict=True):
        await store.create(SHARDS, shard_key, {"names": names, "written_at": time.time()})

    obsolete: list[str] = []

    def keep_the_later(current: Body | None) -> Body | None:
        nonlocal obsolete
        if current and current["listed_at"] >= listing.listed_at:
            obsolete = [shard_key for shard_key in shard_keys if shard_key not in current["shards"]]
            return None
        obsolete = current["shards"] if current else []
        return {"names": first, "shards": shard_keys, "listed_at": listing.listed_at}

    await store.update(HEADS, key, keep_the_later)
    for shard_key in obsolete:
        await store.delete(SHARDS, shard_key)


async def amend_listing(store: Store, key: str, spellings: Mapping[str, Iterable[str]]) -> None:
    """Changes single names, given in lower case. Any listing later than the stored one still replaces the result."""
    if listing := await load_listing(store, key):
        names = [name for name in listing.names if name.lower() not in spellings]
        names += (name for found in spellings.values() for name in found)
        await save_listing(store, key, Listing(names, math.nextafter(listing.listed_at, math.inf)))


def _sharded(names: Iterable[str]) -> Iterator[list[str]]:
    shard: list[str] = []
    size = 0
    for name in names:
        if size > SHARD_BYTES:
            yield shard
            shard, size = [], 0
        shard.append(name)
        size += len(orjson.dumps(name)) + 1
    yield shard
