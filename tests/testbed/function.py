"""A function as a child process, under functions-framework as the platform runs it."""

import http.client
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tests.testbed.process import LOOPBACK, REPOSITORY, Child, Service, free_port


class Reply(NamedTuple):
    status: int
    body: Any  # decoded, if it is JSON
    headers: http.client.HTTPMessage


class Function(Service):
    """`name` is the target in `source`, by default `functions/NAME/main.py`. Starting it sends it no request."""

    def __init__(self, name: str, directory: Path, env: Mapping[str, str], source: Path | None = None) -> None:
        self.name = name
        self.directory = Path(directory).resolve()
        self.port = free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self._env = env
        self._source = source or REPOSITORY / "functions" / name / "main.py"

    def log(self) -> str:
        return (self.directory / "function.log").read_text(errors="replace")

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """A `body` that is not bytes is sent as JSON."""
        sent = {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPConnection(LOOPBACK, self.port, timeout=60)
        try:
            connection.request(method, path, content, {**sent, **(headers or {})})
            response = connection.getresponse()
            received = response.read()
        finally:
            connection.close()
        is_json = response.headers.get_content_type() == "application/json"
        return Reply(response.status, json.loads(received) if is_json else received, response.headers)

    def _launch(self) -> Child:
        command = [
            *(sys.executable, "-m", "functions_framework", "--asgi", "--target", self.name, "--source", self._source),
            *("--host", LOOPBACK, "--port", self.port),
        ]
        # The server keeps a control socket in this folder, which must not be shared or be the user's.
        return Child(command, self.directory / "function.log", {"XDG_RUNTIME_DIR": str(self.directory), **self._env})

    def _wait_until_ready(self, child: Child) -> None:
        child.wait_for_port(self.port, timeout=60)
