"""Thrift messages as protobuf messages, with no Python code run for a usual field.

Thrift's C codec is given specs that bear protobuf's field names and build dictionaries, and protobuf's C code makes a
message of those.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

from metafed.wire import thrift
from metafed.wire.protobuf import differences
from metafed.wire.protobuf.descriptors import message_class
from metafed.wire.protobuf.schema import SEQUENCES, Field, Rpc, Struct, carried_fields, wrapper_of

_Change = Callable[[Any], Any]
_codecs: dict[Struct, list[Any]] = {}
_building = threading.RLock()


class _Values(dict[str, Any]):
    """The codec passes all fields at once, as keywords, to a class that has a `__setattr__` of its own."""

    __slots__ = ()
    __setattr__ = dict.__setitem__


def message_of(message_name: str, record: Struct, data: bytes, start: int = 0) -> bytes:
    """The protobuf form of the struct at `start`."""
    decoded, _ = thrift.decode_struct(holder_of(record), data, start)
    message: bytes = message_class(message_name)(**values_in(record, decoded)).SerializeToString()
    return message


def response_of(rpc: Rpc, reply: bytes, start: int) -> bytes:
    """For a reply that reports success, whose result begins at `start`."""
    if rpc.returns_response and reply[start] != thrift.STOP:
        start += 3
    return message_of(rpc.response_name, rpc.response, reply, start)


def values_in(record: Struct, holder: thrift.Record) -> dict[str, Any]:
    return _changed(_changes(record), vars(holder))


@functools.cache
def holder_of(record: Struct) -> Struct:
    """The codec fills an outermost struct by setting attributes."""
    holder = thrift.record_type(record.__name__, [])
    with _building:
        holder.codec[1] = _codec(record)[1]
    return holder


def _codec(record: Struct) -> list[Any]:
    if record not in _codecs:
        codec = _codecs[record] = [_changing(changes) if (changes := _changes(record)) else _Values, ()]
        specs = {
            field.thrift_id: (field.thrift_id, field.wire_type, field.name, _arguments(*field[4:6]), None)
            for field in carried_fields(record)
        }
        codec[1] = tuple(specs.get(thrift_id) for thrift_id in range(max(specs, default=-1) + 1))
    return _codecs[record]


def _arguments(wire_type: int, arguments: Any) -> Any:
    if wire_type == thrift.STRUCT:
        return _codec(arguments[0])
    if wire_type in SEQUENCES:
        return arguments[0], _arguments(*arguments[:2]), arguments[2]
    if wire_type == thrift.MAP:
        return arguments[0], _arguments(*arguments[:2]), arguments[2], _arguments(*arguments[2:4]), False
    return arguments


def _changing(changes: dict[str, _Change]) -> type:
    return type("_Changed", (_Values,), {"__new__": lambda _, /, **values: _changed(changes, values)})


def _changed(changes: dict[str, _Change], values: dict[str, Any]) -> dict[str, Any]:
    for name, change in changes.items():
        if name in values:
            values[name] = change(values[name])
    return values


@functools.cache
def _changes(record: Struct) -> dict[str, _Change]:
    """For the few fields whose value has another shape in protobuf."""
    return {field.name: change for field in carried_fields(record) if (change := _change_of(field))}


def _change_of(field: Field) -> _Change | None:
    arguments = field.arguments
    if field.as_text:
        return str
    if field.enum in differences.ENUMS_COUNTED_FROM_ONE:
        return lambda number: number + 1
    if field.wrapped:
        name = wrapper_of(arguments)[1]
        return lambda values: {name: values}
    if field.wire_type in SEQUENCES and arguments[0] in SEQUENCES:
        name = wrapper_of(arguments[1])[1]
        return lambda lists: [{name: values} for values in lists]
    if field.wire_type == thrift.MAP and arguments[0] in SEQUENCES:
        name = wrapper_of(arguments[1])[1]
        return lambda entries: [{"key": {name: key}, "value": value} for key, value in entries.items()]
    if field.wire_type == thrift.MAP and arguments[2] in SEQUENCES:
        name = wrapper_of(arguments[3])[1]
        return lambda entries: {key: {name: values} for key, values in entries.items()}
    return None
