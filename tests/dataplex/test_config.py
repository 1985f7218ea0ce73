"""Lakes in a config file, and its meeting with changes made through the API."""

import subprocess
import sys

import pytest
import yaml
from google.api_core.exceptions import BadRequest, Forbidden

from metafed.config.merge import merge_lakes
from metafed.config.model import Config
from metafed.config.reader import parse_config
from metafed.errors import InvalidConfig
from tests.dataplex.support import PARENT, clients
from tests.testbed.server import Metafed

LANDING = "projects/local/locations/local/lakes/landing"


def lakes_with(**assets):
    return {"landing": {"zones": {"raw": {"type": "raw", "assets": assets}}}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("federations:\n  m:\n    sources:\n    - {name: s, rank: 1, kind: lake, lake: x}", ":4: .*names the lake 'x'"),
        ("federations: {m: {sources: [{name: s, rank: 1, kind: lake, lake: x, dataplex: true}]}}", "projects/P"),
        ("federations: {m: {sources: [{name: s, rank: 1, kind: lake, lake: x, read_only: no}]}}", "always read-only"),
        ("lakes:\n  l: {zones: {z: {type: raw, exclud: x}}}", ":2: .*nearest valid key is 'exclude'"),
        ("lakes: {l: {zones: {z: {type: raw, assets: {a: {uri: 'http://x/y'}}}}}}", "not an absolute path"),
        ("lakes: {l: {zones: {z: {type: raw, schedule: '0 0 31 2 *'}}}}", "schedule"),
        ("lakes: {l: {storage: {roots: /}}}", "no roots but its assets"),
        ("lakes: {l: {publish: {bigquery: {project: acme-data, databases: x}}}}", "no effect on publishing"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(InvalidConfig, match=cause):
        parse_config((text if text.startswith("federations") else f"{text}\nfederations: {{}}").encode())


def test_changes_on_both_sides_merge_or_conflict():
    def lakes(**assets):
        return Config(federations={}, lakes=lakes_with(**assets)).lakes

    a, b = {"uri": "gs://a"}, {"uri": "gs://b"}
    assert merge_lakes(lakes(a=a), lakes(), lakes(a=a, b=b), "file") == (lakes(b=b), [])
    file, api = lakes(a=a | {"include": "*.csv"}), lakes(a=a | {"discovery": False})
    assert merge_lakes(lakes(a=a), file, api, "file") == (lakes(a=a | {"include": "*.csv", "discovery": False}), [])
    for file, api in ((lakes(x=a), lakes(x=b)), (lakes(x=a), lakes(y=a))):
        merged, (conflict,) = merge_lakes(lakes(), file, api, "api")
        assert merged == api
        assert conflict.startswith("lakes.landing")


def test_the_file_the_api_export_and_apply_agree(tmp_path):
    def metafed(*arguments):
        command = [sys.executable, "-m", "metafed_cli", *map(str, arguments), "--url", server.url]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    (tmp_path / "data").mkdir()
    source = {"name": "files", "rank": 1, "kind": "lake", "lake": "empty"}
    lakes_in_file = lakes_with(drop={"uri": "data"}) | {"empty": {}}
    with Metafed({"federations": {"main": {"sources": [source]}}, "lakes": lakes_in_file}, tmp_path) as server:
        lakes, _ = clients(server.url)
        asset = lakes.get_asset(name=f"{LANDING}/zones/raw/assets/drop")
        assert asset.resource_spec.name == str(tmp_path / "data")
        with pytest.raises(BadRequest, match="federation 'main' reads this lake"):
            lakes.delete_lake(name=LANDING.replace("landing", "empty"))
        lakes.create_lake(parent=PARENT, lake_id="made", lake={})
        zone = lakes.create_zone(parent=LANDING, zone_id="more", zone={"type_": "CURATED"}).result().name
        lakes.create_asset(
            parent=zone, asset_id="a", asset={"resource_spec": {"name": f"{tmp_path}/data/a", "type_": 1}}
        )
        with pytest.raises(Forbidden):
            lakes.create_asset(
                parent=zone, asset_id="b", asset={"resource_spec": {"name": f"{tmp_path}/state", "type_": 1}}
            )

        server.stop()
        lakes_in_file["landing"]["description"] = "from the file"
        server.start()
        assert lakes.get_asset(name=asset.name).uid == asset.uid
        exported = yaml.safe_load(metafed("export"))
        landing = exported["lakes"]["landing"]
        assert (landing["description"], set(landing["zones"])) == ("from the file", {"raw", "more"})

        del exported["lakes"][f"{PARENT}/lakes/made"]
        exported["lakes"]["new"] = {"zones": {"fresh-zone": {"type": "raw"}}}
        exported["federations"]["main"]["sources"].append({"name": "new", "rank": 2, "kind": "lake", "lake": "new"})
        (tmp_path / "next.yaml").write_text(yaml.safe_dump(exported))
        assert f"lakes.{PARENT}/lakes/made" in metafed("apply", tmp_path / "next.yaml")
        assert not list(lakes.list_lakes(parent=PARENT))
        assert "fresh_zone" in metafed("ls")

        (tmp_path / "next.yaml").write_text("federations: {main: {}}")
        metafed("apply", tmp_path / "next.yaml")
        assert "new" in yaml.safe_load(metafed("export"))["lakes"]
        (tmp_path / "next.yaml").write_text("{federations: {main: {}}, lakes: {}}")
        metafed("apply", tmp_path / "next.yaml")
        assert "lakes" not in yaml.safe_load(metafed("export"))
