"""Glue's Iceberg tables: PyIceberg through REST, through Thrift, and straight to Glue."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from hive_metastore.ttypes import MetaException
from pyiceberg.catalog.glue import GlueCatalog
from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import CommitFailedException, CommitStateUnknownException, ForbiddenError

SCHEMA = pa.schema([("id", pa.int64())])
NO_RETRIES = {"commit.retry.num-retries": "0"}


def rows(*ids):
    return pa.table({"id": ids}, SCHEMA)


def ids_in(table):
    return sorted(table.scan().to_arrow()["id"].to_pylist())


@pytest.fixture
def s3(glue):
    return {"s3.endpoint": glue.endpoint, "s3.region": "us-east-1"}


@pytest.fixture
def direct(glue, s3):
    return GlueCatalog("direct", client=glue.client, **s3)


@pytest.fixture
def rest(server, s3):
    return RestCatalog("rest", uri=f"{server.url}/iceberg", **s3)


def test_a_table_on_s3_is_read_through_rest_and_thrift(glue, server, db, direct, rest, s3):
    glue.client_of("s3").create_bucket(Bucket="lake")
    direct.create_table(f"{db}.t", SCHEMA, location=f"s3://lake/{db}/t").append(rows(1, 2))
    glue.client.create_table(DatabaseName=db, TableInput={"Name": "not_iceberg"})

    assert rest.list_tables(f"ro_{db}") == [(f"ro_{db}", "t")]
    table = rest.load_table(f"ro_{db}.t")
    assert ids_in(table) == ids_in(HiveCatalog("hive", uri=server.thrift_uri, **s3).load_table(f"ro_{db}.t")) == [1, 2]
    with pytest.raises((ForbiddenError, NotImplementedError)):
        table.append(rows(3))
    assert ids_in(direct.load_table(f"{db}.t")) == [1, 2]


def test_a_table_written_through_rest_is_glues_own(db, direct, rest):
    rest.create_table(f"{db}.draft", SCHEMA).append(rows(1))
    rest.rename_table(f"{db}.draft", f"{db}.t")
    direct.load_table(f"{db}.t").append(rows(2))
    assert direct.list_tables(db) == [(db, "t")]
    assert ids_in(rest.load_table(f"{db}.t")) == [1, 2]
    rest.drop_table(f"{db}.t")
    assert direct.list_tables(db) == []


def test_a_commit_whose_reply_is_lost_is_unknown_and_whole(layer, db, direct, rest):
    table = rest.create_table(f"{db}.t", SCHEMA)
    layer.lose_reply("UpdateTable")
    with pytest.raises(CommitStateUnknownException):
        table.append(rows(1))
    assert len(layer.requests("UpdateTable")) == 1
    assert ids_in(direct.load_table(f"{db}.t")) == [1]


def test_a_thrift_commit_that_is_overtaken_hears_what_icebergs_clients_listen_for(layer, server, db, direct):
    def overtake(call):
        if call.action == "UpdateTable":
            direct.load_table(f"{db}.t").append(rows(1))

    direct.create_table(f"{db}.t", SCHEMA, properties=NO_RETRIES)
    layer.before = overtake
    with pytest.raises(MetaException, match=r"has been modified\. The parameter value for key 'metadata_location' is"):
        HiveCatalog("hive", uri=server.thrift_uri).load_table(f"{db}.t").append(rows(2))
    assert ids_in(direct.load_table(f"{db}.t")) == [1]


def test_racing_writers_lose_nothing(server, db, direct, rest):
    direct.create_table(f"{db}.t", SCHEMA, properties=NO_RETRIES)
    catalogs = [rest, direct, *(HiveCatalog("hive", uri=server.thrift_uri) for _ in range(2))]
    together, rounds = threading.Barrier(len(catalogs), timeout=60), 2

    def write(writer):
        lost = 0
        for number in range(writer * rounds, (writer + 1) * rounds):
            table = catalogs[writer].load_table(f"{db}.t")
            together.wait()
            while True:
                try:
                    table.append(rows(number))
                    break
                except (CommitFailedException, MetaException) as refusal:
                    assert isinstance(refusal, CommitFailedException) or "has been modified" in refusal.message
                    table, lost = catalogs[writer].load_table(f"{db}.t"), lost + 1
        return lost

    with ThreadPoolExecutor(len(catalogs)) as writers:
        assert sum(writers.map(write, range(len(catalogs)))) > 0
    assert ids_in(direct.load_table(f"{db}.t")) == list(range(len(catalogs) * rounds))
