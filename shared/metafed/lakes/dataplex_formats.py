"""An entity's format as Dataplex writes it, and the way back. Pure."""

from dataclasses import replace
from typing import Any

from metafed.lakes.dataplex_messages import StorageFormat, parsed
from metafed.lakes.entities import CsvOptions, Format, FormatKind, JsonOptions

_MIME_TYPES = {
    FormatKind.PARQUET: "application/x-parquet",
    FormatKind.AVRO: "application/x-avro",
    FormatKind.ORC: "application/x-orc",
    FormatKind.CSV: "text/csv",
    FormatKind.JSON: "application/json",
    FormatKind.TFRECORD: "application/x-tfrecord",
    FormatKind.ICEBERG: "application/x-parquet+iceberg",
    FormatKind.DELTA: "application/x-parquet+delta",
    FormatKind.HUDI: "application/x-parquet+hudi",
    FormatKind.IMAGE: "image/*",
    FormatKind.AUDIO: "audio/*",
    FormatKind.VIDEO: "video/*",
    FormatKind.TEXT: "text/*",
    FormatKind.OTHER: "application/octet-stream",
}
_KINDS = {mime_type: kind for kind, mime_type in _MIME_TYPES.items()}
_TABLE_FORMATS = (FormatKind.ICEBERG, FormatKind.DELTA, FormatKind.HUDI)  # Dataplex's enum has none of them
_CSV_DEFAULTS = {"encoding": "UTF-8", "header_rows": 0, "delimiter": ",", "quote": '"'}


def format_json(found: Format) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "format": "OTHER" if found.kind in _TABLE_FORMATS else found.kind.value,
        "mimeType": found.mime_type or _MIME_TYPES[found.kind],
    }
    if found.compression in ("gzip", "bzip2"):
        shown["compressionFormat"] = found.compression.upper()
    if found.kind is FormatKind.CSV:
        csv = found.csv or CsvOptions()
        shown["csv"] = {
            "encoding": (csv.encoding or "UTF-8").upper(),
            "headerRows": csv.header_rows or 0,
            "delimiter": csv.delimiter or ",",
            "quote": '"' if csv.quote is None else csv.quote,
        }
    elif found.kind is FormatKind.JSON:
        shown["json"] = {"encoding": ((found.json and found.json.encoding) or "UTF-8").upper()}
    elif found.metadata_location:
        shown["iceberg"] = {"metadataLocation": found.metadata_location}
    return shown


def format_from(given: StorageFormat, earlier: Format | None = None) -> Format:
    """What still looks as it did in the `earlier` format stays exactly as it was there."""
    was = parsed(StorageFormat, format_json(earlier)) if earlier else StorageFormat()
    new = earlier or Format(FormatKind.OTHER)
    if given.mime_type != was.mime_type:
        new = replace(new, kind=_kind_of(given.mime_type.lower()), mime_type=given.mime_type or None)
    if given.compression_format != was.compression_format:
        new = replace(new, compression=given.compression_format.lower() or None)
    changed: dict[str, Any] = {
        name: value or _CSV_DEFAULTS[name] for name, value in given.csv if value != getattr(was.csv, name)
    }
    csv = replace(new.csv or CsvOptions(), **changed) if changed else new.csv
    json = new.json
    if given.json_format != was.json_format:
        json = replace(json or JsonOptions(), encoding=given.json_format.encoding or "UTF-8")
    return replace(
        new,
        csv=csv if new.kind is FormatKind.CSV else None,
        json=json if new.kind is FormatKind.JSON else None,
        metadata_location=new.metadata_location if given.iceberg == was.iceberg else given.iceberg.metadata_location,
    )


def _kind_of(mime_type: str) -> FormatKind:
    if mime_type.endswith("+iceberg"):
        return FormatKind.ICEBERG
    return _KINDS.get(mime_type) or _KINDS.get(f"{mime_type.partition('/')[0]}/*", FormatKind.OTHER)
