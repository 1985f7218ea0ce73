"""Firestore's three calls that the store needs, with deadlines and retries of our own.

The library's would keep a request waiting for a minute, and report a resent write that took effect as a conflict.
Results are plain protobuf messages.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any

import grpc
from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError
from google.cloud.firestore_v1 import types
from google.cloud.firestore_v1.services.firestore import FirestoreAsyncClient
from google.cloud.firestore_v1.services.firestore.transports import FirestoreGrpcAsyncIOTransport

from metafed.errors import StoreUnavailable

DEADLINE_SECONDS = 5.0  # for a call with all its attempts
PAUSES = (0, 0.05, 0.25)  # before each attempt

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.max_reconnect_backoff_ms", 1_000),  # by default an outage would be prolonged by up to two minutes
]
_TURNED_AWAY = (exceptions.Aborted, exceptions.ResourceExhausted)  # not carried out, and worth another attempt
_PRECONDITION = (exceptions.AlreadyExists, exceptions.FailedPrecondition, exceptions.NotFound)
_IN_DOUBT = (exceptions.ServerError, exceptions.Cancelled)


class PreconditionFailed(Exception):
    """The write was not carried out."""


class ReplyLost(Exception):
    """The write may have been carried out, once."""


class FirestoreCalls:
    def __init__(self, database: str) -> None:
        self.documents = f"{database}/documents"
        self._database = database
        self._options: dict[str, Any] = {"retry": None, "metadata": [("google-cloud-resource-prefix", database)]}
        self._client: FirestoreAsyncClient | None = None
        self._channel: Any = None

    async def get(self, name: str) -> Any:
        # `GetDocument` answers alike for a missing document and for a missing database.
        request = types.BatchGetDocumentsRequest(database=self._database, documents=[name])
        replies = await self._read(lambda client: client.batch_get_documents(request, **self._options))
        return next((reply.found for reply in replies if reply.HasField("found")), None)

    async def query(self, query: types.StructuredQuery) -> list[Any]:
        request = types.RunQueryRequest(parent=self.documents, structured_query=query)
        replies = await self._read(lambda client: client.run_query(request, **self._options))
        return [reply.document for reply in replies if reply.HasField("document")]

    async def commit(self, write: types.Write) -> Any:
        """A write in doubt is sent again only if its precondition keeps it from taking effect twice."""
        request = types.CommitRequest(database=self._database, writes=[write])
        conditional = "current_document" in write
        in_doubt = False
        failure: Exception
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                for pause in PAUSES:
                    await asyncio.sleep(pause)
                    client = await self._connected()
                    doubted_before, in_doubt = in_doubt, True
                    try:
                        reply = await client.commit(request, **self._options)
                        return types.CommitResponse.pb(reply).write_results[0]
                    except _IN_DOUBT as error:
                        failure = error
                        if not conditional:
                            break
                    except exceptions.GoogleAPICallError as error:
                        failure, in_doubt = error, doubted_before
                        if not isinstance(error, _TURNED_AWAY):
                            break
        except (TimeoutError, StoreUnavailable) as error:
            failure = error
        if in_doubt:
            raise ReplyLost
        later_than_stored = isinstance(failure, exceptions.InvalidArgument) and "base version" in str(failure)
        if conditional and (isinstance(failure, _PRECONDITION) or later_than_stored):
            raise PreconditionFailed
        raise self._unavailable(failure)

    async def close(self) -> None:
        if self._client:
            self._client = None
            await self._channel.close()

    async def _read(self, call: Callable[[FirestoreAsyncClient], Awaitable[Any]]) -> list[Any]:
        failure: Exception
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                for pause in PAUSES:
                    await asyncio.sleep(pause)
                    try:
                        return [type(reply).pb(reply) async for reply in await call(await self._connected())]
                    except (*_IN_DOUBT, *_TURNED_AWAY) as error:
                        failure = error
        except (TimeoutError, exceptions.GoogleAPICallError) as error:
            failure = error
        raise self._unavailable(failure)

    async def _connected(self) -> FirestoreAsyncClient:
        """Waits for a connection, so that a write that could not be sent is known not to have happened."""
        if self._client is None:
            self._channel = self._new_channel()
            self._client = FirestoreAsyncClient(transport=FirestoreGrpcAsyncIOTransport(channel=self._channel))
        client, channel = self._client, self._channel
        while (state := channel.get_state(try_to_connect=True)) is not grpc.ChannelConnectivity.READY:
            if state in (grpc.ChannelConnectivity.TRANSIENT_FAILURE, grpc.ChannelConnectivity.SHUTDOWN):
                raise self._unavailable("no connection can be made")
            await channel.wait_for_state_change(state)
        return client

    def _new_channel(self) -> Any:
        if emulator := os.environ.get("FIRESTORE_EMULATOR_HOST"):
            return grpc.aio.insecure_channel(emulator, _CHANNEL_OPTIONS)
        try:
            host = f"{FirestoreGrpcAsyncIOTransport.DEFAULT_HOST}:443"
            return FirestoreGrpcAsyncIOTransport.create_channel(host, options=_CHANNEL_OPTIONS)
        except GoogleAuthError as error:
            raise self._unavailable(error) from None

    def _unavailable(self, cause: Exception | str) -> StoreUnavailable:
        if isinstance(cause, StoreUnavailable):
            return cause
        reason = f"it did not answer in {DEADLINE_SECONDS:g} s" if isinstance(cause, TimeoutError) else cause
        return StoreUnavailable(f"Firestore ({self._database}) cannot be used: {reason}")
