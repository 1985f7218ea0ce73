"""Databases, tables and partitions. Names are the source's own; an endpoint puts the federation's in their place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from metafed.model.types import Column

METADATA_LOCATION = "metadata_location"
PREVIOUS_METADATA_LOCATION = "previous_metadata_location"


@dataclass(frozen=True, slots=True)
class Database:
    name: str
    description: str | None = None
    location: str | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)
    owner: str | None = None
    created_at: int | None = None  # Unix seconds, as all times here
    original: object = field(default=None, compare=False, repr=False)  # as for a table


@dataclass(frozen=True, slots=True)
class Layout:
    """How files are read, in Hadoop's terms. The partitions of a table mostly share one."""

    columns: tuple[Column, ...] = ()
    input_format: str | None = None
    output_format: str | None = None
    serde: str | None = None
    serde_parameters: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    compressed: bool = False
    buckets: int = -1
    bucket_columns: tuple[str, ...] = ()
    sort_columns: tuple[tuple[str, bool], ...] = ()  # (name, ascending)
    stored_as_subdirectories: bool = False


class TableKind(StrEnum):
    EXTERNAL = "EXTERNAL_TABLE"
    MANAGED = "MANAGED_TABLE"
    VIEW = "VIRTUAL_VIEW"
    MATERIALIZED_VIEW = "MATERIALIZED_VIEW"


@dataclass(frozen=True, slots=True)
class Table:
    database: str
    name: str
    kind: TableKind = TableKind.EXTERNAL
    layout: Layout = field(default_factory=Layout)
    location: str | None = None
    partition_keys: tuple[Column, ...] = ()
    parameters: Mapping[str, str] = field(default_factory=dict)
    owner: str | None = None
    created_at: int | None = None
    view_text: str | None = None
    expanded_view_text: str | None = None
    # What the source read this from. It lets the source write back what the model does not hold, and detect a race.
    original: object = field(default=None, compare=False, repr=False)

    @property
    def iceberg_metadata(self) -> str | None:
        """The location of its metadata file, if it is an Iceberg table."""
        is_iceberg = self.parameters.get("table_type", "").lower() == "iceberg"
        return self.parameters.get(METADATA_LOCATION) if is_iceberg else None


class Partition(NamedTuple):
    values: tuple[str, ...]
    location: str | None
    layout: Layout
    parameters: Mapping[str, str]
    created_at: int | None = None
