"""Parquet's footers, and tables that keep a log, written by each format's own library."""

import io
import shutil
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.schema import Schema
from pyiceberg.serializers import ToOutputFile
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.types import LongType, NestedField

from metafed.lakes.entities import ActionKind, FormatKind
from metafed_discovery.scan.formats import parquet as parquet_format
from metafed_discovery.scan.formats.base import DataFile, Options, Unreadable
from tests.scan.lakes import Scan, parquet, types, write

TYPED = pa.table(
    {
        "id": pa.array([1], pa.int16()),
        "price": pa.array([Decimal("1.50")], pa.decimal128(9, 2)),
        "at": pa.array([0], pa.timestamp("us", "UTC")),
        "tags": pa.array([[("k", [{"x": 1.0}])]], pa.map_(pa.string(), pa.list_(pa.struct({"x": pa.float64()})))),
    }
)
TYPES = {
    "id": "smallint",
    "price": "decimal(9,2)",
    "at": "timestamp with local time zone",
    "tags": "map<string,array<struct<x:double>>>",
}


def test_parquet_types_are_those_that_engines_see(tmp_path):
    extra = {"big": pa.array([1], pa.uint64()), "wait": pa.array([1], pa.duration("s")), "none": [None]}
    content = parquet(**dict(zip(TYPED.column_names, TYPED.columns, strict=True)), **extra)
    columns = Scan(write(tmp_path, ("t/f.parquet", content))).entities["t"].columns
    assert types(columns) == TYPES | {"big": "decimal(20,0)", "wait": "bigint", "none": "int"}


def test_a_column_of_nulls_with_no_type_does_not_pass_for_text(tmp_path):
    [action] = Scan(write(tmp_path, ("t/1.parquet", parquet(a=[None])), ("t/2.parquet", parquet(a=["x"])))).actions
    assert action.kind is ActionKind.INCOMPATIBLE_DATA_SCHEMA and "only nulls" in action.issue


def test_nanoseconds_are_marked_unless_they_are_int96(tmp_path):
    table = pa.table({"at": pa.array([[1]], pa.list_(pa.timestamp("ns")))})
    for name in ("nanos", "int96"):
        (tmp_path / name).mkdir()
        pa.parquet.write_table(table, tmp_path / name / "f.parquet", use_deprecated_int96_timestamps=name == "int96")
    entities = Scan(tmp_path).entities
    assert "nanoseconds" in entities["nanos"].misreadings[0] and not entities["int96"].misreadings


def test_a_footer_longer_than_the_tail(tmp_path):
    content = parquet(**{f"column_{number}": [1] for number in range(1500)})
    assert int.from_bytes(content[-8:-4], "little") > parquet_format.TAIL_BYTES
    assert len(Scan(write(tmp_path, ("t/f.parquet", content))).entities["t"].columns) == 1500


@given(st.integers(0, 60), st.binary(min_size=1, max_size=4))
def test_a_damaged_footer_gives_a_schema_or_a_reason(offset, damage):
    content = bytearray(parquet(a=[[1]], b=["x"]))
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little") + offset
    content[start : start + len(damage)] = damage
    try:
        facts = parquet_format.facts_of(
            DataFile("f", len(content), None, lambda: io.BytesIO(content), lambda length: bytes(content)), Options()
        )
    except Unreadable as error:
        assert "Parquet" in str(error)
    else:
        assert parquet_format.schema_of({facts: "f"}, Options()).format.kind is FormatKind.PARQUET


def test_delta_has_the_schema_in_its_log(tmp_path):
    table = tmp_path / "t"
    deltalake.write_deltalake(table, pa.table({"old": [1]}))
    deltalake.write_deltalake(table, TYPED, mode="overwrite", schema_mode="overwrite", partition_by=["id"])
    deltalake.write_deltalake(table, TYPED, mode="append")

    def check(**plan):
        scan = Scan(tmp_path, **plan)
        entity = scan.entities["t"]
        assert (entity.format.kind, types(entity.columns), entity.partition_keys) == (FormatKind.DELTA, TYPES, ())
        assert list(scan.entities) == ["t"] and not entity.misreadings

    check()
    check(include=("*.parquet",))
    assert not Scan(tmp_path, include=("*.csv",)).results
    deltalake.DeltaTable(table).create_checkpoint()
    for commit in (table / "_delta_log").glob("*[01].json"):
        commit.unlink()
    check()


def iceberg_metadata(table, name, *columns):
    schema = Schema(*(NestedField(number, column, LongType()) for number, column in enumerate(columns, 1)))
    metadata = new_table_metadata(schema, UNPARTITIONED_PARTITION_SPEC, UNSORTED_SORT_ORDER, f"file://{table}")
    ToOutputFile.table_metadata(metadata, PyArrowFileIO().new_output(f"file://{table}/metadata/{name}"))


def test_iceberg_has_the_schema_of_its_highest_version(tmp_path):
    table = write(tmp_path / "t", "data/k=1/f.parquet", "metadata/snap-1.avro")
    iceberg_metadata(table, "v9.metadata.json", "old")
    iceberg_metadata(table, "v10.gz.metadata.json", "new")
    for plan in ({}, {"exclude": ("metadata",)}, {"include": ("*.parquet",)}):
        [entity] = Scan(tmp_path, **plan).entities.values()
        assert (entity.format.kind, types(entity.columns), entity.misreadings) == ("ICEBERG", {"new": "bigint"}, ())
        assert entity.format.metadata_location == f"file://{table}/metadata/v10.gz.metadata.json"
    shutil.copytree(table, tmp_path / "copy")
    iceberg_metadata(table, "00010-rival.metadata.json", "rival")
    entities = Scan(tmp_path).entities
    assert "copied or moved" in entities["copy"].misreadings[0] and "same version" in entities["t"].misreadings[0]


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        (".hoodie/hoodie.properties", FormatKind.HUDI),
        (".hoodie/timeline/1.commit", FormatKind.HUDI),
        (f"_delta_log/{0:020}.json", FormatKind.DELTA),
        ("metadata/v1.metadata.json", FormatKind.ICEBERG),
    ],
)
def test_a_table_with_a_log_that_cannot_be_read_is_never_plain_parquet(tmp_path, marker, kind):
    [entity] = Scan(write(tmp_path, "2024/d=1/f.parquet", f"2024/{marker}")).entities.values()
    assert (entity.id, entity.format.kind) == ("t_2024", kind) and entity.misreadings


def test_a_folder_called_metadata_is_not_enough_for_iceberg(tmp_path):
    assert Scan(write(tmp_path, "metadata/f.csv")).entities["metadata"].format.kind is FormatKind.CSV
