"""Hive's partition struct, to and from the neutral model."""

from typing import Any

from metafed.model.entities import Layout, Partition, Table
from metafed.wire import thrift
from metafed.wire.hive_api import hive_struct
from metafed.wire.hive_model import layout_from_hive, layout_to_hive
from metafed.wire.thrift import INT32, encode_struct

_DESCRIPTOR_FIELD = bytes([thrift.STRUCT, 0, 6])
_LOCATION_FIELD = bytes([thrift.STRING, 0, 2])


def partition_from_hive(struct: Any, table: Table) -> Partition:
    layout = layout_from_hive(struct.sd) if struct.sd else table.layout
    location = struct.sd.location if struct.sd else None
    return Partition(tuple(struct.values or ()), location, layout, struct.parameters or {}, struct.createTime or None)


def partition_to_hive(partition: Partition, database: str, table: str) -> Any:
    struct = _without_descriptor(partition, database, table)
    struct.sd = layout_to_hive(partition.layout, partition.location)
    return struct


class PartitionEncoder:
    """Encodes many partitions of one table. Their layout is most of the bytes, and is encoded once."""

    def __init__(self, database: str, table: str) -> None:
        self._database = database
        self._table = table
        self._layouts: dict[int, tuple[Layout, bytes]] = {}  # holding the layout keeps its id from being reused

    def encode(self, partition: Partition) -> tuple[bytes, bytes]:
        """The struct in two parts: what is this partition's own, and what it shares with others."""
        layout = partition.layout
        if id(layout) not in self._layouts:
            self._layouts[id(layout)] = layout, encode_struct(layout_to_hive(layout, None)) + bytes([thrift.STOP])
        own = encode_struct(_without_descriptor(partition, self._database, self._table))[:-1] + _DESCRIPTOR_FIELD
        if partition.location is not None:
            location = partition.location.encode()
            own += _LOCATION_FIELD + INT32.pack(len(location)) + location
        return own, self._layouts[id(layout)][1]


def _without_descriptor(partition: Partition, database: str, table: str) -> Any:
    return hive_struct("Partition")(
        values=partition.values,
        dbName=database,
        tableName=table,
        createTime=partition.created_at or 0,
        lastAccessTime=0,
        parameters=dict(partition.parameters),
    )
