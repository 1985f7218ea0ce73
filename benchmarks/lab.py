"""What the groups of one run share: scratch folders, a real metastore and the replies recorded from it."""

import contextlib
import functools
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hive_metastore.ttypes import Table

from benchmarks.messages import body_offset, encode, encode_call, fetch_reply
from tests.testbed.hive_client import hive_client, make_database, make_partition, make_table
from tests.testbed.metastore import Metastore
from tests.testbed.server import Metafed, hive_federation

DATABASE = "sales"
TABLE = "orders"


@dataclass(frozen=True)
class Recording:
    """Bytes from the real metastore: the bodies of two replies, and one partition."""

    database: bytes
    table: bytes
    partition: bytes


def sample_table(name: str) -> Table:
    """Twenty commented columns and one partition key."""
    types = ["bigint", "string", "decimal(18,2)", "timestamp"]
    columns = {f"column_{number:02}": types[number % len(types)] for number in range(20)}
    table = make_table(DATABASE, name, columns, partition_keys={"day": "string"})
    for column in table.sd.cols:
        column.comment = f"What {column.name} holds"
    return table


class Lab(contextlib.ExitStack):
    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._directory = directory

    def folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._directory))

    def metafed(self, *uris: str) -> Metafed:
        """Not yet started, with default settings, over these Hive sources in order of rank."""
        sources = {f"source{rank}": uri for rank, uri in enumerate(uris, 1)}
        return Metafed(hive_federation(**sources), self.folder("metafed"))

    @functools.cached_property
    def metastore(self) -> Metastore:
        """Started on first use. Holds DATABASE.TABLE, with one partition."""
        settings = {"hive.stats.autogather": "false"}
        metastore = Metastore(self.folder("metastore"), settings=settings, quick_start=False, heap="1g")
        self.enter_context(metastore)
        with hive_client(metastore.port) as client:
            client.create_database(make_database(DATABASE))
            client.create_table(sample_table(TABLE))
            client.add_partition(make_partition(sample_table(TABLE), ["2024-01-01"]))
        return metastore

    @functools.cached_property
    def recording(self) -> Recording:
        def record(method: str, *arguments: str) -> bytes:
            return fetch_reply(self.metastore.port, encode_call(method, *arguments))[body_offset(method) :]

        with hive_client(self.metastore.port) as client:
            [partition] = client.get_partitions(DATABASE, TABLE, -1)
        return Recording(record("get_database", DATABASE), record("get_table", DATABASE, TABLE), encode(partition))
