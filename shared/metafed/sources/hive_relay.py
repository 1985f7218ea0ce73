"""The offer to relay Hive's Thrift messages undecoded."""

import asyncio
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

from metafed.errors import OutcomeUnknown, SourceUnavailable
from metafed.wire.hive_messages import decode_reply, encode_call

MAX_HELD_REPLY_BYTES = 2**28


class SessionSettings(NamedTuple):
    """What a metastore remembers about a connection. Only callers who agree on it may share one."""

    user: str | None = None
    groups: tuple[str, ...] = ()
    conf: tuple[tuple[str, str], ...] = ()


NO_SETTINGS = SessionSettings()


class ReplyLost(SourceUnavailable):
    """The request may have reached the source, and no whole reply came back."""

    def __init__(self, source: str, reason: str, worth_repeating: bool = False) -> None:
        super().__init__(source, reason)
        self.worth_repeating = worth_repeating  # if it is a read: the connection broke, and another may work


class ReplyFlow(Protocol):
    """Lets a receiver slow or stop the reply that it is being given."""

    def pause(self) -> None: ...

    def resume(self) -> None: ...

    def abandon(self, reason: str) -> None: ...


class ReplyReceiver(Protocol):
    """Gets any number of parts, then exactly one of the other two."""

    def reply_part(self, data: bytes, flow: ReplyFlow) -> None: ...

    def reply_end(self, data: bytes) -> None: ...

    def reply_lost(self, error: ReplyLost) -> None: ...


class HiveRelay(ABC):
    source_name: str
    read_attempts: int  # how often a read is worth sending when connections break

    def send_now(self, settings: SessionSettings, request: bytes, receiver: ReplyReceiver) -> bool:
        """Sends if that takes no waiting, and says whether it did."""
        return False

    @abstractmethod
    async def send(
        self, settings: SessionSettings, request: bytes, receiver: ReplyReceiver, deadline: float | None = None
    ) -> None:
        """Raises `SourceUnavailable` only if nothing was sent.

        A `deadline`, in seconds, marks a health or index check, which neither the breaker nor a full pool holds up.
        """

    @abstractmethod
    async def close(self) -> None: ...

    async def read(self, settings: SessionSettings, request: bytes, deadline: float | None = None) -> bytes:
        attempts = self.read_attempts
        while True:
            try:
                return await self._whole_reply(settings, request, deadline)
            except ReplyLost as error:
                attempts -= 1
                if not (attempts and error.worth_repeating):
                    raise

    async def write(self, settings: SessionSettings, request: bytes) -> bytes:
        """Sends exactly once."""
        try:
            return await self._whole_reply(settings, request, None)
        except ReplyLost as error:
            raise OutcomeUnknown(error.source, error.reason) from None

    async def ask(self, settings: SessionSettings, method: str, /, **arguments: Any) -> Any:
        """A read of metafed's own, decoded. Raises `HiveFailure` if the source throws."""
        return decode_reply(await self.read(settings, encode_call(method, **arguments)))

    async def _whole_reply(self, settings: SessionSettings, request: bytes, deadline: float | None) -> bytes:
        whole = WholeReply()
        await self.send(settings, request, whole, deadline)
        return await whole.reply


class WholeReply:
    """A receiver that gathers the reply in memory."""

    def __init__(self) -> None:
        self.reply: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._parts: list[bytes] = []
        self._size = 0

    def reply_part(self, data: bytes, flow: ReplyFlow) -> None:
        self._parts.append(data)
        self._size += len(data)
        if self._size > MAX_HELD_REPLY_BYTES:
            flow.abandon(f"its reply passed the limit of {MAX_HELD_REPLY_BYTES // 2**20} MB for this call")

    def reply_end(self, data: bytes) -> None:
        if not self.reply.done():
            self.reply.set_result(b"".join([*self._parts, data]))

    def reply_lost(self, error: ReplyLost) -> None:
        if not self.reply.done():
            self.reply.set_exception(error)
