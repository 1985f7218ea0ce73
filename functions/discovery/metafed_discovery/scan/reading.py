"""Opens the files of tables, many at a time, and keeps what is distinct in what they say."""

import importlib
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar, cast

from metafed.errors import Unavailable, presentable
from metafed.lakes.entities import ActionKind, FormatKind
from metafed_discovery.scan.file_lists import File
from metafed_discovery.scan.file_names import SELF_DESCRIBING, file_type
from metafed_discovery.scan.formats.base import DataFile, Facts, FileFormat, Unreadable
from metafed_discovery.scan.memory import Run, memory_of, stand_ins
from metafed_discovery.scan.plan import Override, Progress
from metafed_discovery.scan.storage import Storage
from metafed_discovery.scan.tree import Path

REQUESTS_AT_ONCE = 64
TABLES_AT_ONCE = 32  # in a bucket, where a small table is mostly waiting
TEXTS_AT_ONCE = 16  # a text file is read to its end, which takes memory

_MAGIC = {b"PAR1": FormatKind.PARQUET, b"Obj\x01": FormatKind.AVRO, b"ORC": FormatKind.ORC, b'{"': FormatKind.JSON}

A = TypeVar("A")
B = TypeVar("B")


class Failure(NamedTuple):
    """Why a file gave no facts. With no action, it was deleted after it was listed."""

    action: ActionKind | None
    reason: str = ""


@dataclass(slots=True)
class Reading:
    files: dict[Facts, str] = field(default_factory=dict)  # each distinct, with the first file that has them
    failures: dict[Failure, list[Path]] = field(default_factory=lambda: defaultdict(list))
    memory: str = ""


def format_of(kind: FormatKind) -> FileFormat:
    return cast(FileFormat, importlib.import_module(f"metafed_discovery.scan.formats.{kind.lower()}"))


def _in_order(pool: Executor, work: Callable[[A], B], items: Iterable[A], ahead: int) -> Iterator[B]:
    """Like `pool.map`, but holds only so many items at a time."""
    started: deque[Future[B]] = deque()
    for item in items:
        started.append(pool.submit(work, item))
        if len(started) >= ahead:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()


class Reader:
    def __init__(self, storage: Storage, progress: Progress | None) -> None:
        self.storage = storage
        self._progress = progress
        self._listed = self._done = 0
        self._counting = threading.Lock()
        self._tables = ThreadPoolExecutor(TABLES_AT_ONCE)
        self._footers = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        self._texts = ThreadPoolExecutor(min(os.cpu_count() or 1, TEXTS_AT_ONCE) if storage.is_local else TEXTS_AT_ONCE)

    def close(self) -> None:
        for pool in (self._tables, self._footers, self._texts):
            pool.shutdown(wait=False, cancel_futures=True)

    def each(self, work: Callable[[A], B], tables: Iterable[A]) -> Iterator[B]:
        return map(work, tables) if self.storage.is_local else _in_order(self._tables, work, tables, TABLES_AT_ONCE)

    def count(self, listed: int = 0, done: int = 0) -> None:
        if self._progress:
            with self._counting:
                self._listed += listed
                self._done += done
                self._progress(self._listed, self._done)

    def count_afresh(self, listed: int) -> None:
        self.count(listed - self._listed)

    def location(self, path: Path) -> str:
        return "/".join((self.storage.uri, *path))

    def kind_of(self, folder: Path, files: Iterable[File]) -> FormatKind:
        """By the first bytes of the first file that can be read."""
        for file in files:
            try:
                with self.storage.open("/".join((*folder, file.name)), min(file.size, 4)) as stream:
                    head = stream.read(4)
            except OSError:
                continue
            return next((kind for magic, kind in _MAGIC.items() if head.startswith(magic)), FormatKind.OTHER)
        return FormatKind.OTHER

    def read(self, runs: list[Run], kind: FormatKind, said: Override, memory: str, held: dict[Path, Facts]) -> Reading:
        """`held` has the facts of files that were read already."""
        reading = Reading()
        places = stand_ins(runs, memory)
        wanted = ((run.folder, file) for i, run in enumerate(runs) if places[i] == i for file in run.files)
        results = self.facts(wanted, kind, said, held)
        distinct: dict[frozenset[Facts], frozenset[Facts]] = {}
        schemas: list[frozenset[Facts] | None] = []
        for index, run in enumerate(runs):
            if places[index] != index:
                schemas.append(schemas[places[index]])
            else:
                seen = frozenset({self._note(reading, *next(results)) for _ in range(len(run.files))})
                schemas.append(None if Failure in seen else distinct.setdefault(seen, seen))
            self.count(done=len(run.files))
        if any(schemas[place] is None for index, place in enumerate(places) if place != index):
            return self.read(runs, kind, said, "", held)  # a run that stood in for others could not be read
        reading.memory = memory_of(runs, schemas)
        return reading

    def facts(
        self, files: Iterable[tuple[Path, File]], kind: FormatKind, said: Override, held: dict[Path, Facts]
    ) -> Iterator[tuple[Path, Facts | Failure | None]]:
        facts_of, storage = format_of(kind).facts_of, self.storage
        is_text = kind not in SELF_DESCRIBING

        def of_one(item: tuple[Path, File]) -> tuple[Path, Facts | Failure | None]:
            folder, (name, size, _, _) = item
            if (path := (*folder, name)) in held:
                return path, held[path]
            key = "/".join(path)
            compression = (file_type(name).compression or said.compression or None) if is_text else None
            opener, tail = partial(storage.open, key, size), partial(storage.tail, key, size)
            try:
                return path, facts_of(DataFile(f"{storage.uri}/{key}", size, compression, opener, tail), said.options)
            except Exception as error:
                return path, _failure(error)

        if is_text:
            return _in_order(self._texts, of_one, files, 4 * TEXTS_AT_ONCE)
        if self.storage.is_local:  # handing a footer to a thread costs more than reading it
            return map(of_one, files)
        return _in_order(self._footers, of_one, files, 4 * REQUESTS_AT_ONCE)

    def _note(self, reading: Reading, path: Path, facts: Facts | Failure | None) -> Facts:
        if isinstance(facts, Failure):
            reading.failures[facts].append(path)
            return Failure
        if facts is not None and facts not in reading.files:
            reading.files[facts] = self.location(path)
        return facts


def _failure(error: Exception) -> Failure:
    """A format's library may have wrapped the storage's error, which says nothing about the file."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, Unavailable):
            raise cause from None
        if isinstance(cause, FileNotFoundError):
            return Failure(None)
        if isinstance(cause, PermissionError):
            return Failure(ActionKind.UNAUTHORIZED_RESOURCE, "metafed may not open it")
        cause = cause.__context__
    return Failure(ActionKind.INVALID_DATA_FORMAT, str(error if isinstance(error, Unreadable) else presentable(error)))
