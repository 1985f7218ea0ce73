"""Writes small lakes, and scans them."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from metafed.lakes.entities import Action
from metafed.model.hive_types import hive_type
from metafed_discovery.scan.asset import scan_asset
from metafed_discovery.scan.plan import Known, Scanned, ScanPlan, Unchanged


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns or {"a": [1]}), buffer)
    return buffer.getvalue()


CONTENT = {"parquet": parquet(), "csv": b"a,b\n1,2\n", "json": b'{"a": 1}\n'}


def contents(*paths):
    """Each is a path with its bytes, or a path whose extension says what it holds."""
    pairs = (path if isinstance(path, tuple) else (path, CONTENT.get(path.rpartition(".")[2], b"x")) for path in paths)
    return dict(pairs)


def write(root, *paths):
    for path, content in contents(*paths).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
    return root


class Scan:
    def __init__(self, uri, **plan):
        self.results = list(scan_asset(ScanPlan("asset", str(uri), **plan)))
        self.found = {each.entity.id: each for each in self.results if isinstance(each, Scanned)}
        self.entities = {name: each.entity for name, each in self.found.items()}
        self.unchanged = {each.id for each in self.results if isinstance(each, Unchanged)}
        self.actions = [each for each in self.results if isinstance(each, Action)]
        self.actions += [action for each in self.found.values() for action in each.actions]
        self.known = {f.data_path: Known(name, f.fingerprint, f.memory) for name, f in self.found.items()}

    def values(self, name):
        return [partition.values for partition in self.found[name].partitions]


def types(columns):
    return {column.name: hive_type(column.type) for column in columns}
