"""What a user's entity or partition must satisfy. What a scan found is let through as long as it is not changed."""

import re
from collections.abc import Iterator, Sequence

from metafed.config.lakes import known_encoding
from metafed.errors import InvalidRequest
from metafed.lakes.dataplex_messages import SchemaField
from metafed.lakes.entities import Entity, EntityPartition, Format, FormatKind
from metafed.lakes.zones import Asset
from metafed.partitions.filters import key_at, value_in
from metafed.partitions.names import NULL_VALUE
from metafed.storage.files import resolve

MAX_KEYS = 20
MAX_DEPTH = 50
MAX_VALUE_LENGTH = 1024

_ID = re.compile(r"\w{1,256}", re.ASCII)
_FIELD = re.compile(r"[A-Za-z_]\w{0,766}", re.ASCII)
_KEY = re.compile(r"[A-Za-z_]\w{0,255}", re.ASCII)
_MIME_TYPE = re.compile(r"[\w.+-]{1,127}/[\w.+*-]{1,127}", re.ASCII)
_LENGTHS = {"display_name": 256, "description": 1024, "data_path_pattern": 4000}
_NAME_RULE = "use letters, digits and '_', with no digit first"


def require(problems: Iterator[str]) -> None:
    for problem in problems:
        raise InvalidRequest(problem)


def place_problems(path: str, asset: Asset) -> Iterator[str]:
    if asset.config.dataset:
        if not re.fullmatch(re.escape(asset.config.uri) + r"/tables/[^/]{1,1024}", path):
            yield f"'{path}' is not of the form {asset.config.uri}/tables/TABLE"
    elif resolve(path).below(resolve(asset.config.location)) is None:
        yield f"'{path}' is not within asset '{asset.id}', which is {asset.config.location}"


def field_problems(fields: Sequence[SchemaField], earlier: Sequence[SchemaField], depth: int = 0) -> Iterator[str]:
    if depth > MAX_DEPTH:
        yield f"A schema may be nested at most {MAX_DEPTH} levels deep"
    known, seen = {field.name: field for field in earlier}, set()
    for field in fields:
        was = known.get(field.name)
        if field.name.lower() in seen:
            yield f"Two fields are named '{field.name}'"
        seen.add(field.name.lower())
        if field == was:
            continue
        if not (was or _FIELD.fullmatch(field.name)):
            yield f"'{field.name}' is not a field name: {_NAME_RULE}, and at most 767 of them"
        if len(field.description) > 1024:
            yield f"The description of field '{field.name}' may have at most 1024 characters"
        if (field.type == "RECORD") != bool(field.fields):
            yield f"The field '{field.name}' must have fields if it is a RECORD, and none if it is not"
        yield from field_problems(field.fields, was.fields if was else (), depth + 1)


def entity_problems(new: Entity, old: Entity | None) -> Iterator[str]:
    if not (_ID.fullmatch(new.id) or (old and old.id == new.id)):
        yield f"'{new.id}' is not an entity id: use 1 to 256 letters, digits and '_'"
    for name, most in _LENGTHS.items():
        if len(getattr(new, name)) > most:
            yield f"{name}: at most {most} characters are allowed"
    if not new.is_table and new.columns:
        yield "A fileset has no fields; leave them empty"
    if old and old.in_bigquery and new.columns != old.columns:
        yield "The fields of a BigQuery table cannot be changed here"
    if not (old and (old.columns, old.partition_keys) == (new.columns, new.partition_keys)):
        yield from _key_problems(new, old)
    if not (new.in_bigquery or (old and old.format == new.format)):
        yield from _format_problems(new.format, new.data_path)


def key_change_problems(new: Entity, old: Entity, has_partitions: bool) -> Iterator[str]:
    if old.hive_style and old.partition_keys and (new.partition_keys != old.partition_keys or not new.hive_style):
        yield "The partition style is HIVE_COMPATIBLE, so it and the partition fields cannot be changed"
    if has_partitions and [key.type for key in new.partition_keys] != [key.type for key in old.partition_keys]:
        yield "Partition fields can be renamed, but their number and their types cannot be changed"


def _key_problems(new: Entity, old: Entity | None) -> Iterator[str]:
    known = {key.name for key in old.partition_keys} if old else set()
    taken = {column.name.lower() for column in new.columns}
    for key in new.partition_keys:
        if key.name not in known and not _KEY.fullmatch(key.name):
            yield f"'{key.name}' is not a partition field name: {_NAME_RULE}, and at most 256 of them"
        if key.name not in known and key.name.lower() in taken:
            yield f"Two fields are named '{key.name}'"
    if len({key.name.lower() for key in new.partition_keys}) < len(new.partition_keys):
        yield "Two partition fields have the same name"
    if len(new.partition_keys) > max(MAX_KEYS, len(known)):
        yield f"An entity may have at most {MAX_KEYS} partition fields"


def _format_problems(given: Format, data_path: str) -> Iterator[str]:
    if given.mime_type and not _MIME_TYPE.fullmatch(given.mime_type):
        yield "format.mimeType: expected TYPE/SUBTYPE, such as application/x-parquet"
    if (options := given.csv or given.json) and options.encoding:
        try:
            known_encoding(options.encoding)
        except ValueError as error:
            yield f"format: {error}"
    if given.csv and len(given.csv.delimiter or ",") != 1:
        yield "format.csv.delimiter: expected one character"
    if given.csv and given.csv.quote not in (None, "", '"', "'"):
        yield "format.csv.quote: expected a double or a single quotation mark"
    if given.metadata_location and given.kind is not FormatKind.ICEBERG:
        yield "format.iceberg: this needs a mimeType such as application/x-parquet+iceberg"
    if given.metadata_location and not resolve(given.metadata_location).below(resolve(data_path)):
        yield "format.iceberg.metadataLocation: this must be within the entity's data path"


def partition_problems(partition: EntityPartition, entity: Entity) -> Iterator[str]:
    keys = entity.partition_keys
    if not keys:
        yield f"Entity '{entity.id}' has no partition fields"
    if len(partition.values) != len(keys):
        yield f"A partition of '{entity.id}' needs one value for each of {', '.join(key.name for key in keys)}"
        return
    for position, value in enumerate(partition.values):
        if not 0 < len(value) <= MAX_VALUE_LENGTH:
            yield f"A partition value needs 1 to {MAX_VALUE_LENGTH} characters"
        if value != NULL_VALUE and value_in(key_at(keys, position).domain, value) is None:
            yield f"'{value}' is not of the type of partition field '{keys[position].name}'"
