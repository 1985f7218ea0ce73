"""Google's client manages lakes, zones and assets."""

import pytest
from google.api_core.exceptions import BadRequest, Conflict, Forbidden, NotFound
from google.cloud.dataplex_v1 import Action as ActionMessage
from google.cloud.dataplex_v1 import State

from metafed.lakes.entities import Action, ActionKind
from metafed.lakes.status import Stats
from tests.dataplex.support import BUCKET, PARENT, found


def folder(path):
    return {"resource_spec": {"name": str(path), "type_": "STORAGE_BUCKET"}}


def test_a_lake_is_created_listed_updated_and_deleted(lakes):
    parent = "projects/own/locations/europe-west1"
    operation = lakes.create_lake(parent=parent, lake_id="b", lake={"description": "d", "labels": {"team": "x"}})
    made = operation.result()
    assert (made.name, made.state, operation.metadata.verb) == (f"{parent}/lakes/b", State.ACTIVE, "create")
    assert lakes.get_operation({"name": operation.operation.name}).done
    lakes.create_lake(parent=parent, lake_id="a", lake={})
    lakes.create_lake({"parent": parent, "lake_id": "c", "lake": {}, "validate_only": True})
    with pytest.raises(Conflict, match="already exists"):
        lakes.create_lake(parent=parent, lake_id="a", lake={})
    for place in (parent, "projects/own/locations/-"):
        pages = lakes.list_lakes({"parent": place, "page_size": 1}).pages
        assert [[lake.name[-1] for lake in page.lakes] for page in pages] == [["a"], ["b"]]

    change = {"name": made.name, "display_name": "B", "description": "not in the mask"}
    changed = lakes.update_lake(lake=change, update_mask={"paths": ["display_name", "labels"]}).result()
    assert (changed.display_name, changed.description, dict(changed.labels)) == ("B", "d", {})
    assert (changed.uid, changed.create_time) == (made.uid, made.create_time)
    assert changed.update_time > made.update_time
    assert lakes.get_lake(name=made.name) == changed

    lakes.delete_lake(name=made.name).result()
    with pytest.raises(NotFound):
        lakes.get_lake(name=made.name)
    assert lakes.create_lake(parent=parent, lake_id="b", lake={}).result().uid != made.uid


def test_an_asset_takes_its_zones_discovery_until_it_has_its_own(lakes, zone):
    spec = {"enabled": True, "exclude_patterns": ["**/tmp/**"], "csv_options": {"delimiter": "\t", "header_rows": 1}}
    lakes.update_zone(zone={"name": zone, "discovery_spec": spec}, update_mask={"paths": ["discovery_spec"]})
    name = f"{zone}/assets/drop"
    assert lakes.get_asset(name=name).discovery_spec.csv_options.delimiter == "\t"

    own = {"name": name, "discovery_spec": {"schedule": "TZ=Asia/Tokyo 5 4 * * *"}}
    got = lakes.update_asset(asset=own, update_mask={"paths": ["discovery_spec.schedule"]}).result().discovery_spec
    assert (got.enabled, got.exclude_patterns, got.schedule) == (True, ["**/tmp/**"], "TZ=Asia/Tokyo 5 4 * * *")
    got = lakes.update_asset(asset=own, update_mask={"paths": ["discovery_spec"]}).result().discovery_spec
    assert (got.enabled, got.exclude_patterns, got.csv_options.delimiter) == (False, [], "")
    got = lakes.update_asset(asset={"name": name}, update_mask={"paths": ["discovery_spec"]}).result().discovery_spec
    assert (got.enabled, got.schedule, got.csv_options.header_rows) == (True, "0 * * * *", 1)


def test_what_cannot_be_done_is_refused_with_the_cause(registry, lakes, lake, zone):
    def scheduled(text):
        return lambda: lakes.create_zone(
            parent=lake, zone_id="z", zone={"type_": 1, "discovery_spec": {"schedule": text}}
        )

    for cause, attempt in {
        "lakeId": lambda: lakes.create_lake(parent=PARENT, lake_id="No Good", lake={}),
        "type: this field is required": lambda: lakes.create_zone(parent=lake, zone_id="z", zone={}),
        "already the database": lambda: lakes.create_zone(parent=lake, zone_id="raw_zone", zone={"type_": "RAW"}),
        "not a cron schedule": scheduled("61 * * * *"),
        "no time zone": scheduled("TZ=Mars/Base 1 * * * *"),
        "can be changed": lambda: lakes.update_zone(zone={"name": zone, "type_": 2}, update_mask={"paths": ["type"]}),
        "belongs to asset 'drop'": lambda: lakes.create_asset(parent=zone, asset_id="in", asset=folder(f"{BUCKET}/x")),
        "still has the zone": lambda: lakes.delete_lake(name=lake),
        "still has the asset": lambda: lakes.delete_zone(name=zone),
    }.items():
        with pytest.raises(BadRequest, match=cause):
            attempt()
    reply = registry.function.call("POST", f"/v1/{lake}/zones?zoneId=z&validateonly=true", {"type": "RAW"})
    error = {"code": 400, "status": "INVALID_ARGUMENT", "message": "validateonly: no such field"}
    assert (reply.status, reply.body) == (400, {"error": error})
    assert [each.name for each in lakes.list_zones(parent=lake)] == [zone]


def test_a_folder_must_lie_under_a_named_root(registry, lakes, metadata, zone, tmp_path):
    (registry.root / "link").symlink_to(tmp_path)
    for path in (tmp_path, registry.root / "link", f"{registry.root}-beside"):
        with pytest.raises(Forbidden, match="METAFED_LOCAL_ROOTS"):
            lakes.create_asset(parent=zone, asset_id="files", asset=folder(path))
    whole = {
        "federations": {},
        "lakes": {"l": {"zones": {"z": {"type": "raw", "assets": {"a": {"uri": str(tmp_path)}}}}}},
    }
    assert registry.function.call("PUT", "/v1/federations", whole, headers={"If-Match": "*"}).status == 403

    lakes.create_asset(parent=zone, asset_id="files", asset=folder(registry.root)).result()
    entity = {"id": "t", "type_": 1, "asset": "files", "system": 1, "format_": {"mime_type": "text/csv"}}
    with pytest.raises(BadRequest, match="not within asset"):
        metadata.create_entity(parent=zone, entity=entity | {"data_path": f"{registry.root}/link"})


def test_actions_and_the_last_scan_show_at_each_level(lakes, lake, zone, scan, in_a_scan):
    assert lakes.get_lake(name=lake).state == State.ACTIVE
    broken = found("broken")
    broken.actions.append(
        Action(ActionKind.INCOMPATIBLE_DATA_SCHEMA, "a differs", ("gs://landing/1", "gs://landing/2"))
    )
    scan(broken)
    refused = Action(ActionKind.UNAUTHORIZED_RESOURCE, "no access")
    in_a_scan(lambda records: records.finish(1e9, [refused], Stats(3, 400, 1, 0)))

    asset = lakes.get_asset(name=f"{zone}/assets/drop")
    assert (asset.discovery_status.stats.data_size, asset.resource_status.message) == (400, "no access")
    assert {asset.state, lakes.get_zone(name=zone).state, lakes.get_lake(name=lake).state} == {State.ACTION_REQUIRED}
    actions = list(lakes.list_lake_actions({"parent": lake, "page_size": 1}))
    assert actions == list(lakes.list_zone_actions(parent=zone)) == list(lakes.list_asset_actions(parent=asset.name))
    conflict, denied = sorted(actions, key=lambda action: action.issue)
    assert (conflict.incompatible_data_schema.table, len(conflict.data_locations)) == ("broken", 2)
    assert (denied.category, denied.asset) == (ActionMessage.Category.SECURITY_POLICY, asset.name)
    assert "unauthorized_resource" in denied


def test_an_asset_that_is_deleted_and_made_again_has_no_entities(lakes, metadata, zone, scan):
    scan(found("t"))
    lakes.delete_asset(name=f"{zone}/assets/drop").result()
    lakes.create_asset(parent=zone, asset_id="drop", asset=folder(BUCKET)).result()
    assert not list(metadata.list_entities(parent=zone))
