"""Which locations a caller can make metafed read, write or delete."""

import pytest

from metafed.config.model import Grant
from metafed.errors import Forbidden, InvalidRequest
from metafed.iceberg.served import ServedCatalog
from metafed.identity.caller import ANYONE, Caller
from metafed.identity.permissions import Permissions
from metafed.sources.catalog import Asker
from metafed.storage.files import OutsideRoots
from tests.iceberg.served.support import (
    ARROW,
    SCHEMA,
    append,
    body,
    commit,
    ids_in,
    metadata_files,
    path_of,
    rows,
    setting,
    update,
)
from tests.testbed.federated import seed, unique


def granted(source, databases, tables="*"):
    ann = Caller("ann", verified=True)
    grant = Grant(access="write", users="ann", databases=databases, tables=tables)
    return ServedCatalog(source, Asker(ann, permissions=Permissions(ann, [grant])))


@pytest.fixture
def secret(direct, db):
    table = direct.create_table((db, "secret"), ARROW)
    table.append(rows(1))
    return table


async def test_a_grant_on_one_table_reaches_no_other(source, db, secret):
    ann = granted(source, db, "mine*")
    own = (await ann.create_table(db, body(name="mine", schema=SCHEMA)))["metadata"]["location"]
    folder, before = secret.location(), metadata_files(secret.location())
    for attempt in (
        lambda: ann.register_table(db, body(name="mine2", metadata_location=secret.metadata_location)),
        lambda: ann.create_table(db, body(name="mine2", schema=SCHEMA, location=folder)),
        lambda: ann.create_table(db, body(name="mine2", schema=SCHEMA, location=folder.rpartition("/")[0])),
        lambda: ann.create_table(db, body(name="mine2", schema=SCHEMA, properties={"write.metadata.path": folder})),
        lambda: ann.commit_table(db, "mine", commit(update("set-location", location=folder))),
        lambda: ann.commit_table(db, "mine", setting(**{"write.metadata.path": folder})),
    ):
        with pytest.raises(Forbidden, match="outside their grants"):
            await attempt()
    assert metadata_files(folder) == before
    moved = await ann.commit_table(db, "mine", setting(**{"write.metadata.path": f"{own}/elsewhere"}))
    assert moved["metadata-location"].startswith(f"{own}/elsewhere/")


async def test_a_purge_follows_no_reference_out_of_the_tables_folder(source, db, secret):
    ann = granted(source, db, "mine")
    own = (await ann.create_table(db, body(name="mine", schema=SCHEMA)))["metadata"]["location"]
    await ann.commit_table(db, "mine", commit(*append(1, manifest_list=secret.current_snapshot().manifest_list)))
    await ann.drop_table(db, "mine", purge=True)
    assert (ids_in(secret), metadata_files(own)) == ([1], [])


async def test_an_entry_repointed_through_hive_cannot_be_purged(source, db, secret, hive):
    ann = granted(source, db, "mine")
    await ann.create_table(db, body(name="mine", schema=SCHEMA))
    entry = hive.get_table(db, "mine")
    entry.parameters["metadata_location"] = secret.metadata_location
    hive.alter_table(db, "mine", entry)
    with pytest.raises(Forbidden):
        await ann.drop_table(db, "mine", purge=True)
    assert ids_in(secret) == [1]


async def test_the_folder_that_a_renamed_table_kept_is_not_its_old_names(source, served, db):
    ann = granted(source, db, "mine")
    staged = await ann.create_table(db, body(name="mine", schema=SCHEMA, stage_create=True))
    location = staged["metadata"]["location"]
    creation = commit(
        update("add-schema", schema=SCHEMA),
        update("set-current-schema", schema_id=-1),
        update("set-location", location=location),
        requirements=[{"type": "assert-create"}],
    )
    await ann.commit_table(db, "mine", creation)
    await served.rename_table(db, "mine", db, "secret")
    with pytest.raises(Forbidden):
        await ann.commit_table(db, "mine", creation)


async def test_a_grant_on_a_database_reaches_its_folder_and_no_other(source, db, secret, hive):
    registering = body(name=unique("t"), metadata_location=secret.metadata_location)
    for other in (seed(hive, unique("served")), "default"):
        with pytest.raises(Forbidden):
            await granted(source, other).register_table(other, registering)
    with pytest.raises(Forbidden):
        await granted(source, "new_db").create_namespace("new_db", {"location": secret.location()})
    await granted(source, db).register_table(db, registering)


async def test_nobody_reaches_beyond_the_roots(served, source_with, db, secret, tmp_path):
    for attempt in (
        lambda: served.create_table(db, body(name="t", schema=SCHEMA, location=str(tmp_path))),
        lambda: served.create_table(db, body(name="t", schema=SCHEMA, location="s3://other/t", stage_create=True)),
        lambda: served.register_table(db, body(name="t", metadata_location="s3://other/t/1.metadata.json")),
        lambda: served.create_namespace(unique(), {"location": str(tmp_path)}),
        lambda: ServedCatalog(source_with(storage={}), Asker(ANYONE)).load_table(db, "secret"),
    ):
        with pytest.raises(OutsideRoots, match=r"storage\.roots"):
            await attempt()
    assert not list(tmp_path.iterdir())


async def test_a_table_name_is_never_a_path(served, db, metastore):
    with pytest.raises(InvalidRequest):
        await served.create_table(db, body(name="../escaped", schema=SCHEMA))
    assert not (metastore.warehouse / "escaped").exists()
    assert not list((metastore.warehouse / f"{db}.db").rglob("*.json"))


async def test_a_purge_keeps_the_data_files_of_a_table_that_shares_them(served, db, secret):
    await served.commit_table(db, "secret", setting(**{"gc.enabled": "false"}))
    await served.drop_table(db, "secret", purge=True)
    assert [path.suffix for path in path_of(secret.location()).rglob("*") if path.is_file()] == [".parquet"]
