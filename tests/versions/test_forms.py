"""The table of equivalents against the methods' specs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metafed.wire import thrift
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_equivalents import EQUIVALENTS
from metafed.wire.hive_forms import CannotCarry, forms_of
from metafed.wire.hive_messages import HiveFailure, decode_reply, encode_call
from metafed.wire.thrift import fields_of
from metafed.wire.thrift_fields import join_struct, split_struct, struct_value, text_value

PAIRS = [(method, other) for method, others in EQUIVALENTS.items() for other in others]


def parameters(method):
    arguments = fields_of(hive_struct(f"{method}_args"))
    is_request = arguments and arguments[0][1] == thrift.STRUCT and arguments[0][3][0].__name__.endswith("Request")
    return arguments, fields_of(arguments[0][3][0]) if is_request else arguments


def reply(method, fields):
    return thrift.encode_message(thrift.REPLY, method.encode(), 5, join_struct(fields))


@pytest.mark.parametrize(("method", "other"), PAIRS)
def test_each_field_lands_in_one_of_its_own_type(method, other):
    arguments, inside = parameters(method)
    types = {field[2]: field[1] for field in [*arguments, *inside]}
    moved = [types[name] for name in EQUIVALENTS[method][other].split()]
    other_arguments, other_inside = parameters(other)
    assert moved in ([field[1] for field in other_arguments], [field[1] for field in other_inside[: len(moved)]])


@pytest.mark.parametrize(("method", "other"), PAIRS)
def test_each_exception_keeps_its_kind_where_the_method_declares_it(method, other):
    form = next(form for form in forms_of(method) if form.other == other)
    declared = {field[3][0].__name__ for field in fields_of(hive_struct(f"{method}_result")) if field[0]}
    for number, _, _, thrown, _ in fields_of(hive_struct(f"{other}_result")):
        if number:
            with pytest.raises(HiveFailure, match="why") as failure:
                decode_reply(form.reply(reply(other, {number: struct_value({1: text_value("why")})})))
            kind = "MetaException" if other == "get_partition_names" else thrown[0].__name__
            nearest = "MetaException" if declared else "TApplicationException"
            assert failure.value.kind == (kind if kind in declared else nearest)


@given(st.dictionaries(st.integers(1, 300), st.text().map(text_value)))
def test_a_table_survives_both_ways_whatever_it_holds(fields):
    table = struct_value(fields)
    old, new = reply("get_table", {0: table}), reply("get_table_req", {0: struct_value({1: table})})
    assert forms_of("get_table")[0].reply(new) == old
    assert forms_of("get_table_req")[0].reply(old) == new
    call = thrift.encode_message(thrift.CALL, b"create_table_req", 5, join_struct({1: struct_value({1: table})}))
    sent = forms_of("create_table_req")[0].request(call)
    assert split_struct(sent, thrift.header_size(sent)) == {1: table}


def test_a_request_field_newer_than_metafed_is_not_dropped():
    call = encode_call("drop_table_req", dropTableReq=hive_struct("DropTableRequest")(dbName="d", tableName="t"))
    with pytest.raises(CannotCarry, match="field 99"):
        forms_of("drop_table_req")[0].request(call[:-2] + join_struct({99: text_value("new")}) + b"\0")
