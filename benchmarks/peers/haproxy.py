"""HAProxy in TCP mode: the cost of moving the bytes without reading them."""

import os
import shutil
from pathlib import Path

from benchmarks.results import NotMeasured
from tests.testbed.process import LOOPBACK, Child, Service, free_port

# One thread, like metafed, so that neither pays for locks or for waking a second core.
CONFIGURATION = """\
global
    nbthread 1
    maxconn 400
listen relay
    mode tcp
    timeout connect 5s
    timeout client 10m
    timeout server 10m
    bind {host}:{port}
    server source {host}:{source_port}
"""


class HAProxy(Service):
    def __init__(self, source_port: int, directory: Path) -> None:
        self._program = shutil.which("haproxy", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
        if self._program is None:
            raise NotMeasured("haproxy is not installed (Debian: apt-get install haproxy)")
        self.thrift_port = free_port()
        self._configuration = directory / "haproxy.cfg"
        self._configuration.write_text(
            CONFIGURATION.format(host=LOOPBACK, port=self.thrift_port, source_port=source_port)
        )

    def _launch(self) -> Child:
        return Child([self._program, "-db", "-f", self._configuration], self._configuration.with_suffix(".log"))

    def _wait_until_ready(self, child: Child) -> None:
        child.wait_for_port(self.thrift_port)
