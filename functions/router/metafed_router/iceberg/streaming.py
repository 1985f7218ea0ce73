"""A remote's reply, passed on as it arrives."""

import collections
from collections.abc import Awaitable

from metafed.sources.iceberg_relay import Reply
from metafed.web.request import Request
from metafed_router.iceberg.failures import passed_back, send_whole
from metafed_router.iceberg.storage_access import Readdresser

# Only a table's metadata is large, so its `config` lies this close to one end of a reply, and the rest goes by unread.
EDGE_BYTES = 2**17


async def stream(request: Request, reply: Reply) -> None:
    try:
        part = await reply.part()
        if reply.ended:
            await send_whole(request, reply.status, passed_back(reply.headers), part)
            return
        await _begin(request, reply)
        while part:
            await _send_part(request, part)
            part = await reply.part()
    finally:
        reply.close()
    await request.send({"type": "http.response.body"})


async def stream_table(request: Request, reply: Reply, readdresser: Readdresser) -> None:
    """As `stream`, with both ends of the reply held back long enough to rewrite the addresses there."""
    try:
        parts = [await reply.part()]
        size = len(parts[0])
        while size < 2 * EDGE_BYTES and not reply.ended:
            parts.append(await reply.part())
            size += len(parts[-1])
        start = b"".join(parts)
        if reply.ended:
            await send_whole(request, reply.status, passed_back(reply.headers), readdresser.last_part(start))
            return
        await _begin(request, reply)
        await _send_part(request, readdresser.part(start[:EDGE_BYTES]))
        held, size = collections.deque([start[EDGE_BYTES:]]), size - EDGE_BYTES
        while part := await reply.part():
            held.append(part)
            size += len(part)
            while size - len(held[0]) >= EDGE_BYTES:
                size -= len(held[0])
                await _send_part(request, held.popleft())
    finally:
        reply.close()
    rest = b"".join(held)
    await request.send({"type": "http.response.body", "body": readdresser.last_part(rest, len(rest) - EDGE_BYTES)})


def _begin(request: Request, reply: Reply) -> Awaitable[None]:
    return request.send({"type": "http.response.start", "status": reply.status, "headers": passed_back(reply.headers)})


def _send_part(request: Request, part: bytes) -> Awaitable[None]:
    return request.send({"type": "http.response.body", "body": part, "more_body": True})
