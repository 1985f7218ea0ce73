"""Files that other projects wrote, against each format's own reader. They are not part of this repository."""

import csv
import shutil
from pathlib import Path

import deltalake
import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest
from pyiceberg.table import StaticTable

from metafed_discovery.scan.formats.arrow_types import columns_of
from tests.scan.lakes import Scan, types

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "formats"
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the public sample files are not in ../shared/formats")

SINGLE = sorted(
    path for pattern in ("*/*.parquet", "*/*.orc", "*/*.avro", "**/*.csv") for path in SAMPLES.glob(pattern)
)
REASONS = {
    "newlines_crlf.csv": "line break",
    "quotes_and_newlines.csv": "line break",
    "varchar_multi_line.csv": "header",
}
HEADERLESS = {"no_header.csv", "semicolon_quote.csv", "tab.csv"}


def only_entity(folder):
    [entity] = Scan(folder).entities.values()
    return entity


@pytest.mark.parametrize("sample", SINGLE, ids=lambda path: path.name)
def test_a_file_gives_its_schema_or_a_reason(sample, tmp_path):
    shutil.copy(sample, tmp_path)
    entity = only_entity(tmp_path)
    names = [column.name for column in entity.columns]
    assert entity.format.kind.lower() == sample.suffix[1:]
    if sample.suffix == ".parquet":
        expected = types(columns_of(pa.parquet.read_schema(sample)))
        assert types(entity.columns) == {name: text.replace("void", "int") for name, text in expected.items()}
    elif sample.suffix == ".orc":
        assert names == pa.orc.ORCFile(sample).schema.names
    elif sample.suffix == ".avro":
        with sample.open("rb") as stream:
            assert names == [field["name"] for field in fastavro.reader(stream).writer_schema["fields"]]
    elif sample.name in REASONS:
        assert REASONS[sample.name] in " ".join(entity.misreadings)
    else:
        with sample.open(encoding="utf-8-sig", newline="") as stream:
            first = next(csv.reader(stream, delimiter=entity.format.csv.delimiter))
        assert len(first) > 1
        assert names == ([f"column_{n + 1}" for n in range(len(first))] if sample.name in HEADERLESS else first)


@pytest.mark.parametrize("table", sorted(SAMPLES.glob("delta-rs/*")), ids=lambda path: path.name)
def test_delta(table):
    expected = columns_of(pa.schema(deltalake.DeltaTable(table).schema().to_arrow()))
    entity = only_entity(table)
    assert (entity.format.kind, types(entity.columns)) == ("DELTA", types(expected))


def test_iceberg():
    table = SAMPLES / "duckdb-iceberg" / "partition_integer"
    expected = columns_of(StaticTable.from_metadata(str(table)).schema().as_arrow())
    entity = only_entity(table)
    assert (entity.format.kind, types(entity.columns)) == ("ICEBERG", types(expected))
