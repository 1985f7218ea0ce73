"""Thrift messages as bytes, so that encoding and decoding stay out of what is measured."""

import socket
import struct
from typing import Any

from hive_metastore import ThriftHiveMetastore
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.Thrift import TMessageType
from thrift.transport.TTransport import TMemoryBuffer

from tests.testbed.process import LOOPBACK
from tests.testbed.thrift_messages import read_message

SEQUENCE_ID_SIZE = 4


def header(method: str, kind: int) -> bytes:
    """What comes before the sequence id."""
    return struct.pack(">HHI", 0x8001, kind, len(method)) + method.encode()


def body_offset(method: str) -> int:
    return len(header(method, TMessageType.CALL)) + SEQUENCE_ID_SIZE


def encode(value: Any) -> bytes:
    buffer = TMemoryBuffer()
    value.write(TBinaryProtocolAccelerated(buffer))
    return bytes(buffer.getvalue())


def encode_call(method: str, *arguments: object) -> bytes:
    body = encode(getattr(ThriftHiveMetastore, f"{method}_args")(*arguments))
    return header(method, TMessageType.CALL) + bytes(SEQUENCE_ID_SIZE) + body


def decode_result(method: str, body: bytes) -> Any:
    """The value that a reply's body carries. Raises if it carries an error."""
    result = getattr(ThriftHiveMetastore, f"{method}_result")()
    result.read(TBinaryProtocolAccelerated(TMemoryBuffer(body)))
    if result.success is None:
        raise RuntimeError(f"{method} failed: {body[:500]!r}")
    return result.success


def connect(port: int) -> socket.socket:
    connection = socket.create_connection((LOOPBACK, port), timeout=120)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def fetch_reply(port: int, call: bytes) -> bytes:
    """The whole reply to a call, checked to be a success. Slow: for set-up only."""
    with connect(port) as connection, connection.makefile("rb") as stream:
        connection.sendall(call)
        method, reply = read_message(stream)
    decode_result(method, reply[body_offset(method) :])
    return reply


def exchange(connection: socket.socket, call: bytes, expected: bytes) -> None:
    """Send a call and read its reply, which must be `expected`."""
    connection.sendall(call)
    received = 0
    while received < len(expected):
        data = connection.recv(min(len(expected) - received, 1 << 18))
        if not data or not expected.startswith(data, received):
            raise RuntimeError(f"wrong reply at byte {received}: {data[:500]!r}")
        received += len(data)
