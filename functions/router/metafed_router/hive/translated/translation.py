"""One call to be answered from a neutral catalog. Hive's many spellings of each parameter end here."""

import dataclasses
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from metafed.errors import InvalidRequest, NotFound, Unsupported
from metafed.model.entities import Table
from metafed.partitions.names import partition_values
from metafed.routing.rules import Holding
from metafed.sources.base import Source
from metafed.sources.catalog import NoSuchTable
from metafed.sources.partitioned_catalog import PartitionedCatalog, Values
from metafed.wire import thrift
from metafed.wire.hive_model import table_to_hive
from metafed.wire.thrift import Record, fields_of
from metafed_router.hive import views
from metafed_router.hive.exchange import Exchange
from metafed_router.hive.table_guards import refuse_transactional

_SPELLINGS = {
    "values": ("part_vals", "partVals", "partValues"),
    "partition_name": ("part_name", "partName", "name"),
    "partition_names": ("names", "partNames"),
    "limit": ("max_parts", "maxParts", "max_tables"),
    "table_names": ("tbl_names", "tblNames"),
    "pattern": ("pattern", "tablesPattern", "tableNamePattern"),
    "columns": ("colNames", "col_name"),
    "partitions": ("new_parts", "parts", "partitions", "new_part", "newPart"),
    "table": ("tbl", "new_tbl", "table"),
}


class Translation:
    def __init__(self, exchange: Exchange, owner: Holding[Source]) -> None:
        exchange.source = owner.source
        self.exchange = exchange
        self.owner = owner
        self.database = owner.local_name
        self.catalog = owner.source.catalog(exchange.asker)
        request = exchange.call.request
        self._parameters = request if type(request).__name__.endswith("Request") else exchange.call.arguments

    def get(self, parameter: str) -> Any:
        """None if the call does not give it."""
        found = (getattr(self._parameters, name, None) for name in _SPELLINGS.get(parameter, [parameter]))
        return next((value for value in found if value is not None), None)

    def listed(self, parameter: str) -> list[Any]:
        value = self.get(parameter)
        return value if isinstance(value, list) else [] if value is None else [value]

    def limited(self, items: Sequence[Any]) -> Sequence[Any]:
        limit = self.get("limit")
        return items if limit is None or limit < 0 else items[:limit]

    @property
    def partitioned(self) -> PartitionedCatalog:
        if not isinstance(self.catalog, PartitionedCatalog):
            raise Unsupported(f"The tables of source '{self.owner.source.name}' have no Hive partitions")
        return self.catalog

    async def table(self) -> Table:
        """The table that the call names."""
        name = self.exchange.call.targets[0][1]
        if not name:
            raise InvalidRequest(f"{self.exchange.method.name} needs a table name")
        try:
            return await self.catalog.get_table(self.database, name)
        except NoSuchTable:
            spellings = await self.spellings_of([name]) if self.catalog.tells_case_apart else []
            if not spellings:
                raise NoSuchTable(self.owner.name, name) from None
        return await self.catalog.get_table(self.database, spellings[0])

    async def spellings_of(self, names: list[str]) -> list[str]:
        """Hive's clients put names in lower case, so a catalog that tells case apart is searched for them."""
        if not self.catalog.tells_case_apart:
            return names
        by_folded: dict[str, list[str]] = {}
        for existing in await self.catalog.list_tables(self.database):
            by_folded.setdefault(existing.lower(), []).append(existing)
        spellings = []
        for name in names:
            found = by_folded.get(name.lower(), [])
            if len(found) > 1 and name not in found:
                raise InvalidRequest(f"'{name}' is ambiguous: database '{self.owner.name}' has {' and '.join(found)}")
            spellings += [name] if name in found else found
        return spellings

    def values_in(self, table: Table) -> Values:
        """The one partition that the call names, by values or by name."""
        name = self.get("partition_name")
        values = tuple(self.get("values") or ()) or (partition_values(table.partition_keys, name) if name else None)
        if not values or len(values) != len(table.partition_keys):
            keys = ", ".join(key.name for key in table.partition_keys) or "none"
            raise NotFound(f"That is not a partition of table '{table.name}', whose keys are {keys}")
        return values

    def named_values_in(self, table: Table, names: Iterable[str]) -> list[Values]:
        return [values for name in dict.fromkeys(names) if (values := partition_values(table.partition_keys, name))]

    async def hive_table(self, table: Table) -> Any:
        try:
            struct = table_to_hive(dataclasses.replace(table, database=self.owner.name))
        except Unsupported as error:
            raise Unsupported(f"Table '{self.owner.name}.{table.name}' cannot be shown: {error}") from None
        refuse_transactional(struct, self.owner.source, self.exchange.federation)
        return await views.as_seen_in(self.exchange.federation, self.owner.source, struct)

    def reply(self, value: object = None, **more: object) -> bytes:
        """A `_req` form wants the value as the first field of a response struct."""
        wrapper = self.wrapper
        if wrapper and not isinstance(value, wrapper):
            value = wrapper(**{field[2]: value for field in fields_of(wrapper)[:1]}, **more)
        return self.exchange.success(value)

    @property
    def wrapper(self) -> type[Record] | None:
        success = next((field for field in fields_of(self.exchange.method.result) if field[0] == 0), None)
        if success and success[1] == thrift.STRUCT and success[3][0].__name__.endswith(("Response", "Result")):
            wrapper: type[Record] = success[3][0]
            return wrapper
        return None


# Gives the reply, whole or in pieces.
Handler = Callable[[Translation], Awaitable[bytes | Iterable[bytes]]]
HANDLERS: dict[str, Handler] = {}


def handles(methods: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(methods.split(), handler))
        return handler

    return register
