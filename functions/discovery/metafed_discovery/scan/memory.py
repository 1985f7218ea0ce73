"""Fingerprints, and what lets a scan skip the unchanged files of a changed table. Pure.

A table's files are cut into runs. The memory holds each run's digest, and a number that runs with the same schemas
share. Of the unchanged runs with one number, only the first is read again, so no schema needs to be stored.
"""

import base64
import hashlib
import struct
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from metafed_discovery.scan.file_lists import Files
from metafed_discovery.scan.groups import Group
from metafed_discovery.scan.tree import Path

RULES = 1  # raise it when the same files would give another entity, and all are read again
RUN_FILES = 64
MAX_RUNS = 15_000

_ENTRY = struct.Struct(">8sH")


class Run(NamedTuple):
    folder: Path
    files: Files
    digest: bytes


def runs_of(group: Group, settings: object) -> list[Run]:
    runs = []
    salt = hashlib.sha256(repr((RULES, group.kind, settings)).encode()).digest()
    for folder, files in group.leaves:
        place = salt + "/".join(folder).encode() + b"//"
        runs += [Run(folder, lot, hashlib.sha256(place + lot.packed).digest()[:8]) for lot in files.in_lots(RUN_FILES)]
    return runs


def fingerprint_of(runs: Iterable[Run], layout: object) -> str:
    return hashlib.sha256(b"".join([repr(layout).encode(), *(run.digest for run in runs)])).hexdigest()[:32]


def stand_ins(runs: Sequence[Run], memory: str) -> list[int]:
    """For each run, the index of the one to read in its place, which may be its own."""
    numbers = dict(_ENTRY.iter_unpack(base64.b64decode(memory)))
    first: dict[int, int] = {}
    return [first.setdefault(numbers[run.digest], i) if run.digest in numbers else i for i, run in enumerate(runs)]


def memory_of(runs: Sequence[Run], schemas: Sequence[Hashable | None]) -> str:
    """`schemas` is None for a run with a file that could not be read."""
    numbers: dict[Hashable, int] = {}
    entries = [
        _ENTRY.pack(run.digest, numbers.setdefault(seen, len(numbers)))
        for run, seen in zip(runs[:MAX_RUNS], schemas, strict=False)
        if seen is not None
    ]
    return base64.b64encode(b"".join(entries)).decode() if len(numbers) < len(entries) else ""
