"""The store in the cloud. Writes carry preconditions: transactions starve when many writers contend.

A document's id is the hash of its key, since ids cannot hold every text. The key is also a bytes field, and paging
is a range over that one field, which Firestore indexes by itself.
"""

import hashlib
import re
import secrets
from typing import Any

from google.cloud.firestore_v1 import types

from metafed.errors import AlreadyExists, Conflict, MetafedError, StoreUnavailable
from metafed.store.base import (
    FORMAT,
    Body,
    Document,
    Store,
    StoreOutcomeUnknown,
    check_key,
    decode_body,
    encode_body,
    encode_key,
    end_of,
)
from metafed.store.firestore_calls import FirestoreCalls, PreconditionFailed, ReplyLost

_VERSION = re.compile(r"([0-9]{1,11})\.([0-9]{6}000)")  # a document's update time, which counts microseconds
_KEY = {"field_path": "key"}


class FirestoreStore(Store):
    def __init__(self, project: str, database: str) -> None:
        self._calls = FirestoreCalls(f"projects/{project}/databases/{database}")

    async def get(self, collection: str, key: str) -> Document | None:
        stored = await self._calls.get(self._name(collection, key))
        return _document(stored) if stored else None

    async def create(self, collection: str, key: str, body: Body) -> Document:
        check_key(key)
        return await self._put(collection, key, body, {"exists": False}, AlreadyExists, "already exists")

    async def replace(self, collection: str, key: str, body: Body, version: str) -> Document:
        return await self._put(collection, key, body, _unchanged(collection, key, version), Conflict, "has changed")

    async def delete(self, collection: str, key: str, version: str | None = None) -> None:
        name = self._name(collection, key)
        condition = None if version is None else _unchanged(collection, key, version)
        try:
            await self._calls.commit(types.Write(delete=name, current_document=condition))
        except PreconditionFailed:
            raise Conflict(f"{collection}/{key} has changed") from None
        except ReplyLost:
            if await self._read_back(collection, key):
                raise StoreOutcomeUnknown(collection, key, "no reply came") from None

    async def page(self, collection: str, prefix: str = "", after: str = "", limit: int = 100) -> list[Document]:
        start, end = encode_key(max(prefix, after)), end_of(prefix)
        if start >= end:
            return []
        query = {
            "from_": [{"collection_id": collection}],
            "order_by": [{"field": _KEY, "direction": "ASCENDING"}],
            "start_at": {"values": [{"bytes_value": start}], "before": after < prefix},
            "end_at": {"values": [{"bytes_value": end}], "before": True},
            "limit": limit,
        }
        return [_document(stored) for stored in await self._calls.query(types.StructuredQuery(query))]

    async def close(self) -> None:
        await self._calls.close()

    async def _put(
        self, collection: str, key: str, body: Body, condition: dict[str, Any], refusal: type[MetafedError], why: str
    ) -> Document:
        # Tells this write from any other. It also moves the update time, which a write of equal fields would not.
        write_id = secrets.token_hex(8)
        fields = {
            "key": {"bytes_value": encode_key(key)},
            "format": {"integer_value": FORMAT},
            "body": {"bytes_value": encode_body(body)},
            "write_id": {"string_value": write_id},
        }
        update = {"name": self._name(collection, key), "fields": fields}
        try:
            result = await self._calls.commit(types.Write(update=update, current_document=condition))
        except PreconditionFailed:
            raise refusal(f"{collection}/{key} {why}") from None
        except ReplyLost:
            result = await self._read_back(collection, key)
            if not result or result.fields["write_id"].string_value != write_id:
                # It may yet arrive, or have been overwritten. Calling it a conflict would get it applied twice.
                raise StoreOutcomeUnknown(collection, key, "no reply came") from None
        return Document(key, body, _version(result))

    async def _read_back(self, collection: str, key: str) -> Any:
        try:
            return await self._calls.get(self._name(collection, key))
        except StoreUnavailable:
            raise StoreOutcomeUnknown(collection, key, "the store then stopped answering") from None

    def _name(self, collection: str, key: str) -> str:
        return f"{self._calls.documents}/{collection}/{hashlib.sha256(encode_key(key)).hexdigest()}"


def _document(stored: Any) -> Document:
    fields = stored.fields
    body = decode_body(fields["format"].integer_value, fields["body"].bytes_value)
    return Document(fields["key"].bytes_value.decode(), body, _version(stored))


def _version(written: Any) -> str:
    return f"{written.update_time.seconds}.{written.update_time.nanos:09}"


def _unchanged(collection: str, key: str, version: str) -> dict[str, Any]:
    match = _VERSION.fullmatch(version)
    if not match or not int(match[1]):  # Firestore reads time zero as "does not exist"
        raise Conflict(f"{collection}/{key} has changed")
    return {"update_time": {"seconds": int(match[1]), "nanos": int(match[2])}}
