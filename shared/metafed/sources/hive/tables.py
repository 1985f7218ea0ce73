"""Reads table structs for metafed's own use."""

from typing import Any

from metafed.sources.hive_relay import HiveRelay, SessionSettings
from metafed.wire.hive_api import hive_struct

TABLES_PER_CALL = 100
INSERT_ONLY_TABLES = 2  # Hive 3 refuses to show one to a client that does not claim this capability


async def fetch_table(relay: HiveRelay, settings: SessionSettings, database: str, name: str) -> Any:
    request = hive_struct("GetTableRequest")(dbName=database, tblName=name, capabilities=_capabilities())
    return (await relay.ask(settings, "get_table_req", req=request)).table


async def fetch_tables(relay: HiveRelay, settings: SessionSettings, database: str, names: list[str]) -> Any:
    request = hive_struct("GetTablesRequest")(dbName=database, tblNames=names, capabilities=_capabilities())
    return (await relay.ask(settings, "get_table_objects_by_name_req", req=request)).tables


def _capabilities() -> Any:
    return hive_struct("ClientCapabilities")(values=[INSERT_ONLY_TABLES])
