"""Hive's database and table structs, to and from the neutral model.

What was read from a struct is written back over a copy of it, so the fields that the model lacks survive.
"""

from collections.abc import Iterable
from typing import Any

from metafed.model.entities import Database, Layout, Table, TableKind
from metafed.model.hive_types import hive_type, parse_hive_type
from metafed.model.types import Column
from metafed.wire.hive_api import hive_struct

USER = 1  # of Hive's principal types
_KINDS = {kind.value: kind for kind in TableKind}


def database_from_hive(struct: Any) -> Database:
    return Database(
        name=struct.name,
        description=struct.description,
        location=struct.locationUri,
        parameters=struct.parameters or {},
        owner=struct.ownerName,
        created_at=struct.createTime,
        original=struct,
    )


def database_to_hive(database: Database) -> Any:
    struct = _over(
        database.original,
        "Database",
        name=database.name,
        description=database.description,
        locationUri=database.location,
        parameters=dict(database.parameters),
        ownerName=database.owner,
        createTime=database.created_at,
    )
    if struct.ownerName and not struct.ownerType:
        struct.ownerType = USER
    return struct


def table_from_hive(struct: Any) -> Table:
    return Table(
        database=struct.dbName,
        name=struct.tableName,
        kind=_kind(struct),
        layout=layout_from_hive(struct.sd),
        location=struct.sd.location if struct.sd else None,
        partition_keys=columns_from_hive(struct.partitionKeys),
        parameters=struct.parameters or {},
        owner=struct.owner,
        created_at=struct.createTime or None,
        view_text=struct.viewOriginalText,
        expanded_view_text=struct.viewExpandedText,
        original=struct,
    )


def table_to_hive(table: Table) -> Any:
    """Raises `Unsupported` if a column has a type that Hive lacks."""
    original: Any = table.original if isinstance(table.original, hive_struct("Table")) else None
    return _over(
        original or hive_struct("Table")(lastAccessTime=0, retention=0),
        "Table",
        dbName=table.database,
        tableName=table.name,
        tableType=original.tableType if original and _kind(original) is table.kind else table.kind.value,
        sd=layout_to_hive(table.layout, table.location, original and original.sd),
        partitionKeys=columns_to_hive(table.partition_keys, original and original.partitionKeys),
        parameters=dict(table.parameters),
        owner=table.owner,
        createTime=table.created_at or 0,
        viewOriginalText=table.view_text,
        viewExpandedText=table.expanded_view_text,
    )


def layout_from_hive(descriptor: Any) -> Layout:
    if descriptor is None:
        return Layout()
    serde = descriptor.serdeInfo or hive_struct("SerDeInfo")()
    return Layout(
        columns=columns_from_hive(descriptor.cols),
        input_format=descriptor.inputFormat,
        output_format=descriptor.outputFormat,
        serde=serde.serializationLib,
        serde_parameters=serde.parameters or {},
        parameters=descriptor.parameters or {},
        compressed=bool(descriptor.compressed),
        buckets=-1 if descriptor.numBuckets is None else descriptor.numBuckets,
        bucket_columns=tuple(descriptor.bucketCols or ()),
        sort_columns=tuple((order.col, order.order == 1) for order in descriptor.sortCols or ()),
        stored_as_subdirectories=bool(descriptor.storedAsSubDirectories),
    )


def layout_to_hive(layout: Layout, location: str | None, original: Any = None) -> Any:
    """A storage descriptor. Every list and map in it is set, since Hive's clients do not expect null there."""
    serde = _over(
        original and original.serdeInfo,
        "SerDeInfo",
        serializationLib=layout.serde,
        parameters=dict(layout.serde_parameters),
    )
    return _over(
        original,
        "StorageDescriptor",
        cols=columns_to_hive(layout.columns, original and original.cols),
        location=location,
        inputFormat=layout.input_format,
        outputFormat=layout.output_format,
        compressed=layout.compressed,
        numBuckets=layout.buckets,
        serdeInfo=serde,
        bucketCols=list(layout.bucket_columns),
        sortCols=[hive_struct("Order")(col=name, order=int(ascending)) for name, ascending in layout.sort_columns],
        parameters=dict(layout.parameters),
        storedAsSubDirectories=layout.stored_as_subdirectories,
    )


def columns_from_hive(fields: Iterable[Any] | None) -> tuple[Column, ...]:
    return tuple(Column(field.name, parse_hive_type(field.type or ""), field.comment) for field in fields or ())


def columns_to_hive(columns: Iterable[Column], original: Iterable[Any] | None = None) -> list[Any]:
    """A type keeps the spelling that it has in `original`, since Hive takes another spelling for a change of type."""
    spellings = {(field.name, parse_hive_type(field.type or "")): field.type for field in original or ()}
    field_schema = hive_struct("FieldSchema")
    return [
        field_schema(
            name=column.name,
            type=spellings.get((column.name, column.type)) or hive_type(column.type),
            comment=column.comment,
        )
        for column in columns
    ]


def _kind(struct: Any) -> TableKind:
    return _KINDS.get(struct.tableType, TableKind.MANAGED)  # Hive's own default; Hive 2 also has index tables


def _over(original: object, struct_name: str, /, **fields: Any) -> Any:
    record = hive_struct(struct_name)
    return record(**(vars(original) if isinstance(original, record) else {}) | fields)
