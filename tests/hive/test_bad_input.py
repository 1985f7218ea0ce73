"""A bad message ends its own connection, reaches no source, and harms no other."""

import contextlib
import socket

import pytest

from metafed.wire import thrift
from metafed.wire.hive_messages import decode_reply, encode_call
from metafed.wire.thrift import INT32
from tests.testbed.process import LOOPBACK
from tests.testbed.thrift_messages import read_message

GOOD = encode_call("get_database", name="default")
MEGABYTE = bytes(2**20)


def get_partition(body):
    return thrift.encode_message(thrift.CALL, b"get_partition", 1, b"\x0b\0\x01\0\0\0\x07default" + body)


BAD = {
    "http": [b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"],
    "sasl": [b"\x01\0\0\0\x06GSSAPI"],
    "compact protocol": [b"\x82\x21\x01\x0cget_database\0"],
    "a reply": [GOOD[:3] + b"\x02" + GOOD[4:]],
    "huge name": [b"\x80\x01\0\x01\x7f\xff\xff\xff"],
    "negative length": [get_partition(b"\x0b\0\x02\xff\xff\xff\xff\0")],
    "unknown type": [get_partition(b"\x63\0\x02\0")],
    "deep structs": [get_partition(b"\x0c\0\x09" * 100_000)],
    "deep lists": [get_partition(b"\x0f\0\x09" + b"\x0f\0\0\0\x01" * 100_000)],
    "huge list": [get_partition(b"\x0f\0\x09\x0c\x7f\xff\xff\xff")],
    "huge frame": [INT32.pack(2**31 - 1) + GOOD],
    "huge message": [get_partition(b"\x0b\0\x09\x7f\xff\xff\xff"), *[MEGABYTE] * 120],
    "short frame": [INT32.pack(len(GOOD) - 5) + GOOD],
    "two calls in a frame": [INT32.pack(2 * len(GOOD)) + GOOD + GOOD],
    # A metastore would read the list as strings, and so find other fields than routing did.
    "false element type": [get_partition(b"\x0f\0\x03\x03\0\0\0\x01\0\0")],
}


def connect(shared):
    return socket.create_connection((LOOPBACK, shared.server.thrift_port), timeout=30)


@pytest.mark.parametrize("name", BAD)
def test_a_bad_message_closes_only_its_connection(shared, name):
    with connect(shared) as connection, contextlib.suppress(ConnectionError):
        for part in BAD[name]:
            connection.sendall(part)
        assert connection.recv(1) == b""
    assert shared.client.get_database("default").name == "default"
    assert "get_partition" not in shared.first_proxy.calls
    assert "Traceback" not in shared.server.log()


def test_a_truncated_message_holds_up_nobody(shared):
    with connect(shared) as connection:
        connection.sendall(GOOD[:-3])
        assert shared.client.get_database("default").name == "default"
    assert shared.client.get_database("default").name == "default"


@pytest.mark.parametrize("piece", [1, 7, 1000])
def test_calls_sent_ahead_and_in_pieces_are_answered_in_order(shared, piece):
    keys = [f"hive.key{number}" for number in range(6)]
    stream = b"".join(encode_call("get_config_value", name=key, defaultValue=key) + GOOD for key in keys)
    with connect(shared) as connection, connection.makefile("rb") as replies:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(stream), piece):
            connection.sendall(stream[start : start + piece])
        answers = [decode_reply(read_message(replies)[1]) for _ in range(12)]
    assert answers[::2] == keys
    assert {database.name for database in answers[1::2]} == {"default"}
