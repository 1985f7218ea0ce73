"""Hive 4.0.1, over HTTP. It lacks `get_table`, and this one has no transaction tables and so no locks."""

from dataclasses import replace

import pytest

from metafed.config.hive import HiveConfig
from metafed.errors import AlreadyExists, Conflict, SourceUnavailable
from metafed.iceberg.served import NamespaceNotEmpty, ServedCatalog
from metafed.identity.caller import ANYONE
from metafed.sources.base import open_source
from metafed.sources.catalog import Asker, NoSuchTable
from tests.iceberg.served.support import SCHEMA, append, body, commit, metadata_files, setting, update
from tests.testbed.hive4 import HttpMetastore

pytestmark = [pytest.mark.interop, pytest.mark.timeout(900)]


async def test_the_life_of_a_table(tmp_path):
    with HttpMetastore(tmp_path) as metastore:
        storage = {"roots": [str(tmp_path)]}
        source = open_source(HiveConfig(name="hms", rank=1, kind="hive", uri=metastore.uri, storage=storage))
        served, catalog = ServedCatalog(source, Asker(ANYONE)), source.catalog(Asker(ANYONE))
        await served.create_namespace("db", {"comment": "first"})
        await served.update_namespace_properties("db", body(updates={"comment": "second", "a": "1"}))
        assert (await served.load_namespace("db")).items() >= {"comment": "second", "a": "1"}.items()

        creation = body(name="t", schema=SCHEMA, properties={"engine.hive.lock-enabled": "false"})
        await served.create_table("db", creation)
        with pytest.raises(AlreadyExists):
            await served.create_table("db", creation)
        stale = await catalog.get_table("db", "t")
        reordered = update("add-schema", schema=SCHEMA | {"fields": SCHEMA["fields"][::-1]})
        await served.commit_table("db", "t", commit(*append(1), reordered, update("set-current-schema", schema_id=-1)))
        with pytest.raises(Conflict):  # the metastore's own check, with nothing in front of it
            await catalog._put(stale, replace(stale, parameters={**stale.parameters, "metadata_location": "/other"}))
        await served.rename_table("db", "t", "db", "u")
        assert await served.list_tables("db") == ["u"]
        assert (await served.load_table("db", "u"))["metadata"]["current-snapshot-id"] == 1

        locking = await served.create_table("db", body(name="locking", schema=SCHEMA))
        with pytest.raises(SourceUnavailable, match="lock"):
            await served.commit_table("db", "locking", setting(a="1"))
        assert len(metadata_files(locking["metadata"]["location"])) == 1

        with pytest.raises(NamespaceNotEmpty):
            await served.drop_namespace("db")
        for name in ("u", "locking"):
            await served.drop_table("db", name, purge=True)
        with pytest.raises(NoSuchTable):
            await served.load_table("db", "u")
        await served.drop_namespace("db")
        await source.close()
