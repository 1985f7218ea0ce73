"""A folder of tables in every file format, with the rows that were written to each, and metafed serving it."""

import bz2
import csv
import datetime
import gzip
import io
import json
import sys
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

from tests.testbed.process import Child
from tests.testbed.server import Metafed

DATABASE = "landing"
DAY, NOON = datetime.date(2024, 2, 29), datetime.datetime(2024, 2, 29, 12, 30, 15, 250000)

NAMES = ("Id", "zip", "note", "price", "paid", "due", "at")
ROWS = [
    (1, "0870", "c:\\temp\\", 0.1, True, DAY, NOON),
    (2**62, "1234", " Größe #1 ", -2.5e-7, False, DAY, NOON),
    (3, "0000", "\\N", None, None, None, None),
]
# Each holds one row. The folder's name escapes the last value.
PARTITIONS = {
    "year=2023/area=north": (2023, "north"),
    "year=2024/area=north": (2024, "north"),
    "year=2024/area=a%2Fb c": (2024, "a/b c"),
}
QUOTED = [(1, "a,b"), (2, 'say "hi"'), (3, 'back\\"slash\\')]
NESTED = {"id": 1, "Tags": ["a", "b"], "buyer": {"fullName": "Ann", "scores": [1, 2]}}

_AVRO_TYPES = (
    *("long", "string", "string", "double", "boolean"),
    {"type": "int", "logicalType": "date"},
    {"type": "long", "logicalType": "timestamp-millis"},
)
_ARROW = pa.Table.from_pylist([dict(zip(NAMES, ROWS[0], strict=True))]).schema


def as_csv(rows, header=NAMES, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows] if header else rows)
    return text.getvalue().encode()


def as_json(records):
    return "".join(f"{json.dumps(record, default=str, ensure_ascii=False)}\n" for record in records).encode()


def as_avro(records, types):
    file = io.BytesIO()
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    fastavro.writer(file, {"type": "record", "name": "shop.Order", "fields": fields}, records, "deflate")
    return file.getvalue()


def as_arrow(module, records, schema=None):
    file = io.BytesIO()
    module.write_table(pa.Table.from_pylist(records, schema), file)
    return file.getvalue()


def _in_each_format(row):
    record = dict(zip(NAMES, row, strict=True))
    in_utc = record | {"at": record["at"] and record["at"].replace(tzinfo=datetime.UTC)}
    return {
        "csv": as_csv([row]),
        "json": as_json([record]),
        "parquet": as_arrow(pyarrow.parquet, [record], _ARROW),
        "orc": as_arrow(pyarrow.orc, [record], _ARROW),
        "avro": as_avro([in_utc], {name: ["null", kind] for name, kind in zip(NAMES, _AVRO_TYPES, strict=True)}),
    }


FORMATS = ("csv", "json", "parquet", "orc", "avro")
PARTITIONED = [(*row, *values) for row, values in zip(ROWS, PARTITIONS.values(), strict=True)]

_BUYER = [{"name": "fullName", "type": "string"}, {"name": "scores", "type": {"type": "array", "items": "long"}}]
_NAMED_AVRO = {
    "size": {"type": "enum", "name": "Size", "symbols": ["S", "L"]},
    "code": {"type": "fixed", "name": "Code", "size": 2},
}
_NESTED_AVRO = {
    "id": "long",
    "Tags": {"type": "array", "items": "string"},
    "buyer": ["null", {"type": "record", "name": "Buyer", "fields": _BUYER}],
}
_MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}
_NARROW = pa.schema({"a": pa.int32()})
_GROWN = [(1, None), (2**40, "x")]
_NESTED_ROWS = [(1, ["a", "b"], ("Ann", [1, 2]))]

# Each table's files, and its rows.
TABLES = {
    "quoted": ({"a.csv": as_csv(QUOTED, ("id", "said"))}, QUOTED),
    "excel": ({"a.csv": "\ufeffOrder ID;Net price\r\n1;1,50\r\n2;\r\n".encode()}, [(1, "1,50"), (2, None)]),
    "headless": ({"a.tsv": b'1\t5" disk\n2\t#b\n'}, [(1, '5" disk'), (2, "#b")]),
    "packed_csv": ({"1.csv.gz": gzip.compress(b"a\n1\n"), "2.csv.bz2": bz2.compress(b"a\n2\n")}, [(1,), (2,)]),
    "packed_json": ({"1.json.gz": gzip.compress(b'{"a": 1}\n')}, [(1,)]),
    "by_day": ({"2024-01-15/1.csv": b"a\n1\n", "2024-01-16/1.csv": b"a\n2\n"}, [(1, "2024-01-15"), (2, "2024-01-16")]),
    "mixed_json": ({"a.json": as_json([{"a": 10**30}, {"a": "x"}, {"a": True}])}, [(str(10**30),), ("true",), ("x",)]),
    "money": ({"a.avro": as_avro([{"net": Decimal("1.50")}], {"net": _MONEY})}, [(Decimal("1.50"),)]),
    "nested_json": ({"a.json": as_json([NESTED])}, _NESTED_ROWS),
    "named_avro": (
        {"a.avro": as_avro([{"size": "L", "code": b"ab"}], _NAMED_AVRO)},
        [("L", b"ab")],
    ),
    "nested_avro": ({"a.avro": as_avro([NESTED], _NESTED_AVRO)}, _NESTED_ROWS),
    "grown_csv": ({"1.csv": b"a\n1\n", "2.csv": as_csv(_GROWN[1:], "ab")}, _GROWN),
    "grown_json": ({"1.json": as_json([{"a": 1}]), "2.json": as_json([{"a": 2**40, "b": "x"}])}, _GROWN),
    "grown_avro": (
        {
            "1.avro": as_avro([{"a": 1}], {"a": "int"}),
            "2.avro": as_avro([{"a": 2**40, "b": "x"}], {"a": "long", "b": "string"}),
        },
        _GROWN,
    ),
}
for _name, _module in (("parquet", pyarrow.parquet), ("orc", pyarrow.orc)):
    TABLES[f"nested_{_name}"] = ({f"a.{_name}": as_arrow(_module, [NESTED])}, _NESTED_ROWS)
    _files = (as_arrow(_module, [{"a": 1}], _NARROW), as_arrow(_module, [{"a": 2**40, "b": "x"}]))
    TABLES[f"grown_{_name}"] = ({f"{number}.{_name}": data for number, data in enumerate(_files)}, _GROWN)
for _name in FORMATS:
    _parts = zip(PARTITIONS, ROWS, strict=True)
    TABLES[f"orders_{_name}"] = (
        {f"{folder}/a.{_name}": _in_each_format(row)[_name] for folder, row in _parts},
        PARTITIONED,
    )

MISREAD = {"broken_lines": {"a.csv": as_csv([(1, "two\nlines")], ("id", "said"))}}


def write_lake(parent):
    folder = parent / DATABASE
    for table, files in ({name: files for name, (files, _) in TABLES.items()} | MISREAD).items():
        for name, data in files.items():
            path = folder / table / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    return folder


def in_order(rows):
    return sorted(rows, key=lambda row: str(row[0]))


class ServedFolder(Metafed):
    """`metafed serve FOLDER`."""

    def __init__(self, folder, directory):
        super().__init__({}, directory)
        self.folder = folder

    def _launch(self):
        ports = ("--http-port", self.http_port, "--thrift-port", self.thrift_port)
        command = [sys.executable, "-m", "metafed_cli", "serve", self.folder, "--state", self.state, *ports]
        return Child(command, self.directory / "metafed.log")
