"""`metafed bridge` as a child process, started the way a user starts it."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.testbed.process import LOOPBACK, Child, Service, free_port


class Bridge(Service):
    def __init__(
        self, url: str, directory: Path, extra_args: Sequence[object] = (), env: Mapping[str, str] | None = None
    ) -> None:
        self.port = free_port()
        self.thrift_uri = f"thrift://{LOOPBACK}:{self.port}"
        self._command = [sys.executable, "-m", "metafed_cli", "bridge", url, "--port", self.port, *extra_args]
        self._log_path = Path(directory).resolve() / f"bridge-{self.port}.log"
        self._env = env

    def log(self) -> str:
        return self._log_path.read_text(errors="replace")

    def _launch(self) -> Child:
        return Child(self._command, self._log_path, env=self._env)

    def _wait_until_ready(self, child: Child) -> None:
        child.wait_for_port(self.port)
