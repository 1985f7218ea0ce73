"""A grpcio server that answers every call with the same bytes: the least that a gRPC endpoint can cost."""

import sys
from pathlib import Path
from typing import Any

import grpc
import uvloop

from tests.testbed.process import LOOPBACK, REPOSITORY, Child, Service, free_port


class FixedReply(Service):
    def __init__(self, reply: bytes, directory: Path) -> None:
        self.grpc_port = free_port()
        self._reply = directory / "reply"
        self._reply.write_bytes(reply)

    def _launch(self) -> Child:
        command = [sys.executable, "-m", "benchmarks.peers.grpc_fixed", self.grpc_port, self._reply]
        return Child(command, self._reply.with_name("fixed.log"), env={"PYTHONPATH": str(REPOSITORY)})

    def _wait_until_ready(self, child: Child) -> None:
        child.wait_for_port(self.grpc_port)


class _Handler(grpc.GenericRpcHandler):
    def __init__(self, reply: bytes) -> None:
        async def answer(_request: bytes, _context: Any) -> bytes:
            return reply

        self._answer: Any = grpc.unary_unary_rpc_method_handler(answer)

    def service(self, _details: Any) -> Any:
        return self._answer


async def _serve(port: str, reply: bytes) -> None:
    server = grpc.aio.server(handlers=[_Handler(reply)])
    server.add_insecure_port(f"{LOOPBACK}:{port}")
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(_serve(sys.argv[1], Path(sys.argv[2]).read_bytes()))
