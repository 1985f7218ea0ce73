"""A stand-in Iceberg REST catalog that serves files. A real one would be the bottleneck at 5 MB."""

import sys
from collections.abc import Mapping
from pathlib import Path

from aiohttp import web

from tests.testbed.process import LOOPBACK, REPOSITORY, Child, Service, free_port

NAMESPACE = "sales"


class ReplayCatalog(Service):
    """Has one namespace. Loading one of `tables` gives its bytes."""

    def __init__(self, directory: Path, tables: Mapping[str, bytes]) -> None:
        self.port = free_port()
        self.uri = f"http://{LOOPBACK}:{self.port}"
        self._directory = directory
        for name, reply in tables.items():
            (directory / f"{name}.json").write_bytes(reply)

    def _launch(self) -> Child:
        command = [sys.executable, "-m", __name__, self.port]
        return Child(command, self._directory / "replay.log", env={"PYTHONPATH": str(REPOSITORY)})

    def _wait_until_ready(self, child: Child) -> None:
        child.wait_for_port(self.port)


def _serve(port: int) -> None:
    replies = {
        "/v1/config": b'{"defaults":{},"overrides":{}}',
        "/v1/namespaces": b'{"namespaces":[["%s"]]}' % NAMESPACE.encode(),
        f"/v1/namespaces/{NAMESPACE}": b'{"namespace":["%s"]}' % NAMESPACE.encode(),
        **{f"/v1/namespaces/{NAMESPACE}/tables/{file.stem}": file.read_bytes() for file in Path().glob("*.json")},
    }

    async def reply(request: web.Request) -> web.Response:
        return web.Response(body=replies[request.path], content_type="application/json")

    application = web.Application()
    application.add_routes(web.get(path, reply) for path in replies)
    web.run_app(application, host=LOOPBACK, port=port, access_log=None)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
