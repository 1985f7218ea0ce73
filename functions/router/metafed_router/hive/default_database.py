"""Spark does not start unless `default` exists, so an empty one stands in where a caller has none."""

from metafed.errors import NoSuchDatabase
from metafed.wire.hive_api import hive_struct
from metafed_router.hive.exchange import Exchange

DEFAULT = "default"
NO_LOCATION = "file:///dev/null"  # Spark cannot read a database that has none, and nothing can be written here


def stands_in(exchange: Exchange, error: Exception) -> bool:
    """Whether the error should give way to the empty `default`. Its tables are missing like any others."""
    asks_for_default = [database.lower() for database, _ in exchange.call.targets] == [DEFAULT]
    return isinstance(error, NoSuchDatabase) and asks_for_default and exchange.method.describes_database


def empty_default(exchange: Exchange) -> bytes:
    description = "Presented by metafed; it holds no tables"
    database = hive_struct("Database")(name=DEFAULT, description=description, locationUri=NO_LOCATION, parameters={})
    return exchange.success(database)
