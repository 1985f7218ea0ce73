"""A client's TCP connection: cuts its bytes into calls, and writes their replies back in order."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import cast

from metafed.background import spawn
from metafed.errors import InvalidRequest
from metafed.sources.hive_relay import ReplyFlow
from metafed.wire.thrift import INT32
from metafed_router.hive.call import INLINE_DECODE_BYTES, Call, decode_call
from metafed_router.hive.frame_spool import FrameSpool
from metafed_router.hive.framing import MessageSplitter

UNFINISHED_MESSAGE_SECONDS = 60

log = logging.getLogger("metafed.thrift")


class ThriftConnection(asyncio.Protocol, ABC):
    """It is the `ReplySink` of each call that it hands to `answer`."""

    _transport: asyncio.Transport

    def __init__(self) -> None:
        # A short cut, for bytes that may be exactly one call. If it takes them, the reply must come later.
        self.answer_at_once: Callable[[bytes], bool] = lambda _: False
        self._splitter = MessageSplitter()
        self._peer = ""
        self._busy = False  # answering a call
        self._congested = False  # the client reads more slowly than replies come
        self._reading = True
        self._paused_flow: ReplyFlow | None = None
        self._spool: FrameSpool | None = None
        self._stall_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._peer = (transport.get_extra_info("peername") or ("",))[0]
        if not self.admit(self._peer):
            self._close("its address is in no allowed network")

    @abstractmethod
    def admit(self, host: str) -> bool: ...

    @abstractmethod
    def answer(self, call: Call) -> None: ...

    def data_received(self, data: bytes) -> None:
        splitter = self._splitter
        if not (self._busy or self._congested or splitter.holds_bytes) and len(data) <= INLINE_DECODE_BYTES:
            in_one_frame = splitter.framed and data.startswith(INT32.pack(len(data) - 4))
            if (in_one_frame or not splitter.framed) and self.answer_at_once(data[4:] if in_one_frame else data):
                splitter.framed = in_one_frame or False
                self._busy = True
                return
        splitter.feed(data)
        self._advance()

    def _advance(self) -> None:
        self._cancel_stall_timer()
        if self._transport.is_closing():
            return
        if self._busy or self._congested:
            self._set_reading(not self._splitter.holds_bytes)
            return
        try:
            message = self._splitter.next_message()
        except InvalidRequest as error:
            self._close(str(error))
            return
        if message is not None:
            self._busy = True
            spawn(self._decode_and_answer(message))
        elif self._splitter.holds_bytes:
            stalled = "it left a message unfinished"
            self._stall_timer = asyncio.get_running_loop().call_later(UNFINISHED_MESSAGE_SECONDS, self._close, stalled)
        self._set_reading(True)

    async def _decode_and_answer(self, message: bytes) -> None:
        try:
            call = await decode_call(message)
        except InvalidRequest as error:
            self._close(str(error))
        else:
            self.answer(call)

    def send_part(self, data: bytes, flow: ReplyFlow) -> None:
        if self._transport.is_closing():
            flow.abandon("the client went away")
        elif self._splitter.framed:
            self._spool = self._spool or FrameSpool()
            self._spool.add(data, flow)
        else:
            self._transport.write(data)
            if self._congested:
                self._paused_flow = flow
                flow.pause()

    def send_end(self, data: bytes) -> None:
        self._paused_flow = None
        if self._transport.is_closing():
            return
        if self._spool:
            self._spool.seal(data)
            self._drain_spool()
            return
        self._transport.write(INT32.pack(len(data)) + data if self._splitter.framed and data else data)
        self._busy = False
        if self._splitter.holds_bytes or not self._reading:
            asyncio.get_running_loop().call_soon(self._advance)

    def cut_off(self) -> None:
        self._paused_flow = None
        self._transport.abort()

    def _drain_spool(self) -> None:
        while self._spool and self._spool.sealed and not self._congested and not self._transport.is_closing():
            if piece := self._spool.next_piece():
                self._transport.write(piece)
            else:
                self._spool = None
                self.send_end(b"")

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        flow, self._paused_flow = self._paused_flow, None
        if flow:
            flow.resume()
        loop = asyncio.get_running_loop()
        loop.call_soon(self._drain_spool if self._spool else self._advance)

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_stall_timer()
        self._splitter = MessageSplitter()
        if self._spool:
            self._spool.close()
        if self._paused_flow:
            self._paused_flow.abandon("the client went away")

    def _set_reading(self, reading: bool) -> None:
        if reading != self._reading:
            self._reading = reading
            (self._transport.resume_reading if reading else self._transport.pause_reading)()

    def _cancel_stall_timer(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
            self._stall_timer = None

    def _close(self, reason: str) -> None:
        log.warning("Closed the connection from %s: %s", self._peer, reason)
        self._transport.abort()
