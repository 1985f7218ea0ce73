"""A filled-in call of every Hive method, made from the specs, and a raw connection to send bytes on."""

import contextlib
import socket

from metafed.wire import thrift
from metafed.wire.hive_api import method_names
from metafed.wire.hive_messages import HiveFailure, decode_reply
from metafed_router.hive.methods import method_named
from metafed_router.hive.name_fields import shape_of
from tests.testbed.process import LOOPBACK
from tests.testbed.thrift_messages import read_message

METHODS = [method_named(name.encode()) for name in sorted(method_names())]
_SCALARS = {thrift.BOOL: False, thrift.DOUBLE: 1.0}


def filled_call(method, database, table="t"):
    """Every field is set. Those that the routing table takes for names get `database` and `table`."""
    arguments = filled(method.arguments, database, table)
    return thrift.encode_message(thrift.CALL, method.name.encode(), 7, thrift.encode_struct(arguments))


def filled(record, database, table="t"):
    return _filled(record, shape_of(record), database, table, ())


def _filled(record, shape, database, table, ancestors):
    names, children = {}, {}
    if shape:
        names = {field: table for _, field in shape.pairs} | {field: database for field, _ in shape.pairs}
        names |= dict.fromkeys(shape.qualified, f"{database}.{table}")
        children = dict(shape.children)

    def value(field, wire_type, arguments):
        if wire_type == thrift.STRING:
            return names.get(field, "hive" if field.startswith("cat") else "x")
        if wire_type == thrift.STRUCT:
            return _filled(arguments[0], children.get(field), database, table, (*ancestors, record))
        if wire_type in (thrift.LIST, thrift.SET):
            return (
                [] if arguments[0] == thrift.STRUCT and arguments[1][0] in ancestors else [value(field, *arguments[:2])]
            )
        return {} if wire_type == thrift.MAP else _SCALARS.get(wire_type, 1)

    fields = [field for field in thrift.fields_of(record) if field[1] != thrift.STRUCT or field[3][0] not in ancestors]
    return record(**{field: value(field, wire_type, arguments) for _, wire_type, field, arguments, _ in fields})


@contextlib.contextmanager
def raw_connection(port):
    """Gives a function that sends one message and returns the reply."""
    with socket.create_connection((LOOPBACK, port), timeout=60) as connection, connection.makefile("rb") as stream:

        def send(message):
            connection.sendall(message)
            return read_message(stream)[1]

        yield send


def failure_in(reply):
    """The message of the exception in a reply, or an empty text."""
    try:
        decode_reply(reply)
    except HiveFailure as failure:
        return str(failure)
    return ""
