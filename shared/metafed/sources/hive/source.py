"""A Hive metastore behind the neutral interface."""

import time
from typing import Any

from metafed.config.hive import HiveConfig
from metafed.errors import SourceUnavailable
from metafed.sources.base import Greeting, Source
from metafed.sources.breaker import Breaker
from metafed.sources.hive.relays import open_relay
from metafed.sources.hive_relay import NO_SETTINGS, HiveRelay
from metafed.wire.hive_messages import HiveFailure, decode_reply, encode_call

TRIAL_SECONDS = 2
LOOKUP_SECONDS = 5
LISTING_SECONDS = 30
METAFED_SETTING = "metafed.endpoint"  # metafed answers "true"; a metastore refuses to show it


class HiveSource(Source):
    names_per_listing = 20_000
    advice = (
        "Check `uri`, that the metastore is running and that metafed's network reaches it. If it takes the connection "
        "and then says nothing or hangs up, check `framed`, and that it does not ask for Kerberos"
    )
    hive: HiveRelay

    def __init__(self, config: HiveConfig) -> None:
        super().__init__(config)
        self.hive = open_relay(config, Breaker(config.name, self._trial))

    async def greet(self) -> Greeting:
        marker = await self._optional("get_config_value", name=METAFED_SETTING, defaultValue="")
        started = time.monotonic()  # the connection is open by now
        version = await self._optional("getVersion")
        seconds = time.monotonic() - started
        if marker == "true":
            return Greeting(seconds, is_metafed=True)
        if version == "3.0":  # what every release before 4.0 says; catalogs came with 3.0
            version = "3.x" if await self._optional("get_catalogs") else "2.x or earlier"
        return Greeting(seconds, version and f"Hive {version}")

    async def list_databases(self) -> list[str]:
        return list(await self._check(LISTING_SECONDS, "get_all_databases"))

    async def find_database(self, name: str) -> list[str]:
        if name.startswith("@"):  # a metastore would read that as a catalog
            return []
        database = await self._check(LOOKUP_SECONDS, "get_database", name=name)
        return [database.name] if database and database.name.lower() == name.lower() else []  # Hive ignores spaces

    async def list_tables(self, database: str) -> list[str]:
        return list(await self.hive.ask(NO_SETTINGS, "get_all_tables", db_name=database))

    async def close(self) -> None:
        await self.hive.close()

    async def _trial(self) -> None:
        await self._check(TRIAL_SECONDS, "get_database", name="default")

    async def _optional(self, method: str, /, **arguments: Any) -> Any:
        """None if the metastore lacks or refuses the call."""
        reply = await self.hive.read(NO_SETTINGS, encode_call(method, **arguments), LOOKUP_SECONDS)
        try:
            return decode_reply(reply)
        except HiveFailure:
            return None

    async def _check(self, deadline: float, method: str, /, **arguments: Any) -> Any:
        reply = await self.hive.read(NO_SETTINGS, encode_call(method, **arguments), deadline)
        try:
            return decode_reply(reply)
        except HiveFailure as failure:
            if failure.kind == "NoSuchObjectException":
                return None
            raise SourceUnavailable(self.name, f"{method} failed: {failure}") from None
