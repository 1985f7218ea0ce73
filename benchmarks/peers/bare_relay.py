"""The least that a function can do to relay a GET with aiohttp to `RELAY_TO`, in two ways."""

import functools
import os
from collections.abc import AsyncIterator, Awaitable

import aiohttp
import functions_framework.aio
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse


@functools.cache
def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(os.environ["RELAY_TO"], auto_decompress=False)


def _ask(request: Request) -> Awaitable[aiohttp.ClientResponse]:
    return _session().get(request.scope["path"], headers={"Authorization": request.headers["authorization"]})


@functions_framework.aio.http
async def buffered(request: Request) -> Response:
    reply = await _ask(request)
    return Response(await reply.read(), reply.status, media_type=reply.content_type)


@functions_framework.aio.http
async def streamed(request: Request) -> Response:
    reply = await _ask(request)

    async def chunks() -> AsyncIterator[bytes]:
        async with reply:
            async for chunk in reply.content.iter_any():
                yield chunk

    length = {"Content-Length": reply.headers["Content-Length"]}
    return StreamingResponse(chunks(), reply.status, length, reply.content_type)
