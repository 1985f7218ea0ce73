"""The commands, against `serve` over two real metastores."""

import functools
import json
import types

import pytest
import yaml
from hive_metastore.ttypes import MetaException

from tests.registry.support import databases_in, hive, nowhere
from tests.testbed.federated import Federated, seed, unique
from tests.testbed.hive_client import make_table

STEM = unique("cli")
BOTH, SECOND = f"{STEM}_both", f"{STEM}_second"


@pytest.fixture(scope="module")
def federated(metastores, tmp_path_factory):
    own = {"databases": [f"{STEM}_*"]}
    with Federated(metastores, tmp_path_factory.mktemp("cli"), first=own, second=own) as running:
        seed(running.first, BOTH, "orders", "items")
        seed(running.second, BOTH)
        seed(running.second, SECOND)
        yield running


@pytest.fixture
def run(metafed, federated):
    """The registry is as in the config file again afterwards."""
    run = functools.partial(metafed, METAFED_URL=federated.server.url)
    yield run
    assert run("apply", federated.server.config_path).exit_code == 0


@pytest.fixture
def edited(federated, tmp_path):
    """A copy of the config, to change and save."""
    config = yaml.safe_load(federated.server.config_path.read_text())

    def save():
        (tmp_path / "new.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return tmp_path / "new.yaml"

    federations = config["federations"]
    return types.SimpleNamespace(federations=federations, sources=federations["main"]["sources"], save=save)


def owner(run, database):
    return json.loads(run("route", database, "--json").stdout)["source"]


def test_route(run):
    expected = {"database": BOTH, "source": "first", "kind": "hive", "rank": 1, "shadowed": ["second"]}
    assert json.loads(run("route", BOTH.upper(), "--json").stdout) == expected
    assert run("route", BOTH).stdout.splitlines()[1].split() == [BOTH, "first", "hive", "1", "second"]
    absent = run("route", "absent")
    assert (absent.exit_code, absent.stderr) == (1, "Error: There is no database named 'absent'\n")
    assert "no federation 'other'" in run("route", BOTH, "--federation", "other").stderr


def test_ls(run):
    rows = [line.split()[:2] for line in run("ls").stdout.splitlines()]
    assert rows == [["DATABASE", "SOURCE"], [BOTH, "first"], [SECOND, "second"]]
    assert json.loads(run("ls", BOTH, "--json").stdout) == ["items", "orders"]


def test_apply_shows_the_difference_and_what_moves(run, edited):
    edited.sources[0]["rank"] = 3
    dry = run("apply", edited.save(), "--dry-run").stdout
    assert "~ main.sources.first.rank: 1 -> 3" in dry
    assert f"{BOTH}: from first to second" in dry
    assert dry.endswith("Dry run: nothing was changed.\n")
    assert owner(run, BOTH) == "first"

    assert run("apply", edited.save()).stdout == dry.replace("Dry run: nothing was changed.", "Applied.")
    assert owner(run, BOTH) == "second"
    assert run("apply", edited.save()).stdout == "Nothing to change.\n"


def test_apply_does_all_or_nothing(run, edited):
    before = run("export").stdout
    edited.sources[0]["rank"] = 3
    edited.federations["other"] = {"sources": [hive(nowhere(), name="dead", rank=1)]}
    refused = run("apply", edited.save())
    assert refused.exit_code == 1
    assert "Source 'dead' of federation 'other' is refused" in refused.stderr
    assert run("export").stdout == before


def test_apply_of_one_federation_leaves_the_others(run, edited):
    edited.federations.clear()
    edited.federations["other"] = {}
    report = json.loads(run("apply", edited.save(), "--federation", "other", "--json").stdout)
    assert [change["setting"] for change in report["changes"]] == ["other"]
    assert list(json.loads(run("export", "--json").stdout)["federations"]) == ["main", "other"]
    assert run("export", "--federation", "other").stdout == "federations:\n  other: {}\n"
    assert "has no federation 'main'" in run("apply", edited.save(), "--federation", "main").stderr


def test_apply_names_the_line_of_a_mistake(run, tmp_path):
    (tmp_path / "bad.yaml").write_text("federations:\n  main:\n    sorces: []\n")
    assert "bad.yaml:3:" in run("apply", tmp_path / "bad.yaml").stderr


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_export_round_trips(run, edited, tmp_path, form):
    awkward = {"name": "no", "rank": 0, "prefix": "010", "rename": {"null": "true", "é": "1"}, "databases": []}
    edited.federations["2024"] = {
        "sources": [edited.sources[0] | awkward],
        "grants": [{"access": "read", "users": ["*", "a: b", "~", "😀"], "databases": ["x*"]}],
    }
    assert run("apply", edited.save()).exit_code == 0
    exported = run("export", *form).stdout
    assert json.loads(run("export", "--json").stdout) == {"federations": edited.federations}
    (tmp_path / "exported").write_text(exported)
    assert run("apply", tmp_path / "exported").stdout == "Nothing to change.\n"


def test_doctor_shows_health_and_shadowed_names(run):
    result = run("doctor")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[2].split()[:6] == ["first", "hive", "1", "ok", "Hive", "2.x"]
    assert f"{BOTH}: in second, behind first" in result.stdout


def test_doctor_fails_and_advises_when_a_source_is_down(run, federated):
    federated.second_proxy.refuse()
    try:
        text, as_json = run("doctor"), run("doctor", "--json", "--federation", "-")
    finally:
        federated.second_proxy.heal()
    assert text.exit_code == as_json.exit_code == 1
    assert "Source 'second': cannot connect" in text.stdout and "Check `uri`" in text.stdout
    (diagnosis,) = json.loads(as_json.stdout)["federations"]
    assert [source["status"] for source in diagnosis["sources"]] == ["ok", "unreachable"]


def test_an_uncovered_database_is_read_only_until_it_is_accepted(run, federated):
    name = f"{STEM}_dropped"
    seed(federated.first, name)
    seed(federated.second, name)
    assert "is waiting to be accepted" in run("accept", name).stderr
    federated.client.drop_database(name, True, False)
    with pytest.raises(MetaException, match="metafed accept"):
        federated.client.create_table(make_table(name, "t"))
    (diagnosis,) = json.loads(run("doctor", "--json").stdout)["federations"]
    assert databases_in(diagnosis["names"]["uncovered"]) == [(name, "second")]

    assert run("accept", name.upper()).stdout == f"Accepted '{name}' of source 'second'.\n"
    federated.client.create_table(make_table(name, "t"))
    assert federated.second.get_all_tables(name) == ["t"]
    assert run("accept", name).exit_code == 1
    federated.second.drop_database(name, True, True)
