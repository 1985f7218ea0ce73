"""Tasks run in child processes, so a scan takes no time from the event loop, and a crash or a leak ends with one."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process

import orjson

from metafed.errors import Unavailable
from metafed.settings import Settings
from metafed_discovery.lakes.runs import Task

IDLE_SECONDS = 10
MAX_REPLY_BYTES = 2**26

_FOR_SCANS = {"store", "local_roots", "scan_files_per_piece"}


class Workers:
    def __init__(self, settings: Settings) -> None:
        self._greeting = settings.model_dump_json(include=_FOR_SCANS).encode() + b"\n"
        self._turns = asyncio.Semaphore(settings.scan_workers)
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def carry_out(self, task: Task) -> list[Task]:
        """Returns the tasks to queue next. Raises `Unavailable` if this one must be tried again."""
        async with self._turns:
            process = await self._process()
            assert process.stdin and process.stdout
            line = b""
            try:
                process.stdin.write(task.model_dump_json().encode() + b"\n")
                line = await process.stdout.readline()
            finally:
                if not line.endswith(b"\n"):
                    self._dismiss(process)
            if not line.endswith(b"\n"):
                raise Unavailable(f"The process of a scan ended with status {await process.wait()}")
            self._idle[process] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._dismiss, process)
        reply = orjson.loads(line)
        if "error" in reply:
            raise Unavailable(reply["error"])
        return [Task.model_validate(each) for each in reply["next"]]

    def close(self) -> None:
        for process in list(self._idle):
            self._dismiss(process)

    async def _process(self) -> Process:
        while self._idle:
            process, timer = self._idle.popitem()
            timer.cancel()
            if process.returncode is None:
                return process
        # A deployed function's packages are on this process's path alone.
        # The working folder may hold data, so -P keeps it off the path.
        path = os.pathsep.join(folder for folder in sys.path if folder)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "metafed_discovery.lakes.worker"),
            stdin=PIPE,
            stdout=PIPE,
            env=os.environ | {"PYTHONPATH": path},
            limit=MAX_REPLY_BYTES,
            start_new_session=True,
        )
        assert process.stdin
        process.stdin.write(self._greeting)
        return process

    def _dismiss(self, process: Process) -> None:
        """It ends when its input does."""
        if timer := self._idle.pop(process, None):
            timer.cancel()
        assert process.stdin
        process.stdin.close()
