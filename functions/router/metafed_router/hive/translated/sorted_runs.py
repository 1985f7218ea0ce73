"""Sorts a long reply without a pause that other clients would notice."""

import heapq
import itertools
from collections.abc import Iterator
from typing import Any

RUN = 256

Row = tuple[str, bytes, bytes]


class SortedRuns:
    """Rows are sorted a few at a time, and are merged and freed as they go out."""

    def __init__(self) -> None:
        self.count = 0
        self._unsorted: list[Row] = []
        self._runs: list[list[Any]] = []  # flat, since a tuple for each row would set off full garbage collections

    def add(self, rows: list[Row]) -> None:
        self.count += len(rows)
        self._unsorted += rows
        if len(self._unsorted) >= RUN:
            self._close_run()

    def drain(self) -> Iterator[Row]:
        self._close_run()
        return heapq.merge(*map(_drained, self._runs))

    def _close_run(self) -> None:
        self._runs.append([*itertools.chain.from_iterable(sorted(self._unsorted))][::-1])
        self._unsorted = []


def _drained(run: list[Any]) -> Iterator[Row]:
    while run:
        yield run.pop(), run.pop(), run.pop()
