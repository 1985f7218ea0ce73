"""A TCP proxy that holds back what clients send, as distance would: `python -m ... PORT TARGET_PORT SECONDS`."""

import asyncio
import sys

import uvloop

LOOPBACK = "127.0.0.1"


class _Side(asyncio.Protocol):
    def __init__(self, delay: float) -> None:
        self.delay = delay
        self.other: asyncio.Transport | None = None

    def data_received(self, data: bytes) -> None:
        asyncio.get_running_loop().call_later(self.delay, self._pass_on, data) if self.delay else self._pass_on(data)

    def connection_lost(self, error: Exception | None) -> None:
        if self.other:
            self.other.close()

    def _pass_on(self, data: bytes) -> None:
        if self.other and not self.other.is_closing():
            self.other.write(data)


class _Client(_Side):
    def __init__(self, target: int, delay: float) -> None:
        super().__init__(delay)
        self._target = target
        self._early: list[bytes] = []

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._connecting = asyncio.ensure_future(self._connect(transport))

    def _pass_on(self, data: bytes) -> None:
        super()._pass_on(data) if self.other else self._early.append(data)

    async def _connect(self, transport: asyncio.Transport) -> None:
        server = _Side(0)
        server.other = transport
        self.other, _ = await asyncio.get_running_loop().create_connection(lambda: server, LOOPBACK, self._target)
        self.other.writelines(self._early)


async def serve(port: int, target: int, delay: float) -> None:
    server = await asyncio.get_running_loop().create_server(
        lambda: _Client(target, delay), LOOPBACK, port, backlog=1024
    )
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
