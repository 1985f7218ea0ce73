"""Replies that are ready, and are sent once the ownership index has caught up with them."""

from collections.abc import Awaitable, Callable

from metafed.errors import NotFound, Unsupported
from metafed.sources.base import Source
from metafed_router.iceberg.call import Call
from metafed_router.iceberg.failures import NoSuchView

Answer = Callable[[], Awaitable[None]]


def answer_with(call: Call, value: object) -> Answer:
    """None is a reply with no content."""
    return lambda: call.request.respond(204) if value is None else call.request.respond_json(value)


def without_support(source: Source, call: Call) -> Answer:
    """A federation advertises what any of its sources can do. One that has no views, say, simply holds none."""
    operation = call.operation
    if operation.lists == "identifiers" and operation.name != "listTables":
        return answer_with(call, {operation.lists: []})
    if operation.name == "reportMetrics":
        return answer_with(call, None)
    if operation.name in ("loadView", "viewExists", "dropView", "replaceView", "renameView"):
        levels, name = call.targets[0]
        raise NoSuchView(".".join(levels), name or "")
    if operation.name == "loadFunction":
        raise NotFound(f"Source '{source.name}' has no functions")
    raise Unsupported(f"Source '{source.name}' does not support {operation.name}")
