import json

from metafed.telemetry import audit


def test_no_name_can_lose_or_forge_a_line(capfd):
    audit.flush()
    capfd.readouterr()
    names = ['},{"severity":"INFO"}\n', "\ud800", "x" * 100_000, "plain"]
    for name in names:
        audit.record("caller", "thrift", "get_table", "main", name, None, None, audit.OK, 0.001)
    audit.flush()
    lines = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert [line["database"] for line in lines] == [name[:1024] for name in names]
