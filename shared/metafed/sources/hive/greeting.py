"""Finds out what is at a Hive source's addresses: a metastore of some version, a locked door, or a metafed."""

import asyncio
import time
from typing import Any

from metafed.config.hive import HiveConfig
from metafed.sources.base import Greeting
from metafed.sources.breaker import Breaker
from metafed.sources.hive.relays import open_relay
from metafed.sources.hive_relay import NO_SETTINGS, HiveRelay
from metafed.sources.refusals import IsMetafed, NotLetIn
from metafed.wire.hive_messages import METAFED_SETTING, HiveFailure, decode_reply, encode_call

CALL_SECONDS = 5


async def greet_metastore(config: HiveConfig) -> Greeting:
    """Asks at every address, since failover can lead to any of them. One that answers is enough."""
    singles = [config.model_copy(update={"uri": address.geturl()}) for address in config.addresses]
    outcomes = await asyncio.gather(*map(_greet_one, singles), return_exceptions=True)
    most_telling = next(
        outcome for kind in (IsMetafed, Greeting, NotLetIn, object) for outcome in outcomes if isinstance(outcome, kind)
    )
    if isinstance(most_telling, BaseException):
        raise most_telling
    return most_telling


async def refuse_metafed(relay: HiveRelay, deadline: float) -> None:
    if await _optional(relay, "get_config_value", deadline, name=METAFED_SETTING, defaultValue="") == "true":
        raise IsMetafed(relay.source_name)


async def _greet_one(config: HiveConfig) -> Greeting:
    relay = open_relay(config, Breaker(config.name, lambda: asyncio.sleep(0)))  # calls with a deadline pass it by
    try:
        await refuse_metafed(relay, CALL_SECONDS)
        started = time.monotonic()  # the connection is open by now
        version = await _optional(relay, "getVersion")
        seconds = time.monotonic() - started
        if version == "3.0":  # what every release before 4.0 says; catalogs came with 3.0
            version = "3.x" if await _optional(relay, "get_catalogs") else "2.x or earlier"
        return Greeting(seconds, f"Hive {version}" if version else None)
    finally:
        await relay.close()


async def _optional(relay: HiveRelay, method: str, deadline: float = CALL_SECONDS, /, **arguments: Any) -> Any:
    """None if the metastore lacks or refuses the call."""
    reply = await relay.read(NO_SETTINGS, encode_call(method, **arguments), deadline)
    try:
        return decode_reply(reply)
    except HiveFailure:
        return None
