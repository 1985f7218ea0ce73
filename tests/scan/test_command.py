"""`metafed scan`, as a process."""

import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest

from tests.scan.lakes import parquet, write

COMMAND = [sys.executable, "-m", "metafed_cli", "scan"]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    clash = ("clash/1.parquet", ("clash/2.parquet", parquet(a=["x"])))
    return write(tmp_path_factory.mktemp("lake"), "t/city=S%2FF/f.parquet", "img/a.png", "old/f.parquet", *clash)


def scan(*arguments, cwd=None):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


def test_json_is_the_full_view_with_partitions(lake):
    done = scan(".", "--json", "--exclude", "old", cwd=lake)
    assert (done.returncode, done.stderr) == (0, "")
    found = json.loads(done.stdout)
    clash, images, table = found["entities"]
    assert (images["type"], table["id"], table["format"]["format"]) == ("FILESET", "t", "PARQUET")
    assert table["schema"]["partitionFields"] == [{"name": "city", "type": "STRING"}]
    assert table["partitions"] == [{"values": ["S/F"], "location": f"file://{lake}/t/city=S%2FF"}]
    assert not clash["compatibility"]["hiveMetastore"]["compatible"]
    assert [len(action["dataLocations"]) for action in found["actions"]] == [2]


def test_the_summary_with_a_progress_bar_on_a_terminal(lake):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, lake], stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        drawn = b""
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as stream:
            while more := stream.read(4096):
                drawn += more
        lines = process.stdout.read().decode().splitlines()
    assert b"Reading files" in drawn and b"5/5" in drawn
    assert lines[4].split() == ["t", "parquet", "1", "city", "1", "ready", f"{lake}/t"]
    assert "not published" in lines[1] and lines[-3].startswith("  clash: The column 'a' is bigint in")
    assert lines[-1] == "3 tables, 1 fileset, 1 action"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "There is no folder at"),
        (["img/a.png"], "is a file"),
        (["hdfs://node/data"], "s3://"),
        (["s3://bucket", "--endpoint", "nowhere"], "expected an address"),
    ],
)
def test_a_bad_path_gets_a_reason(lake, arguments, message):
    done = scan(*arguments, cwd=lake)
    assert done.returncode and not done.stdout and message in done.stderr and "Traceback" not in done.stderr
