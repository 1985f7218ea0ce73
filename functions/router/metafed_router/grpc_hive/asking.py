"""Sends a Thrift call through `dispatch`, and gathers its reply."""

import asyncio
from typing import Any

from metafed.directory import Directory
from metafed.errors import TooLarge, Unavailable
from metafed.sources.hive_relay import ReplyFlow
from metafed.wire.hive_grpc import MAX_REPLY_BYTES
from metafed.wire.hive_messages import decode_reply, encode_call
from metafed_router.hive.call import decode_call
from metafed_router.hive.dispatch import dispatch
from metafed_router.hive.exchange import Session
from metafed_router.hive.warm_reads import WarmReads


async def reply_to(directory: Directory, session: Session, message: bytes) -> bytes:
    """If the caller gives up, a call that is under way runs to its end, once, and is audited."""
    sink = _Sink()
    if not WarmReads(directory, session, sink).send(message):
        dispatch(directory, session, await decode_call(message), sink)
    return await sink.reply


async def ask(directory: Directory, session: Session, method: str, /, **arguments: Any) -> Any:
    return decode_reply(await reply_to(directory, session, encode_call(method, **arguments)))


class _Sink:
    __slots__ = ("_parts", "_size", "reply")

    def __init__(self) -> None:
        self.reply: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._parts: list[bytes] = []
        self._size = 0

    def send_part(self, data: bytes, flow: ReplyFlow) -> None:
        self._parts.append(data)
        self._size += len(data)
        if self._size > MAX_REPLY_BYTES and not self.reply.done():
            self.reply.set_exception(TooLarge(f"Over gRPC, a reply may have at most {MAX_REPLY_BYTES // 2**20} MB"))
        if self.reply.done():
            flow.abandon("the client no longer waits for it")

    def send_end(self, data: bytes) -> None:
        if not self.reply.done():
            self.reply.set_result(b"".join([*self._parts, data]) if self._parts else data)
        self._parts.clear()

    def cut_off(self) -> None:
        if not self.reply.done():  # only the reply to a read is passed on in parts
            self.reply.set_exception(Unavailable("The source's reply broke off"))
