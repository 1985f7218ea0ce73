"""Connections to one metastore over TCP: pooled by session settings, with failover, deadlines and a breaker."""

import asyncio
import collections
import functools
import os
import ssl
import time

from metafed.config.hive import DEFAULT_THRIFT_PORT, HiveConfig
from metafed.errors import SourceUnavailable
from metafed.sources.breaker import Breaker
from metafed.sources.hive.connection import Connection
from metafed.sources.hive_relay import HiveRelay, ReplyLost, ReplyReceiver, SessionSettings, WholeReply
from metafed.wire.hive_messages import encode_call

IDLE_SECONDS = 120  # under the idle limits of common load balancers and NAT gateways
SWEEP_SECONDS = 0.1
PAUSED_SECONDS = 1


class ThriftPool(HiveRelay):
    def __init__(self, config: HiveConfig, breaker: Breaker) -> None:
        self.source_name = config.name
        self._config = config
        self._addresses = [
            (address.hostname or "", address.port or DEFAULT_THRIFT_PORT) for address in config.addresses
        ]
        self.read_attempts = len(self._addresses) + 1
        self._preferred = 0
        self._read_timeout = config.read_timeout_ms / 1000
        self._breaker = breaker
        self._tls = ssl.create_default_context(cadata=config.ca_certificates) if config.tls else None
        self._connections: set[Connection] = set()
        self._connecting = 0
        self._idle: dict[SessionSettings, list[Connection]] = collections.defaultdict(list)
        self._waiting: collections.deque[asyncio.Future[None]] = collections.deque()
        self._sweep_timer: asyncio.TimerHandle | None = None
        self._closed = False

    def send_now(self, settings: SessionSettings, request: bytes, receiver: ReplyReceiver) -> bool:
        if self._breaker.open or self._waiting or (connection := self._take_idle(settings)) is None:
            return False
        connection.send(request, receiver, self._read_timeout)
        return True

    async def send(
        self, settings: SessionSettings, request: bytes, receiver: ReplyReceiver, deadline: float | None = None
    ) -> None:
        if deadline is None:
            await self._breaker.admit()
            await self._make_room(settings)
        connection = self._take_idle(settings) or await self._connect(settings)
        connection.send(request, receiver, min(deadline or self._read_timeout, self._read_timeout))

    async def close(self) -> None:
        self._closed = True
        self._drop_idle()

    def on_replied(self, connection: Connection) -> None:
        self._breaker.answered(connection.active_at)
        if self._closed and connection.ready:
            connection.abandon("the source was removed")
        elif connection.ready:
            self._idle[connection.settings].append(connection)
            if self._waiting:
                self._wake_one()

    def on_closed(self, connection: Connection) -> None:
        if connection not in self._connections:
            return
        self._connections.remove(connection)
        idle = self._idle.get(connection.settings, [])
        if connection in idle:
            idle.remove(connection)
        if not idle:
            self._idle.pop(connection.settings, None)
        self._wake_one()

    def _take_idle(self, settings: SessionSettings) -> Connection | None:
        idle = self._idle.get(settings)
        while idle:
            connection = idle.pop()
            # The sweep may not have run: a function gets no CPU between requests.
            if time.monotonic() - connection.active_at < IDLE_SECONDS and not connection.is_closing():
                return connection
            connection.abandon("it was idle")
        return None

    def _drop_idle(self) -> None:
        for connection in [connection for idle in self._idle.values() for connection in idle]:
            connection.abandon("it was idle")

    async def _make_room(self, settings: SessionSettings) -> None:
        limit = self._config.max_connections
        give_up_at = time.monotonic() + self._config.connect_timeout_ms / 1000
        while not self._idle.get(settings) and len(self._connections) + self._connecting >= limit:
            if spare := next((idle[0] for idle in self._idle.values() if idle), None):
                spare.abandon("another user needed its place")
                continue
            turn = asyncio.get_running_loop().create_future()
            self._waiting.append(turn)
            try:
                await asyncio.wait_for(turn, give_up_at - time.monotonic())
            except TimeoutError:
                raise SourceUnavailable(self.source_name, f"all {limit} connections to it are busy") from None
            finally:
                self._waiting.remove(turn)

    def _wake_one(self) -> None:
        if turn := next((turn for turn in self._waiting if not turn.done()), None):
            turn.set_result(None)

    async def _connect(self, settings: SessionSettings) -> Connection:
        started = time.monotonic()
        first = self._preferred
        failures = []
        silent = True
        for address in [*range(first, len(self._addresses)), *range(first)]:
            host, port = self._addresses[address]
            try:
                async with asyncio.timeout(self._config.connect_timeout_ms / 1000):
                    connection = await self._open(settings, address)
            except TimeoutError:
                failures.append(f"{host}:{port} did not answer within {self._config.connect_timeout_ms} ms")
            except ReplyLost as error:
                failures.append(f"at {host}:{port} {error.reason}")
                silent = False
            except OSError as error:
                failures.append(f"cannot connect to {host}:{port} ({_cause(error)})")
                silent = False
            else:
                self._preferred = address
                return connection
        if silent:
            self._breaker.timed_out(started)
        raise SourceUnavailable(self.source_name, "; ".join(failures))

    async def _open(self, settings: SessionSettings, address: int) -> Connection:
        loop = asyncio.get_running_loop()
        new_connection = functools.partial(Connection, self, settings, address, self._config.framed)
        self._connecting += 1
        try:
            _, connection = await loop.create_connection(new_connection, *self._addresses[address], ssl=self._tls)
            self._connections.add(connection)
        finally:
            self._connecting -= 1
            self._wake_one()
        if self._sweep_timer is None:
            self._sweep_timer = loop.call_later(SWEEP_SECONDS, self._sweep, time.monotonic())
        try:
            for request in _introductions(settings):
                whole = WholeReply()
                connection.send(request, whole, self._read_timeout)
                await whole.reply  # as Hive's client does, go on if the source refuses a user or a setting
            if connection.is_closing():
                raise ReplyLost(self.source_name, "it closed the connection")
        except BaseException:
            connection.abandon("it could not be set up")
            raise
        connection.ready = True
        return connection

    def _sweep(self, last_swept: float) -> None:
        """One timer enforces every deadline, which spares each call a timer of its own."""
        now = time.monotonic()
        for connection in list(self._connections):
            if connection.receiver and now - last_swept > PAUSED_SECONDS:  # this process was silent, not the source
                connection.active_at = min(now, connection.active_at + now - last_swept)
            quiet = now - connection.active_at
            if connection.receiver and quiet > connection.deadline:
                self._time_out(connection)
            elif not connection.receiver and quiet > IDLE_SECONDS:
                connection.abandon("it was idle")
        loop = asyncio.get_running_loop()
        self._sweep_timer = loop.call_later(SWEEP_SECONDS, self._sweep, now) if self._connections else None

    def _time_out(self, connection: Connection) -> None:
        if connection.paused:
            connection.abandon("the client stopped reading the reply")
            return
        self._breaker.timed_out(connection.active_at)
        failing_over = self._breaker.open and len(self._addresses) > 1
        if self._breaker.open:
            self._drop_idle()
            if connection.address == self._preferred:
                self._preferred = (self._preferred + 1) % len(self._addresses)
        connection.abandon(f"it did not answer within {connection.deadline * 1000:.0f} ms", failing_over)


def _cause(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return "the TLS handshake failed"
    return os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or "it closed the connection"


def _introductions(settings: SessionSettings) -> list[bytes]:
    calls = [encode_call("setMetaConf", key=key, value=value) for key, value in settings.conf]
    if settings.user is not None:
        calls.insert(0, encode_call("set_ugi", user_name=settings.user, group_names=settings.groups))
    return calls
