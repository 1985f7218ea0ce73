"""Reads table structs with whichever calls a metastore has: 4.0.1 dropped the old ones."""

from typing import Any

from metafed.sources.hive_relay import HiveRelay, SessionSettings
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_messages import HiveFailure

INSERT_ONLY_TABLES = 2  # Hive 3 refuses to show one to a client that does not claim this capability


async def fetch_table(relay: HiveRelay, settings: SessionSettings, database: str, name: str) -> Any:
    try:
        request = hive_struct("GetTableRequest")(dbName=database, tblName=name, capabilities=_capabilities())
        return (await relay.ask(settings, "get_table_req", req=request)).table
    except HiveFailure as failure:
        if not failure.unknown_method:
            raise
    return await relay.ask(settings, "get_table", dbname=database, tbl_name=name)


async def fetch_tables(relay: HiveRelay, settings: SessionSettings, database: str, names: list[str]) -> Any:
    try:
        request = hive_struct("GetTablesRequest")(dbName=database, tblNames=names, capabilities=_capabilities())
        return (await relay.ask(settings, "get_table_objects_by_name_req", req=request)).tables
    except HiveFailure as failure:
        if not failure.unknown_method:
            raise
    return await relay.ask(settings, "get_table_objects_by_name", dbname=database, tbl_names=names)


def _capabilities() -> Any:
    return hive_struct("ClientCapabilities")(values=[INSERT_ONLY_TABLES])
