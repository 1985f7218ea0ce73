"""Picks the transport that a Hive source's URIs name."""

from metafed.config.hive import HiveConfig
from metafed.sources.breaker import Breaker
from metafed.sources.hive.pool import ThriftPool
from metafed.sources.hive_relay import HiveRelay


def open_relay(config: HiveConfig, breaker: Breaker) -> HiveRelay:
    if config.over_http:
        from metafed.sources.hive.http_relay import HttpRelay  # aiohttp is slow to load

        return HttpRelay(config, breaker)
    return ThriftPool(config, breaker)
