"""Picks the transport that a Hive source's URIs name."""

from metafed.config.hive import HiveConfig
from metafed.sources.breaker import Breaker
from metafed.sources.hive.pool import ThriftPool
from metafed.sources.hive_relay import HiveRelay


def open_relay(config: HiveConfig, breaker: Breaker) -> HiveRelay:
    if config.over_http:
        from metafed.sources.hive.http_relay import HttpRelay  # aiohttp is slow to load

        return HttpRelay(config, breaker)
    if config.transport == "grpc":
        from metafed.sources.hive.grpc_relay import GrpcRelay

        return GrpcRelay(config, breaker)
    if config.transport == "dataproc":
        from metafed.sources.hive.dataproc import DataprocRelay

        return DataprocRelay(config, breaker)
    return ThriftPool(config, breaker)
