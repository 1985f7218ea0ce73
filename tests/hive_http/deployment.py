"""A bridge, a gateway and a router with auth on, over two real metastores, the second of them reached over HTTP."""

import contextlib
import json
import time

from tests.hive_http.gateway import Gateway, http_client
from tests.testbed.bridge import Bridge
from tests.testbed.faulty_proxy import FaultyProxy
from tests.testbed.hive_client import hive_client
from tests.testbed.issuer import Issuer
from tests.testbed.process import start_together
from tests.testbed.server import Metafed, hive_federation

SOURCE_TOKEN = "token-of-the-second-source"
WRITER, READER, STRANGER = "writer@example.com", "reader@example.com", "stranger@example.com"


class Deployment(contextlib.ExitStack):
    def __init__(self, metastores, directory):
        super().__init__()
        self.first, self.second = (self.enter_context(hive_client(metastore.port)) for metastore in metastores)
        self.first_proxy = self.enter_context(FaultyProxy(metastores[0].port))
        self.second_gateway = self.enter_context(Gateway(metastores[1].port))
        self.issuer = self.enter_context(Issuer())

        config = hive_federation(first=self.first_proxy.uri, second=f"{self.second_gateway.url}/metastore")
        federation = config["federations"]["main"]
        federation["sources"][1]["token"] = "env:METAFED_SECRET_SECOND"
        federation["grants"] = [
            {"access": "write", "users": WRITER, "databases": "*"},
            {"access": "read", "users": READER, "databases": "*"},
        ]
        environment = {**self.issuer.environment(), "METAFED_SECRET_SECOND": f"{SOURCE_TOKEN}\n"}
        self.router = Metafed(config, directory / "router", env=environment)
        self.endpoint = f"{self.router.url}/hive/main"
        self.platform = self.enter_context(Gateway(self.router.url))
        self.token_file = directory / "token"
        self.token_file.write_text(self.issuer.token(WRITER))
        arguments = ["--token-file", self.token_file]
        self.bridge = Bridge(self.platform.url, directory, arguments, {"METAFED_PLATFORM_TOKEN": "of-the-platform"})
        start_together(self.router, self.bridge)
        self.enter_context(self.router)
        self.enter_context(self.bridge)

    def authorization(self, user=WRITER):
        return {"authorization": f"Bearer {self.issuer.token(user)}"}

    def direct(self, user=WRITER, **headers):
        return http_client(self.endpoint, **self.authorization(user), **headers)

    def bridged(self, **options):
        return hive_client(self.bridge.port, **options)

    def audit_lines_up_to(self, database):
        """All of them, once the line of a call about that database is there."""
        for _ in range(400):
            lines = [json.loads(line) for line in self.router.log().split("\n")[:-1] if '"message":"audit"' in line]
            if any(line["database"] == database for line in lines):
                return lines
            time.sleep(0.05)
        raise AssertionError(f"No audit line names {database}")
