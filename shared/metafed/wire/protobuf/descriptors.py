"""The schema as protobuf descriptors, and the message classes that come of them."""

import functools
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto

from metafed.wire import thrift
from metafed.wire.hive_grpc import PACKAGE, SERVICE
from metafed.wire.protobuf import differences, schema
from metafed.wire.protobuf.schema import SEQUENCES, Struct

_Field = FieldDescriptorProto
_SCALARS = {
    thrift.BOOL: _Field.TYPE_BOOL,
    thrift.BYTE: _Field.TYPE_INT32,
    thrift.I16: _Field.TYPE_INT32,
    thrift.I32: _Field.TYPE_INT32,
    thrift.I64: _Field.TYPE_INT64,
    thrift.DOUBLE: _Field.TYPE_DOUBLE,
    thrift.STRING: _Field.TYPE_STRING,
}
_PAIR = "MapStringListStringEntry"  # protobuf's own maps cannot have lists as keys


def file_descriptor() -> FileDescriptorProto:
    return _Builder().file


@functools.cache
def pool() -> descriptor_pool.DescriptorPool:
    """Not the default one, where a program may have put classes generated from Hive's own file."""
    made = descriptor_pool.DescriptorPool()
    made.AddSerializedFile(file_descriptor().SerializeToString())
    return made


@functools.cache
def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(pool().FindMessageTypeByName(f"{PACKAGE}.{name}"))


class _Builder:
    def __init__(self) -> None:
        self.file = FileDescriptorProto(name="hive_metastore.proto", package=PACKAGE, syntax="proto3")
        self._defined: set[str] = set()
        service = self.file.service.add(name=SERVICE.rpartition(".")[2])
        for rpc in map(schema.rpc_named, schema.methods_by_call()):
            request = self._struct(rpc.request_name, rpc.request)
            response = self._struct(rpc.response_name, rpc.response)
            service.method.add(name=rpc.name, input_type=request, output_type=response)
        for enum in differences.ENUM_FIELDS:
            values = self.file.enum_type.add(name=enum).value
            for number, name in schema.enum_values(enum).items():
                values.add(name=name, number=number)

    def _new(self, name: str) -> DescriptorProto | None:
        if name in self._defined:
            return None
        self._defined.add(name)
        return self.file.message_type.add(name=name)

    def _struct(self, name: str, record: Struct) -> str:
        if (message := self._new(name)) is not None:
            if union := differences.UNIONS.get(record.__name__):
                message.oneof_decl.add(name=union)
            for field in schema.carried_fields(record):
                self._add_field(message, field, in_union=bool(union))
        return _qualified(name)

    def _add_field(self, message: DescriptorProto, field: schema.Field, in_union: bool) -> None:
        described = message.field.add(name=field.name, number=field.number, label=_Field.LABEL_OPTIONAL)
        wire_type, arguments = thrift.STRING if field.as_text else field.wire_type, field.arguments
        if wire_type in SEQUENCES and not field.wrapped:
            described.label = _Field.LABEL_REPEATED
            wire_type, arguments = arguments[:2]
        if wire_type == thrift.MAP:
            described.label, described.type = _Field.LABEL_REPEATED, _Field.TYPE_MESSAGE
            described.type_name = self._map_entry(message, field)
        elif field.enum:
            described.type, described.type_name = _Field.TYPE_ENUM, _qualified(field.enum)
        else:
            self._set_type(described, wire_type, arguments)
        if field.attribute in differences.MARKED_OPTIONAL:
            described.proto3_optional = True
            message.oneof_decl.add(name=f"_{field.name}")
        if in_union or described.proto3_optional:
            described.oneof_index = len(message.oneof_decl) - 1

    def _map_entry(self, message: DescriptorProto, field: schema.Field) -> str:
        if field.arguments[0] in SEQUENCES:
            name, entry = _PAIR, self._new(_PAIR)
        else:
            words = (word[0].upper() + word[1:] for word in field.name.split("_"))
            entry = message.nested_type.add(name=f"{''.join(words)}Entry", options={"map_entry": True})
            name = f"{message.name}.{entry.name}"
        if entry is not None:
            self._set_type(entry.field.add(name="key", number=1, label=_Field.LABEL_OPTIONAL), *field.arguments[:2])
            self._set_type(entry.field.add(name="value", number=2, label=_Field.LABEL_OPTIONAL), *field.arguments[2:4])
        return _qualified(name)

    def _set_type(self, described: FieldDescriptorProto, wire_type: int, arguments: Any) -> None:
        if wire_type in _SCALARS:
            described.type = _Field.TYPE_BYTES if arguments == "BINARY" else _SCALARS[wire_type]
            return
        described.type = _Field.TYPE_MESSAGE
        if wire_type == thrift.STRUCT:
            described.type_name = self._struct(schema.message_name(arguments[0]), arguments[0])
            return
        name, field_name = schema.wrapper_of(arguments)
        described.type_name = _qualified(name)
        if (wrapper := self._new(name)) is not None:
            self._set_type(wrapper.field.add(name=field_name, number=1, label=_Field.LABEL_REPEATED), *arguments[:2])


def _qualified(name: str) -> str:
    return f".{PACKAGE}.{name}"
