"""A Hive metastore behind the neutral interface."""

from typing import Any

from metafed.config.hive import HiveConfig
from metafed.errors import SourceUnavailable
from metafed.sources.base import Greeting, Source
from metafed.sources.breaker import Breaker
from metafed.sources.catalog import Asker, Catalog
from metafed.sources.hive.bridging import BridgingRelay
from metafed.sources.hive.greeting import greet_metastore, refuse_metafed
from metafed.sources.hive.partitioned import PartitionedHiveCatalog
from metafed.sources.hive.relays import open_relay
from metafed.sources.hive_relay import NO_SETTINGS, HiveRelay
from metafed.wire.hive_messages import HiveFailure, decode_reply, encode_call

TRIAL_SECONDS = 2
LOOKUP_SECONDS = 5
LISTING_SECONDS = 30

_THRIFT_ADVICE = (
    "Check `uri`, that the metastore is running and that metafed's network reaches it. If it takes the connection "
    "and then says nothing or hangs up, check `framed`, and that it does not ask for Kerberos"
)
_HTTP_ADVICE = (
    "Check `uri` with its path (Hive's default is /metastore), that the metastore is running, that metafed's network "
    "reaches it, and that the variable named by `token` is set for every function"
)
_ADVICE = {
    "http": _HTTP_ADVICE,
    "grpc": "Check `uri`, `token` and `ca_certificates`, and that metafed's network reaches the service",
    "dataproc": "Check the resource name, metafed's `metastore.services.get` on it, and the network",
}


class HiveSource(Source):
    names_per_listing = 20_000
    hive: HiveRelay

    def __init__(self, config: HiveConfig) -> None:
        super().__init__(config)
        self._config = config
        self._is_a_metastore = False
        self.advice = _ADVICE.get(config.transport, _THRIFT_ADVICE)
        self.hive = BridgingRelay(open_relay(config, Breaker(config.name, self._trial)))

    async def greet(self) -> Greeting:
        return await greet_metastore(self._config)

    def catalog(self, asker: Asker) -> Catalog:
        return PartitionedHiveCatalog(self.hive, asker)

    async def list_databases(self) -> list[str]:
        return list(await self._check(LISTING_SECONDS, "get_all_databases"))

    async def find_database(self, name: str) -> list[str]:
        if name.startswith("@"):  # a metastore would read that as a catalog
            return []
        database = await self._check(LOOKUP_SECONDS, "get_database", name=name)
        if database:
            found = [database.name]
        else:  # it says "no such database" also when its own database is down, which a listing does not hide
            pattern = name if name.isascii() and name.replace("_", "a").isalnum() else "default"
            found = await self._check(LOOKUP_SECONDS, "get_databases", pattern=pattern)
        return [spelling for spelling in found if spelling.lower() == name.lower()]  # Hive ignores spaces around a name

    async def list_tables(self, database: str) -> list[str]:
        return list(await self.hive.ask(NO_SETTINGS, "get_all_tables", db_name=database))

    async def close(self) -> None:
        await self.hive.close()

    async def _trial(self) -> None:
        await self._check(TRIAL_SECONDS, "get_database", name="default")

    async def _check(self, deadline: float, method: str, /, **arguments: Any) -> Any:
        if not self._is_a_metastore:  # a config file's sources have not been through the registry's checks
            await refuse_metafed(self.hive, deadline)
            self._is_a_metastore = True
        reply = await self.hive.read(NO_SETTINGS, encode_call(method, **arguments), deadline)
        try:
            return decode_reply(reply)
        except HiveFailure as failure:
            if failure.kind == "NoSuchObjectException":
                return None
            raise SourceUnavailable(self.name, f"{method} failed: {failure}") from None
