"""What a function needs to start, and what it logs."""

import json
import logging

import pytest

from metafed.errors import presentable
from metafed.telemetry.logs import log_as_json
from tests.testbed.function import Function
from tests.testbed.process import ChildFailed


@pytest.mark.parametrize(
    ("name", "store", "auth", "named"),
    [
        ("router", "sqlite://{folder}/store.db", "", ["METAFED_AUTH"]),
        ("registry", "", "", ["METAFED_STORE", "METAFED_AUTH"]),
        ("discovery", "store.db", "platform", ["METAFED_STORE"]),
    ],
)
def test_a_function_does_not_start_without_a_store_and_auth(name, store, auth, named, tmp_path):
    function = Function(name, tmp_path, {"METAFED_STORE": store.format(folder=tmp_path), "METAFED_AUTH": auth})
    with pytest.raises(ChildFailed, match="exited with status 1"):
        function.start()
    entry = json.loads(function.log())
    assert entry["severity"] == "CRITICAL"
    assert [line.partition(":")[0] for line in entry["message"].splitlines()] == named


def test_behind_the_platforms_iam_whoever_gets_in_may_start_a_scan(tmp_path):
    env = {"METAFED_STORE": f"sqlite://{tmp_path}/store.db", "METAFED_AUTH": "platform"}
    with Function("discovery", tmp_path, env) as discovery:
        reply = discovery.call("POST", "/v1/scans", {"job": "ownership"})
    assert reply[:2] == (200, {"job": "ownership", "sources": [], "removed": {"listings": 0, "shards": 0}})


def test_an_internal_error_is_one_line_with_its_traceback(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    log_as_json()
    logging.captureWarnings(False)
    try:
        raise KeyError("two\nlines")
    except KeyError as cause:
        shown = presentable(cause)
    [line] = capsys.readouterr().err.splitlines()
    entry = json.loads(line)
    assert entry["severity"] == "ERROR"
    assert str(shown).startswith(entry["message"].splitlines()[0])
    assert "Traceback" in entry["message"]
