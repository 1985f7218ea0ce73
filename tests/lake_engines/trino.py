"""Trino from conda-forge, with one catalog, `hive`, that reads local files."""

import json
import urllib.request

from tests.testbed import conda
from tests.testbed.jvm import QUICK_START, SMALL_FOOTPRINT
from tests.testbed.process import LOOPBACK, Child, Service, free_port


class TrinoError(Exception):
    pass


class Trino(Service):
    def __init__(self, metastore_uri, directory):
        self.directory = directory
        self.port = free_port()
        self._metastore_uri = metastore_uri

    def sql(self, text):
        """Rows as Trino's JSON has them."""
        request = urllib.request.Request(f"http://{LOOPBACK}:{self.port}/v1/statement", text.encode())
        rows = []
        while True:
            request.add_header("X-Trino-User", "tester")
            request.add_header("X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME")
            with urllib.request.urlopen(request, timeout=120) as response:
                page = json.load(response)
            if "error" in page:
                raise TrinoError(page["error"]["message"])
            rows += page.get("data", [])
            if "nextUri" not in page:
                return rows
            request = urllib.request.Request(page["nextUri"])

    def _launch(self):
        home = conda.install("trino-server", "434") / "opt" / "trino-server"
        for name in ("plugin", "etc/catalog"):
            (self.directory / name).mkdir(parents=True)
        (self.directory / "plugin" / "hive").symlink_to(home / "plugin" / "hive")
        self._write(
            "config",
            {
                "node.environment": "test",
                "node.bind-ip": LOOPBACK,
                "node.internal-address": LOOPBACK,
                "http-server.http.port": self.port,
                "http-server.log.enabled": "false",
                "discovery.uri": f"http://{LOOPBACK}:{self.port}",
                "plugin.dir": self.directory / "plugin",
            },
        )
        self._write("catalog/hive", {"connector.name": "hive", "hive.metastore.uri": self._metastore_uri})
        options = [
            "-Xmx1g",
            "-Dconfig=etc/config.properties",
            "-Djdk.attach.allowAttachSelf=true",
            "-Duser.timezone=UTC",
        ]
        command = [
            "java",
            *SMALL_FOOTPRINT,
            *QUICK_START,
            *options,
            "-cp",
            home / "lib" / "*",
            "io.trino.server.TrinoServer",
        ]
        return Child(command, self.directory / "trino.log")

    def _write(self, name, properties):
        lines = [f"{key}={value}\n" for key, value in properties.items()]
        (self.directory / "etc" / f"{name}.properties").write_text("".join(lines))

    def _wait_until_ready(self, child):
        child.wait_until(lambda: "SERVER STARTED" in child.log(), timeout=240)
        child.wait_until(self._has_a_node)

    def _has_a_node(self):
        try:
            return bool(self.sql("SHOW SCHEMAS FROM hive"))
        except TrinoError:
            return False
