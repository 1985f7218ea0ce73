"""Keeps a view reading the tables it was written for, although the federation has other names than its source.

Engines load a view in order to list, alter or drop it. So a refusal is not an error: it takes the place of the
database's name in the text, where it stops only a query, and the engine prints it.
"""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from typing import Any

from metafed.errors import NoSuchDatabase, Unsupported
from metafed.federation import Federation
from metafed.sources.base import Source
from metafed.wire import thrift
from metafed.wire.hive_api import hive_struct
from metafed.wire.thrift_fields import Value, split_list, split_struct, struct_list, struct_value
from metafed_router.hive.view_text import StoredView, ViewText

VIEW = b"_VIEW"  # ends the table types of a view and of a materialized one

# Kept in the source: a digest of the view's text, and the names in it that mean another source's database.
FOREIGN_DATABASES = "metafed.view.foreign-databases"

# method -> the field ids that lead to its tables
IN_REPLIES = {
    "get_table": (0,),
    "get_table_req": (0, 1),
    "get_table_objects_by_name": (0,),
    "get_table_objects_by_name_req": (0, 1),
    "get_all_materialized_view_objects_for_rewriting": (0,),
}
IN_REQUESTS = {
    **dict.fromkeys(("create_table", "create_table_with_environment_context", "create_table_with_constraints"), (1,)),
    **dict.fromkeys(("alter_table", "alter_table_with_environment_context", "alter_table_with_cascade"), (3,)),
    "create_table_req": (1, 1),
    "alter_table_req": (1, 4),
}
_TEXT_FIELDS = (9, 10, 11)  # of a Table
_REFUSAL = "metafed refuses this view: database {} of source {} {}"
_REFUSED = re.compile(_REFUSAL.format("(.+?)", r"\S+", ".+"))

_Edit = Callable[[Federation, Source, StoredView], Awaitable[StoredView]]


def can_be_misread(source: Source, federation: Federation) -> bool:
    """The primary's own names are the federation's, unless its settings say otherwise."""
    return source is not federation.sources[0] or source.names.renames or source.names.hides


async def reply_with_right_views(federation: Federation, source: Source, method: str, reply: bytes) -> bytes:
    return await _edit_message(federation, source, reply, IN_REPLIES.get(method), _outward)


async def request_with_right_views(federation: Federation, source: Source, method: str, request: bytes) -> bytes:
    return await _edit_message(federation, source, request, IN_REQUESTS.get(method), _inward)


async def as_seen_in(federation: Federation, source: Source, table: Any) -> Any:
    """For a decoded table."""
    if can_be_misread(source, federation):
        await _edit_table(federation, source, table, _outward)
    return table


async def _outward(federation: Federation, source: Source, view: StoredView) -> StoredView:
    digest, _, listed = view.parameters.get(FOREIGN_DATABASES, "").partition(":")
    foreign = set(listed.split(",")) if digest == _digest(view) else set()  # a direct client may have replaced it
    text = await asyncio.to_thread(ViewText, _without_note(view))
    names = {}
    for local_name in (text.needed | text.incidental) - foreign:
        name = source.names.to_federated(local_name)
        owner = await _owner(federation, name) if name else None
        if name and owner is source:
            misread = name.lower() != local_name and local_name in text.guessed
            why = "is renamed, and the text of the view could not be parsed"
            names[local_name] = _REFUSAL.format(local_name, source.name, why) if misread else name
        elif local_name in text.needed and await source.find_database(local_name):
            why = f"is shadowed by source {owner.name}" if owner else "is hidden in this federation"
            names[local_name] = _REFUSAL.format(local_name, source.name, why)
    return text.renamed(names)


async def _inward(federation: Federation, source: Source, view: StoredView) -> StoredView:
    text = await asyncio.to_thread(ViewText, _without_note(view))
    own, foreign = {}, set()
    for name in text.needed | text.incidental:
        local_name = source.names.to_local(name)
        if refused := _REFUSED.fullmatch(name):
            own[name] = refused[1]
        elif (owner := await _owner(federation, name)) is source and local_name:
            own[name] = local_name
            if local_name.lower() != name and name in text.guessed:
                raise Unsupported(
                    f"The view cannot be stored: metafed could not parse its text, so it cannot replace '{name}' "
                    f"with '{local_name}', the name of that database in source '{source.name}'"
                )
        elif owner or name not in text.guessed:
            foreign.add(name)
    for name, local_name in list(own.items()):
        if (twin := local_name.lower()) not in foreign:
            continue
        if name in text.incidental:
            del own[name]
        elif twin in text.incidental:
            foreign.remove(twin)
        else:
            raise Unsupported(
                f"The view cannot be stored in source '{source.name}': it reads both '{name}' and '{twin}', and "
                f"there both are spelled '{twin}'. Create it in a database of another source"
            )
    stored = text.renamed(own)
    # A current database matters to no table, so it is noted only where reading the view back would rename it.
    foreign -= {name for name in text.incidental if source.names.spelled(name).lower() == name}
    if not foreign:
        return stored
    note = f"{_digest(stored)}:{','.join(sorted(foreign))}"
    return stored._replace(parameters={**stored.parameters, FOREIGN_DATABASES: note})


async def _owner(federation: Federation, name: str) -> Source | None:
    try:
        return (await federation.owner(name)).source
    except NoSuchDatabase:
        return None


def _without_note(view: StoredView) -> StoredView:
    return view._replace(parameters={key: value for key, value in view.parameters.items() if key != FOREIGN_DATABASES})


def _digest(view: StoredView) -> str:
    return hashlib.sha256(f"{view.original or ''}\0{view.expanded or ''}".encode()).hexdigest()[:16]


async def _edit_table(federation: Federation, source: Source, table: Any, edit: _Edit) -> bool:
    """Whether that changed it."""
    if not (table.tableType or "").endswith(VIEW.decode()):
        return False
    view = StoredView(table.viewOriginalText, table.viewExpandedText, table.parameters or {})
    if (edited := await edit(federation, source, view)) == view:
        return False
    table.viewOriginalText, table.viewExpandedText, table.parameters = edited
    return True


async def _edit_message(
    federation: Federation, source: Source, message: bytes, path: tuple[int, ...] | None, edit: _Edit
) -> bytes:
    if path is None or not can_be_misread(source, federation) or VIEW not in message:
        return message

    async def edited(value: Value, path: tuple[int, ...]) -> Value:
        wire_type, data = value
        if wire_type == thrift.LIST and data[0] == thrift.STRUCT:
            return struct_list([(await edited((thrift.STRUCT, element), path))[1] for element in split_list(data)])
        if wire_type != thrift.STRUCT or VIEW not in data:
            return value
        fields = split_struct(data)
        if not path:
            table, _ = thrift.decode_struct(hive_struct("Table"), data)
            if await _edit_table(federation, source, table, edit):
                written = split_struct(thrift.encode_struct(table))
                fields = dict(sorted((fields | {n: written[n] for n in _TEXT_FIELDS if n in written}).items()))
        elif path[0] in fields:
            fields[path[0]] = await edited(fields[path[0]], path[1:])
        return struct_value(fields)

    size = thrift.header_size(message)
    return message[:size] + (await edited((thrift.STRUCT, message[size:]), path))[1]
