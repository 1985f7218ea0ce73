"""A gRPC client for Hive's service, and builders for its messages."""

import contextlib

import grpc
import pytest

from metafed.wire.hive_grpc import SERVICE
from metafed.wire.protobuf.descriptors import message_class
from metafed.wire.protobuf.schema import rpc_named
from tests.testbed.process import LOOPBACK

TEXT_SERDE = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"


class Client(contextlib.AbstractContextManager):
    """`client.GetTableReq(db_name=...)` makes that call."""

    def __init__(self, port, metadata=(), trusting=None):
        target, options = f"{LOOPBACK}:{port}", [("grpc.max_receive_message_length", -1)]
        if trusting:
            self.channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(trusting), options)
        else:
            self.channel = grpc.insecure_channel(target, options)
        self._metadata = tuple(metadata)

    def __exit__(self, *_):
        self.channel.close()

    def raw(self, name):
        return self.channel.unary_unary(f"/{SERVICE}/{name}")

    def __getattr__(self, name):
        rpc = rpc_named(name)

        def call(metadata=(), timeout=60, **fields):
            request = message_class(rpc.request_name)(**fields).SerializeToString()
            response = self.raw(name)(request, timeout=timeout, metadata=(*self._metadata, *metadata))
            return message_class(rpc.response_name).FromString(response)

        return call


def failure_of(call, *arguments, **fields):
    """The name of the status code, the exception in the trailers, and the details."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **fields)
    error = caught.value
    return error.code().name, dict(error.trailing_metadata() or ()).get("hive-exception"), error.details()


def bearer(token):
    return [("authorization", f"Bearer {token}")]


def storage():
    return {"cols": [{"name": "id", "type": "int"}], "serde_info": {"serialization_lib": TEXT_SERDE}}


def table(database, name, **fields):
    return {"db_name": database, "table_name": name, "sd": storage(), "table_type": "MANAGED_TABLE", **fields}
