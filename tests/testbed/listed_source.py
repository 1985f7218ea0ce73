"""A source that is only a list of names, for the rules, and for timings that a real one cannot be made to produce."""

import asyncio

from metafed.config.hive import HiveConfig
from metafed.errors import SourceUnavailable
from metafed.sources.hive.source import HiveSource


class ListedSource(HiveSource):
    def __init__(self, name, rank, has=(), **settings):
        super().__init__(HiveConfig(name=name, rank=rank, kind="hive", uri=f"thrift://{name}.invalid", **settings))
        self.has = list(has)
        self.down = False
        self.answering = asyncio.Event()
        self.answering.set()
        self.questions = 0

    async def list_databases(self):
        return await self._answer(list(self.has))

    async def find_database(self, name):
        return await self._answer([known for known in self.has if known.lower() == name.lower()])

    async def _answer(self, names):
        self.questions += 1
        await self.answering.wait()
        if self.down:
            raise SourceUnavailable(self.name, "it is down")
        return names
