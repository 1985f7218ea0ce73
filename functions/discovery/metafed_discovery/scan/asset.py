"""Scans one asset: list, group, name, infer. Everything here blocks."""

from collections.abc import Iterator

from metafed.lakes.entities import Action
from metafed_discovery.scan.plan import Part, Progress, Scanned, ScanPlan, Unchanged

FILES_PER_PART = 20_000


def scan_asset(plan: ScanPlan, progress: Progress | None = None) -> Iterator[Scanned | Unchanged | Action]:
    """One result for each entity. A bare `Action` is about files that make no entity, and is given by every scan.

    A known data path with no result has no data any more, but only once the iterator has ended, for every part.
    If the storage fails, this raises a `MetafedError`: `NotFound` for a missing bucket or local folder, `Forbidden`,
    or `Unavailable`. The results so far still hold.
    """
    raise NotImplementedError


def split_asset(plan: ScanPlan, files_per_part: int = FILES_PER_PART) -> list[Part]:
    """Lists the asset and opens no file. The scans of the parts, in any order, add up to the scan of the whole.

    There is at least one part. An entity is never divided, and ids do not collide between parts.
    """
    raise NotImplementedError
