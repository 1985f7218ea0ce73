import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metafed.errors import InvalidRequest, TooLarge
from metafed.wire import thrift
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_messages import encode_call
from metafed.wire.thrift import INT32
from metafed.wire.thrift_scanner import MessageScanner, edit_message
from metafed_router.hive.call import Call
from metafed_router.hive.framing import MessageSplitter
from tests.testbed.hive_calls import METHODS, filled

# A value is its wire type and its content, so that the expected bytes come from an encoder of the test's own.
scalars = st.one_of(
    st.tuples(st.just(thrift.STRING), st.text(max_size=12)),
    st.tuples(st.just(thrift.I64), st.integers(-(2**62), 2**62)),
    st.tuples(st.just(thrift.BOOL), st.booleans()),
)


def structs(values):
    return st.tuples(st.just(thrift.STRUCT), st.dictionaries(st.integers(0, 3), values, max_size=4))


def containers(values):
    repeated = st.tuples(values, st.integers(0, 3))
    return structs(values) | st.tuples(st.just(thrift.LIST), repeated) | st.tuples(st.just(thrift.MAP), repeated)


bodies = structs(st.recursive(scalars, containers, max_leaves=20))
plans = st.dictionaries(
    st.integers(0, 3), st.recursive(st.just("role"), lambda p: st.dictionaries(st.integers(0, 3), p))
)
cuts = st.lists(st.integers(1, 40), min_size=1)


def edit(_role, value):
    return value + ("-edited" if isinstance(value, str) else 1)


def encoded(value, plan=None):
    wire_type, content = value
    if wire_type == thrift.STRUCT:
        inner = plan if isinstance(plan, dict) else {}
        return b"".join(struct.pack("!bh", v[0], n) + encoded(v, inner.get(n)) for n, v in content.items()) + b"\0"
    if wire_type in (thrift.LIST, thrift.MAP):
        (element, count), width = content, 2 if wire_type == thrift.MAP else 1
        return bytes([element[0]] * width) + INT32.pack(count) + encoded(element, plan) * count * width
    if wire_type == thrift.BOOL:
        return bytes([content])
    content = edit(plan, content) if plan == "role" else content
    return (
        INT32.pack(len(content.encode())) + content.encode()
        if wire_type == thrift.STRING
        else struct.pack("!q", content)
    )


def message(body, plan=None):
    return thrift.encode_message(thrift.CALL, b"method", 1, encoded(body, plan))


def pieces(data, sizes):
    position = 0
    while position < len(data):
        yield data[position : (position := position + sizes[position % len(sizes)])]


@given(bodies, plans, cuts)
def test_edits_exactly_the_planned_values_however_the_message_is_cut(body, plan, sizes):
    scanner, output = MessageScanner(plan, edit), b""
    for piece in pieces(message(body), sizes):
        assert not scanner.done
        output += scanner.feed(piece)
    assert scanner.done
    assert output == message(body, plan)


@given(st.lists(bodies, min_size=1, max_size=4), cuts, st.booleans())
def test_a_stream_splits_into_its_messages(sent, sizes, framed):
    messages = [message(body) for body in sent]
    splitter, found = MessageSplitter(), []
    for piece in pieces(b"".join(INT32.pack(len(m)) + m if framed else m for m in messages), sizes):
        splitter.feed(piece)
        found += iter(splitter.next_message, None)
    assert found == messages
    assert not splitter.holds_bytes


@given(st.data())
def test_a_damaged_call_is_routed_or_refused_and_nothing_else(data):
    table = hive_struct("Table")(dbName="db", tableName="t", parameters={"k": "v"}, partitionKeys=[])
    damaged = bytearray(encode_call("alter_table", dbname="db", tbl_name="t", new_tbl=table))
    for position in data.draw(st.lists(st.integers(0, len(damaged) - 1), min_size=1, max_size=3)):
        damaged[position] = data.draw(st.integers(0, 255))
    splitter = MessageSplitter()
    splitter.feed(bytes(damaged))
    try:
        whole = splitter.next_message()
        call = whole and Call(whole)
    except InvalidRequest:
        return
    assert call is None or call.message in damaged


def test_a_skewed_table_can_be_decoded():
    skew = hive_struct("SkewedInfo")(skewedColValueLocationMaps={("a", "b"): "/data"})
    table = hive_struct("Table")(dbName="db", tableName="t", sd=hive_struct("StorageDescriptor")(skewedInfo=skew))
    assert Call(encode_call("create_table", tbl=table)).targets == [("db", "t")]


def test_a_decode_that_swells_is_stopped(monkeypatch):
    monkeypatch.setattr(thrift, "MAX_DECODED_OBJECTS", 100_000)
    empty_partitions = b"\x0f\0\x01\x0c" + INT32.pack(2**20) + bytes(2**20 + 1)
    with pytest.raises(TooLarge, match="at most 100000 values"):
        Call(thrift.encode_message(thrift.CALL, b"add_partitions", 1, empty_partitions))


@pytest.mark.parametrize("method", [m for m in METHODS if m.reply_plan], ids=lambda method: method.name)
def test_the_short_cut_for_a_metastores_replies_misses_nothing(method):
    reply = thrift.encode_message(thrift.REPLY, b"m", 1, thrift.encode_struct(filled(method.result, "db")))
    edited = edit_message(reply, method.reply_plan, edit, in_order=True)
    assert edited == edit_message(reply, method.reply_plan, edit) != reply
