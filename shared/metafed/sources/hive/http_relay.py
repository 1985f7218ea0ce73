"""A metastore that speaks Thrift over HTTP, with failover, deadlines and a breaker."""

import asyncio
import string
import time
from urllib.parse import quote

from yarl import URL

from metafed.background import spawn
from metafed.config.hive import HiveConfig
from metafed.config.secret import reveal
from metafed.errors import InvalidConfig, SourceUnavailable
from metafed.sources.breaker import Breaker
from metafed.sources.hive.http_call import HttpCall, was_turned_away
from metafed.sources.hive_relay import HiveRelay, ReplyLost, ReplyReceiver, SessionSettings
from metafed.sources.http import HttpClient, NotSent, Silence, bearer, place_of, status_in_words
from metafed.sources.refusals import IsMetafed, NotLetIn
from metafed.web.request import MARKER
from metafed.wire import thrift
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_http import USER_HEADER

NO_USER = "metafed"  # Hive answers 401 to a request that names nobody

_MARKER_NAME, _MARKER_VALUE = (part.decode() for part in MARKER)


class HttpRelay(HiveRelay):
    def __init__(self, config: HiveConfig, breaker: Breaker) -> None:
        self.source_name = config.name
        self._config = config
        self._urls = [URL(address.geturl()) for address in config.addresses]
        self.read_attempts = len(self._urls) + 1
        self._preferred = 0
        self._read_timeout = config.read_timeout_ms / 1000
        self._breaker = breaker
        self._client = HttpClient(config.name, config.connect_timeout_ms / 1000)
        self._places = asyncio.Semaphore(config.max_connections)
        self._under_way = 0
        self._closed = False

    async def send(
        self, settings: SessionSettings, request: bytes, receiver: ReplyReceiver, deadline: float | None = None
    ) -> None:
        if (header := thrift.read_header(request)).name == b"setMetaConf":
            receiver.reply_end(self._refusal_of_a_setting(header))
            return
        takes_a_place = deadline is None
        if takes_a_place:
            await self._breaker.admit()
            await self._take_a_place()
        self._under_way += 1
        call = HttpCall(self._client, request, min(deadline or self._read_timeout, self._read_timeout))
        try:
            address = await self._post(call, self._headers(settings))
        except BaseException as error:
            self._finish(takes_a_place)
            if not isinstance(error, ReplyLost):
                raise
            receiver.reply_lost(error)
        else:
            spawn(self._pass_reply(call, address, receiver, takes_a_place))

    async def close(self) -> None:
        self._closed = True
        if not self._under_way:
            await self._client.close()

    async def _take_a_place(self) -> None:
        try:
            async with asyncio.timeout(self._config.connect_timeout_ms / 1000):
                await self._places.acquire()
        except TimeoutError:
            busy = f"all {self._config.max_connections} connections to it are busy"
            raise SourceUnavailable(self.source_name, busy) from None

    def _finish(self, took_a_place: bool) -> None:
        self._under_way -= 1
        if took_a_place:
            self._places.release()
        if self._closed:
            spawn(self.close())

    def _headers(self, settings: SessionSettings) -> dict[str, str]:
        headers = {USER_HEADER: quote(settings.user or NO_USER, string.punctuation + " "), _MARKER_NAME: _MARKER_VALUE}
        if self._config.token:
            try:
                headers["authorization"] = bearer(reveal(self._config.token))
            except InvalidConfig as error:
                raise SourceUnavailable(self.source_name, str(error)) from None
        return headers

    async def _post(self, call: HttpCall, headers: dict[str, str]) -> int:
        """Goes on to the next address only while the call has surely not been carried out."""
        started, first = time.monotonic(), self._preferred
        failures: list[SourceUnavailable] = []
        for step in range(len(self._urls)):
            address = (first + step) % len(self._urls)
            try:
                await self._post_to(address, call, headers)
            except ReplyLost as error:
                raise self._noted(error, address, call) from None
            except IsMetafed:
                raise
            except SourceUnavailable as error:
                failures.append(error)
            else:
                self._preferred = address
                return address
        if all(isinstance(failure, NotSent) and failure.silent for failure in failures):
            self._breaker.timed_out(started)
        kind = NotLetIn if any(isinstance(failure, NotLetIn) for failure in failures) else SourceUnavailable
        raise kind(self.source_name, "; ".join(failure.reason for failure in failures))

    async def _post_to(self, address: int, call: HttpCall, headers: dict[str, str]) -> None:
        url = self._urls[address]
        response = await call.post(url, headers)
        self._breaker.answered(time.monotonic())
        if _MARKER_NAME in response.headers:
            response.release()
            raise IsMetafed(self.source_name)
        if was_turned_away(response.status):
            response.release()
            kind = NotLetIn if response.status in (401, 403) else SourceUnavailable
            redirect = ", and no redirect is followed" if response.status < 400 else ""
            raise kind(self.source_name, f"{place_of(url)} answered {status_in_words(response.status)}{redirect}")

    async def _pass_reply(self, call: HttpCall, address: int, receiver: ReplyReceiver, took_a_place: bool) -> None:
        try:
            last_part = await call.pass_parts(receiver)
        except ReplyLost as error:
            receiver.reply_lost(self._noted(error, address, call))
        else:
            receiver.reply_end(last_part)
        finally:
            self._finish(took_a_place)

    def _noted(self, error: ReplyLost, address: int, call: HttpCall) -> ReplyLost:
        """Tells the breaker of silence, and turns from an address that has failed."""
        if isinstance(error, Silence):
            self._breaker.timed_out(time.monotonic() - call.deadline)
            error.worth_repeating = self._breaker.open and len(self._urls) > 1
        if error.worth_repeating:
            self._preferred = (address + 1) % len(self._urls)
        return error

    def _refusal_of_a_setting(self, header: thrift.Header) -> bytes:
        """Hive would keep it on whichever of its threads took the request, for whoever comes next."""
        message = f"Source '{self.source_name}' is reached over HTTP, where a metastore keeps no settings for a client"
        result = hive_struct("setMetaConf_result")(o1=hive_struct("MetaException")(message=message))
        return thrift.encode_message(thrift.REPLY, header.name, header.sequence, thrift.encode_struct(result))
