"""What the tests of served Iceberg tables share."""

import json
import urllib.error
import urllib.request
from pathlib import Path

import pyarrow as pa

SCHEMA = {
    "type": "struct",
    "fields": [
        {"id": 1, "name": "id", "type": "long", "required": False},
        {"id": 2, "name": "city", "type": "string", "required": False},
    ],
}
ARROW = pa.schema([("id", pa.int64()), ("city", pa.string())])


def rows(*ids):
    return pa.table({"id": ids, "city": [f"c{number % 2}" for number in ids]}, ARROW)


def ids_in(table):
    return sorted(table.scan().to_arrow()["id"].to_pylist())


def body(**fields):
    return json.dumps({key.replace("_", "-"): value for key, value in fields.items()}).encode()


def update(action, **fields):
    return json.loads(body(action=action, **fields))


def commit(*updates, requirements=()):
    return body(requirements=list(requirements), updates=list(updates))


def setting(**properties):
    return commit(update("set-properties", updates=properties))


def append(snapshot_id, parent=None, sequence=1, **more):
    """The two updates that put a new snapshot on `main`."""
    snapshot = {"manifest_list": f"/nowhere/{snapshot_id}.avro", "timestamp_ms": 1_700_000_000_000, **more}
    snapshot |= {"snapshot_id": snapshot_id, "parent_snapshot_id": parent, "sequence_number": sequence}
    return [
        update("add-snapshot", snapshot=json.loads(body(summary={"operation": "append"}, **snapshot))),
        update("set-snapshot-ref", ref_name="main", type="branch", snapshot_id=snapshot_id),
    ]


def path_of(location):
    return Path(location.removeprefix("file:"))


def metadata_files(location):
    return sorted(path.name for path in (path_of(location) / "metadata").glob("*.metadata.json"))


def post(url, content):
    request = urllib.request.Request(url, content, {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        with error:
            return error.code, json.load(error)
