"""The HTTP client of a remote catalog, with a shorter way for the table loads that are most of its traffic."""

import math
from collections.abc import Awaitable, Mapping

import aiohttp
from yarl import URL

from metafed.sources.http import HttpClient


class CatalogClient(HttpClient):
    def __init__(self, source: str, connect_timeout: float, deadline: float) -> None:
        super().__init__(source, connect_timeout)
        self._deadline = deadline
        self._timeout = aiohttp.ClientTimeout(connect=connect_timeout, sock_read=deadline, ceil_threshold=math.inf)

    def send(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes | None
    ) -> Awaitable[aiohttp.ClientResponse]:
        if method == "GET" and self._session:
            return self._get(self._session, url, headers)
        return self.request(method, url, headers, body, self._deadline)

    async def _get(
        self, session: aiohttp.ClientSession, url: URL, headers: Mapping[str, str]
    ) -> aiohttp.ClientResponse:
        """It has no upload to time, and does no harm if aiohttp repeats it."""
        try:
            return await session.request(
                "GET", url, headers=headers, timeout=self._timeout, allow_redirects=False, middlewares=()
            )
        except Exception:
            with self._errors_converted(url, self._deadline):
                raise
