"""Finds what an asset holds, for the two kinds of asset."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from metafed.lakes.entities import Action
from metafed.lakes.scanning import Known
from metafed.lakes.steering import Steering
from metafed.lakes.zones import Asset
from metafed_discovery.scan import plan as plans
from metafed_discovery.scan.formats.base import Options
from metafed_discovery.scan.plan import Override, Part, Progress, Scanned, ScanPlan, Unchanged

Result = Scanned | Unchanged | Action


def plan_of(asset: Asset, known: Mapping[str, Known], memories: Mapping[str, str], taken: frozenset[str]) -> ScanPlan:
    def override(said: Steering) -> Override:
        return Override(Options(said.csv_over(asset.csv), said.json_over(asset.json)), said.kind, said.compression)

    return ScanPlan(
        asset.id,
        asset.config.location,
        asset.storage,
        asset.include,
        asset.exclude,
        asset.zone.curated,
        Options(asset.csv, asset.json),
        overrides={path: override(each.steering) for path, each in known.items() if each.steering != Steering()},
        known={
            path: plans.Known(each.id, each.fingerprint or "", memories.get(path, "")) for path, each in known.items()
        },
        taken_ids=taken,
    )


class Finder(ABC):
    """Both raise a `MetafedError` if the asset cannot be listed."""

    @abstractmethod
    async def split(self, size: int) -> list[Part]: ...

    @abstractmethod
    def results(self, part: Part | None, progress: Progress) -> AsyncGenerator[Result, None]: ...


class FileFinder(Finder):
    def __init__(self, plan: ScanPlan) -> None:
        self._plan = plan

    async def split(self, size: int) -> list[Part]:
        from metafed_discovery.scan.asset import split_asset

        return await asyncio.to_thread(split_asset, self._plan, size)

    async def results(self, part: Part | None, progress: Progress) -> AsyncGenerator[Result, None]:
        from metafed_discovery.scan.asset import scan_asset

        results = scan_asset(replace(self._plan, part=part), progress)
        thread = ThreadPoolExecutor(1)
        try:
            while (result := await asyncio.wrap_future(thread.submit(lambda: next(results, None)))) is not None:
                yield result
        finally:
            thread.shutdown(wait=False)
