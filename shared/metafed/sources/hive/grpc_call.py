"""One Thrift call in the form that a gRPC metastore takes, and its answer as a Thrift reply. No I/O."""

import functools

from grpc import StatusCode

from metafed.errors import Unsupported
from metafed.sources.hive.grpc_forms import NEWER_FORMS, newer_request, older_result
from metafed.wire import thrift
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_forms import NOT_RESENT
from metafed.wire.hive_grpc import SERVICE, exceptions_meant
from metafed.wire.hive_messages import UNKNOWN_METHOD
from metafed.wire.protobuf import from_thrift, to_thrift
from metafed.wire.protobuf.schema import methods_by_call, rpc_named
from metafed.wire.thrift import ApplicationError, Record, fields_of

# The protobuf form lacks these, and a call means something else without them.
_INDISPENSABLE = {
    "AddPartitionsRequest": "partitionColSchema",
    "AlterPartitionsRequest": "partitionColSchema",
    "AlterTableRequest": "expectedParameterKey",
    "GetPartitionsPsWithAuthRequest": "partNames",
}


@functools.cache
def _calls_by_method() -> dict[bytes, str]:
    calls = {method: call for call, method in methods_by_call().items()}
    calls |= {method: calls[newer] for method, (newer, _) in NEWER_FORMS.items()}
    return {method.encode(): call for method, call in calls.items()}


def unknown_method(header: thrift.Header) -> bytes:
    error = ApplicationError(message=f"Invalid method name: '{header.name.decode()}'", type=UNKNOWN_METHOD)
    return _message(thrift.EXCEPTION, header, error)


def has_call(header: thrift.Header) -> bool:
    return header.name in _calls_by_method()


class GrpcCall:
    def __init__(self, header: thrift.Header) -> None:
        self._header = header
        self._method = header.name.decode()
        self._rpc = rpc_named(_calls_by_method()[header.name])
        self.path = f"/{SERVICE}/{self._rpc.name}"

    def request(self, message: bytes) -> bytes:
        rpc = self._rpc
        arguments, _ = thrift.decode_struct(hive_struct(f"{self._method}_args"), message, self._header.size)
        if self._method in NEWER_FORMS:
            record = newer_request(self._method, arguments, rpc)
        else:
            record = (getattr(arguments, rpc.argument) or rpc.request()) if rpc.argument else arguments
        if (field := _INDISPENSABLE.get(rpc.request.__name__)) and getattr(record, field):
            raise Unsupported(f"{rpc.method} is refused: the source is reached over gRPC, which cannot carry '{field}'")
        # Encoding it again writes out Thrift's defaults, which protobuf does not know.
        return from_thrift.message_of(rpc.request_name, rpc.request, thrift.encode_struct(record))

    def reply(self, response: bytes) -> bytes:
        result = to_thrift.result_in(self._rpc, response)
        body = to_thrift.encoded(older_result(self._method, result) if self._method in NEWER_FORMS else result)
        return thrift.encode_message(thrift.REPLY, self._header.name, self._header.sequence, body)

    def failure(self, code: StatusCode, details: str, exception: str | None) -> bytes | None:
        """None unless the status shows that the metastore itself refused the call."""
        if code is StatusCode.UNIMPLEMENTED:
            return unknown_method(self._header)
        meant = exceptions_meant(code, details, exception)
        return self.thrown(meant, details or code.name) if meant else None

    def thrown(self, exceptions: tuple[str, ...], message: str) -> bytes:
        """A reply with the first of these that the method declares."""
        result = hive_struct(f"{self._method}_result")
        declared = {arguments[0].__name__: name for number, _, name, arguments, _ in fields_of(result) if number}
        for exception in (*exceptions, "MetaException"):
            if field := declared.get(exception):
                return _message(thrift.REPLY, self._header, result(**{field: hive_struct(exception)(message=message)}))
        return _message(thrift.EXCEPTION, self._header, ApplicationError(message=message, type=NOT_RESENT))


def _message(kind: int, header: thrift.Header, body: Record) -> bytes:
    return thrift.encode_message(kind, header.name, header.sequence, thrift.encode_struct(body))
