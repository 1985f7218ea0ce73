"""SeaweedFS from conda-forge: a real S3 that checks signatures, with an Iceberg REST catalog beside it."""

import json
import subprocess
from pathlib import Path

from tests.testbed import conda
from tests.testbed.process import LOOPBACK, Child, Service, free_port, is_listening

VERSION = "4.18"
PARTS = ("master", "volume", "filer", "s3")


class Seaweed(Service):
    """Has the plain bucket `bucket`, and the table bucket `table_bucket`, which is the catalog's warehouse.

    The catalog has namespaces, creates and commits; it has no rename, views, transactions or vended credentials.
    """

    access_key = "seaweed-access"
    secret_key = "seaweed-secret"
    region = "us-east-1"
    bucket = "data"
    table_bucket = "warehouse"

    def __init__(self, directory: Path) -> None:
        self._weed = conda.install("seaweedfs", VERSION) / "bin" / "weed"
        self.directory = Path(directory).resolve()
        self._ports = {f"{part}.port{kind}": free_port() for part in PARTS for kind in ("", ".grpc")}
        self.port = self._ports["s3.port"]
        self.iceberg_port = self._ports["s3.port.iceberg"] = free_port()
        self.endpoint = f"http://{LOOPBACK}:{self.port}"
        self.iceberg_uri = f"http://{LOOPBACK}:{self.iceberg_port}"

    @property
    def s3_properties(self) -> dict[str, str]:
        """What an Iceberg client needs to reach the buckets."""
        return {
            "s3.endpoint": self.endpoint,
            "s3.access-key-id": self.access_key,
            "s3.secret-access-key": self.secret_key,
            "s3.region": self.region,
            "s3.path-style-access": "true",
        }

    def log(self) -> str:
        return (self.directory / "seaweed.log").read_text(errors="replace")

    def stop(self) -> None:
        if self._child is not None:
            self._child.stop(grace=1)  # an orderly end takes it over ten seconds
        super().stop()

    def _launch(self) -> Child:
        self._is_new = not (self.directory / "data").exists()
        (self.directory / "data").mkdir(parents=True, exist_ok=True)
        keys = {"accessKey": self.access_key, "secretKey": self.secret_key}
        admin = {"name": "admin", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List", "Tagging"]}
        (self.directory / "s3.json").write_text(json.dumps({"identities": [admin]}))
        command = [
            *(self._weed, "server", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", "-dir=data"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"),
            *("-volume.max=100", "-volume.preStopSeconds=0", "-s3", "-s3.config=s3.json"),
            *(f"-{name}={port}" for name, port in self._ports.items()),
        ]
        return Child(command, self.directory / "seaweed.log")

    def _wait_until_ready(self, child: Child) -> None:
        child.wait_until(lambda: is_listening(self.port) and is_listening(self.iceberg_port))
        if self._is_new:
            self._shell(f"s3.bucket.create -name {self.bucket}")
            self._shell(f"s3tables.bucket -create -name {self.table_bucket} -account admin")

    def _shell(self, command: str) -> None:
        master, filer = (
            f"{LOOPBACK}:{self._ports[f'{part}.port']}.{self._ports[f'{part}.port.grpc']}"
            for part in ("master", "filer")
        )
        shell = [self._weed, "shell", f"-master={master}", f"-filer={filer}"]
        subprocess.run(shell, input=command, text=True, cwd=self.directory, check=True, capture_output=True, timeout=60)
