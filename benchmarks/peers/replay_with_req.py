"""A replaying source that also has `get_table_req`, as every metastore since Hive 2.3 does."""

import sys
from collections.abc import Iterable
from pathlib import Path

import uvloop
from thrift.Thrift import TType

from benchmarks.peers import replay_server
from benchmarks.peers.replay import ReplaySources
from tests.testbed.process import REPOSITORY, Child


class ReplayWithReq(ReplaySources):
    def _launch(self) -> Child:
        command = [sys.executable, "-m", "benchmarks.peers.replay_with_req", self._script]
        return Child(command, self._script.with_name("replay.log"), env={"PYTHONPATH": str(REPOSITORY)})


class _Source(replay_server.Source):
    def get_table_req(self, _: str) -> Iterable[bytes]:
        yield bytes([TType.STRUCT, 0, 0, TType.STRUCT, 0, 1]) + self._recording.table[3:] + bytes([TType.STOP])


if __name__ == "__main__":
    replay_server.Source = _Source
    uvloop.run(replay_server.serve(Path(sys.argv[1])))
