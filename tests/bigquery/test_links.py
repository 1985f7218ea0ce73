"""Federated datasets, through the command line, the registry and Google's client."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.api_core import exceptions
from google.cloud import bigquery

from tests.bigquery.support import CONNECTION, LOCATION, call, descriptor, external_source, run
from tests.testbed.bigquery import bigquery_client
from tests.testbed.federated import unique
from tests.testbed.function import Function
from tests.testbed.glue import ACCOUNT, READER_ACTIONS, REGION
from tests.testbed.hive_client import hive_client
from tests.testbed.issuer import Issuer
from tests.testbed.server import Metafed

OPEN, SALES = unique("open"), unique("sales")
LINKS = "/v1/federations/main/links"
FULL_CONNECTION = f"projects/acme/locations/{LOCATION}/connections/to_aws"


@pytest.fixture(scope="module")
def config(aws):
    for database in (OPEN, SALES):
        aws.client.create_database(DatabaseInput={"Name": database})
    for name in ("orders", "salaries"):
        table = {"Name": name, "StorageDescriptor": descriptor("orc", f"s3://b/{name}")}
        aws.client.create_table(DatabaseName=SALES, TableInput=table)
    grants = [{"users": "reader", "access": "read", "databases": "shop", "tables": "orders"}]
    grants += [{"users": "owner", "access": "admin", "databases": "*"}]
    main = {"sources": [aws.source(databases=OPEN)], "grants": grants}
    return {"federations": {"main": main, "empty": {}}}


@pytest.fixture(scope="module")
def server(config, tmp_path_factory):
    with Metafed(config, tmp_path_factory.mktemp("metafed")) as running:
        yield running


def asked(dataset, database=SALES, **more):
    return {"dataset": dataset, "external_source": external_source(database), "connection": CONNECTION, **more}


def federated(name):
    reference = {"externalSource": external_source(SALES), "connection": FULL_CONNECTION}
    named = {"datasetReference": {"projectId": "main", "datasetId": name}}
    return bigquery.Dataset.from_api_repr(named | {"location": LOCATION, "externalDatasetReference": reference})


def test_googles_client_links_reads_and_unlinks(server, aws):
    client = bigquery_client(server.url, "main")
    aws.layer.calls.clear()
    client.create_dataset(federated("Shop"))
    found = client.get_dataset("Shop")
    assert (found.location, found.to_api_repr()["externalDatasetReference"]["connection"]) == (
        LOCATION,
        FULL_CONNECTION,
    )
    assert "Shop" in [dataset.dataset_id for dataset in client.list_datasets()]
    assert client.get_table("Shop.orders").external_data_configuration.source_format == "ORC"
    with hive_client(server.thrift_port) as hive:
        assert hive.get_table("shop", "orders").sd.location == "s3://b/orders"
        with pytest.raises(Exception, match="read-only"):
            hive.drop_table("shop", "orders", False)
    for taken in ("shop", OPEN):
        with pytest.raises(exceptions.Conflict):
            client.create_dataset(federated(taken))

    client.delete_dataset("Shop", delete_contents=True)
    assert {made.action for made in aws.layer.calls} <= READER_ACTIONS
    assert len(aws.client.get_tables(DatabaseName=SALES)["TableList"]) == 2
    with pytest.raises(exceptions.NotFound):
        client.get_dataset("Shop")


def test_the_command_links_by_statement_and_prints_the_least_policy(server, aws):
    statement = f"""CREATE EXTERNAL SCHEMA by_sql WITH CONNECTION {CONNECTION}
        OPTIONS (external_source = '{external_source(SALES)}', location = '{LOCATION}');"""
    linked = run(server, "link", statement, "--federation", "empty", "--glue-endpoint", aws.endpoint)
    assert linked.stdout.startswith("Linked 'by_sql'"), linked.stderr
    (policy,) = json.loads(linked.stdout[linked.stdout.index("{") :])["Statement"]
    assert {action.removeprefix("glue:") for action in policy["Action"]} == READER_ACTIONS
    start = f"arn:aws:glue:{REGION}:{ACCOUNT}:"
    assert policy["Resource"] == [start + end for end in ("catalog", f"database/{SALES}", f"table/{SALES}/*")]

    server.restart()
    (kept,) = call(server, "GET", "/v1/federations/empty/links")[1]["links"]
    assert (kept["dataset"], kept["connection"]) == ("by_sql", FULL_CONNECTION)
    assert run(server, "unlink", "by_sql", "--federation", "empty").returncode == 0
    assert call(server, "GET", "/v1/federations/empty/sources")[1] == {"sources": []}


def test_what_is_refused_changes_nothing(server):
    before = call(server, "GET", "/v1/federations/main")
    for body, status, reason in [
        (asked("a", "absent"), 404, "Glue has no database"),
        (asked("a", location="aws-eu-west-1"), 400, "does not match"),
        (asked("a", glue={"read_only": False}), 400, "a link sets this itself"),
        (asked("a", glue={"rol": "x"}), 400, "nearest valid key is 'role'"),
        (asked("a", statement="CREATE"), 400, "either a statement"),
        (asked(OPEN.upper()), 409, "already exists in source 'aws'"),
        (b"[", 400, "JSON"),
    ]:
        answered, reply = call(server, "POST", LINKS, body)
        assert (answered, reason in reply["error"]["message"]) == (status, True), reply
    for path, body in ((LINKS, asked(OPEN, if_not_exists=True)), (f"{LINKS}?dry_run=true", asked("a"))):
        status, reply = call(server, "POST", path, body)
        assert (status, reply["created"]) == (200, False)
    assert [call(server, "DELETE", f"{LINKS}/{name}")[0] for name in (OPEN, "aws")] == [403, 404]
    assert call(server, "GET", "/v1/federations/main") == before


def test_of_racing_links_to_one_name_one_wins(server):
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda database: call(server, "POST", LINKS, asked("raced", database))[0], [OPEN, SALES] * 2)
        assert sorted(replies) == [201, 409, 409, 409]
    assert call(server, "DELETE", f"{LINKS}/raced")[0] == 200


@pytest.mark.interop
def test_a_link_is_also_created_in_bigquery_on_request(server, emulator):
    flags = ["--external-source", external_source(SALES), "--connection", CONNECTION]
    flags += ["--create-in-bigquery", "--bigquery-endpoint", emulator.endpoint]
    for _ in range(2):  # the second time it is there already
        linked = run(server, "link", "both", *flags)
        assert linked.returncode == 0, linked.stderr
        assert call(server, "DELETE", f"{LINKS}/both")[0] == 200
    created = emulator.client().get_dataset("both").to_api_repr()
    assert created["location"] == LOCATION
    assert created["externalDatasetReference"] == federated("both").to_api_repr()["externalDatasetReference"]

    emulator.client().create_dataset("ordinary")
    assert "already has another dataset" in run(server, "link", "ordinary", *flags).stderr
    assert call(server, "GET", LINKS)[1] == {"links": []}


def test_only_an_administrator_with_the_registrys_token_links_and_grants_bound_reading(config, tmp_path):
    with Issuer() as issuer, Metafed(config, tmp_path, env=issuer.environment()) as server:
        administrator = bigquery_client(server.url, "main", issuer.admin_token())
        administrator.create_dataset(federated("shop"))
        owner = bigquery_client(server.url, "main", issuer.token("owner"))
        for change in (lambda: owner.create_dataset(federated("more")), lambda: owner.delete_dataset("shop")):
            with pytest.raises(exceptions.Forbidden, match="registry's audience"):
                change()

        reader = bigquery_client(server.url, "main", issuer.token("reader"))
        assert [dataset.dataset_id for dataset in reader.list_datasets()] == ["shop"]
        assert [table.table_id for table in reader.list_tables("shop")] == ["orders"]
        assert reader.get_table("shop.orders").location == LOCATION
        for read in (lambda: reader.get_table("shop.salaries"), lambda: reader.get_dataset(OPEN)):
            with pytest.raises(exceptions.Forbidden):
                read()
        administrator.delete_dataset("shop")
        server.stop()
        lines = [json.loads(line) for line in server.log().splitlines() if '"message":"audit"' in line]
    about_tables = [(e["caller"], e["database"], e["table"], e["outcome"]) for e in lines if e["table"]]
    assert about_tables == [("reader", "shop", "orders", "ok"), ("reader", "shop", "salaries", "forbidden")]
    assert lines[0]["source"].startswith("link-shop-")


def test_the_router_links_nothing_where_the_platform_is_the_gate(tmp_path):
    env = {"METAFED_AUTH": "platform", "METAFED_STORE": f"sqlite:///{tmp_path}/store.db"}
    with Function("router", tmp_path, env) as router, pytest.raises(exceptions.Forbidden, match="only the registry"):
        bigquery_client(router.url, "main").create_dataset(federated("shop"))
