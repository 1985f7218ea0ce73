"""A stand-in for Hive 4.0.1, which has `get_table_req` and no `get_table`."""

import asyncio
import functools
import pickle
import sys
from collections.abc import Iterable
from pathlib import Path

import uvloop

from benchmarks.peers.replay import ReplaySources
from benchmarks.peers.replay_server import Connection, Source
from tests.testbed.process import LOOPBACK, REPOSITORY, Child


class ReplayHive4(ReplaySources):
    def _launch(self) -> Child:
        command = [sys.executable, "-m", "benchmarks.peers.replay_hive4", self._script]
        return Child(command, self._script.with_name("replay.log"), env={"PYTHONPATH": str(REPOSITORY)})


def as_table_result(get_table_body: bytes) -> bytes:
    """The same table as the body of a reply to `get_table_req`."""
    return get_table_body[:3] + b"\x0c\0\1" + get_table_body[3:] + b"\0"


class _Source(Source):
    get_table = None  # type: ignore[assignment]

    def get_table_req(self, _: str) -> Iterable[bytes]:
        yield as_table_result(self._recording.table)


async def serve(script: Path) -> None:
    recording, databases_by_port, partitions = pickle.loads(script.read_bytes())
    [(port, names)] = databases_by_port.items()
    connect = functools.partial(Connection, _Source(recording, names, partitions))
    await (await asyncio.get_running_loop().create_server(connect, LOOPBACK, port)).serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(Path(sys.argv[1])))
