"""Decodes pages of partitions. A page is megabytes of JSON, so it is taken in slices, and other calls run between."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import orjson

from metafed.model.entities import Layout, Partition, Table
from metafed.sources.glue.shapes import Json, layout_from_glue, seconds, texts

SLICE_BYTES = 16_000

# The start of the list, and the first field of its first partition. No JSON string can hold either text.
_OPENING = re.compile(rb'"Partitions": ?\[(\{"\w+":)')


class PageDecoder:
    def __init__(self, table: Table, parse: Callable[[bytes], Json]) -> None:
        self._parse = parse
        self._table = table
        self._layouts: dict[bytes, Layout] = {}
        self._last: tuple[Json, Layout] = ({}, table.layout)  # a partition with no descriptor reads as its table

    async def decode(self, body: bytes) -> tuple[list[Partition], Json]:
        """Its partitions, and the page's other fields."""
        partitions: list[Partition] = []
        if len(body) > SLICE_BYTES and (opening := _OPENING.search(body)):
            first = start = opening.start(1)
            boundary = re.compile(rb"\}, ?(?=" + re.escape(opening[1]) + b")")
            while cut := boundary.search(body, start + SLICE_BYTES):
                try:
                    found = orjson.loads(b"[%b}]" % body[start : cut.start()])
                except orjson.JSONDecodeError:  # the cut fell inside a partition, so the rest is taken whole
                    break
                partitions += self._partitions(found)
                start = cut.end()
                await asyncio.sleep(0)
            body = body[:first] + body[start:]
        page = self._parse(body)
        return partitions + self._partitions(page.pop("Partitions", None) or ()), page

    def _partitions(self, entries: Any) -> list[Partition]:
        partitions = []
        for entry in entries:
            values = entry.get("Values") or ()
            descriptor = entry.get("StorageDescriptor") or {}
            location = descriptor.pop("Location", None) or None
            if descriptor != self._last[0]:
                self._last = descriptor, self._layout(descriptor)
            parameters, created_at = texts(entry.get("Parameters")), seconds(entry.get("CreationTime"))
            partitions.append(Partition(tuple(values), location, self._last[1], parameters, created_at))
        return partitions

    def _layout(self, descriptor: Json) -> Layout:
        if not descriptor:
            return self._table.layout
        # Crawlers put each partition's own counts in its descriptor. The columns are still held only once.
        columns = descriptor.get("Columns")
        spelling = orjson.dumps(columns)
        if spelling not in self._layouts:
            self._layouts[spelling] = layout_from_glue({"Columns": columns})
        shared = self._layouts[spelling].columns
        rest = {**descriptor, "Columns": id(shared)}
        if (key := orjson.dumps(rest, option=orjson.OPT_SORT_KEYS)) not in self._layouts:
            self._layouts[key] = replace(layout_from_glue(rest | {"Columns": None}), columns=shared)
        return self._layouts[key]
