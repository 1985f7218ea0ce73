"""A lake whose scans run in the test's own process, so that the test decides when each task is delivered."""

import collections

import pyarrow as pa
import pyarrow.parquet as pq

from metafed.config.lakes import LakeDefinition
from metafed.lakes.records import ZoneRecords
from metafed.lakes.zones import zone_in
from metafed.settings import Settings
from metafed.store.sqlite import SqliteStore
from metafed.store.state import read_state, update_state
from metafed_discovery.lakes import planning
from metafed_discovery.lakes.progress import described
from metafed_discovery.lakes.steps import carry_out


def parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns or {"id": [1]}), path)


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def counts(scan, *names):
    return tuple(scan["progress"][name] for name in names)


class WatchedStore(SqliteStore):
    """Counts writes by collection. `before_write` is told each one's collection, and may raise."""

    def __init__(self, path):
        super().__init__(path)
        self.writes = collections.Counter()
        self.before_write = lambda collection: None

    async def _write(self, statement, *parameters):
        collection = parameters[3 if statement.startswith("UPDATE") else 0]
        self.before_write(collection)
        self.writes[collection] += 1
        return await super()._write(statement, *parameters)


class Lake:
    def __init__(self, folder):
        self.data = folder / "data"
        self.data.mkdir()
        self.store = WatchedStore(folder / "store.db")
        self.settings = Settings(local_roots=(str(folder),))
        self.zone = "landing"

    async def define(self, kind="raw", publish=None, assets=None, **settings):
        zone = {"type": kind, "assets": assets or {"drop": {"uri": str(self.data)}}, **settings}
        lake = LakeDefinition(zones={self.zone: zone}, publish=publish or {})
        await update_state(self.store, lambda state: state.with_lakes({"lake": lake}))

    def in_pieces(self, files):
        self.settings = self.settings.model_copy(update={"scan_files_per_piece": files})

    async def start(self):
        return await planning.start_scan(
            self.store, planning.assets_in(await read_state(self.store), "lake", None, None)
        )

    async def due(self, **options):
        return await planning.start_due(self.store, await read_state(self.store), **options)

    async def deliver(self, task):
        return await carry_out(self.store, self.settings, task)

    async def drain(self, tasks):
        tasks = list(tasks)
        while tasks:
            tasks += await self.deliver(tasks.pop())

    async def result(self, scan):
        return await described(self.store, await read_state(self.store), scan)

    async def scan(self):
        scan, tasks = await self.start()
        await self.drain(tasks)
        return await self.result(scan)

    async def records(self):
        return ZoneRecords(self.store, zone_in(await read_state(self.store), "lake", self.zone))

    async def ids(self):
        return [entry.id for entry in await (await self.records()).entries()]

    async def record(self, name):
        return await (await self.records()).get(name)
