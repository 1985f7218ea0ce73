import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException, NoSuchTableError
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import LongType, StringType

ORDERS = pa.schema([("id", pa.int32()), ("item", pa.string())])


def orders(*rows):
    return pa.Table.from_pylist([dict(zip(ORDERS.names, row, strict=True)) for row in rows], ORDERS)


def read(table, **options):
    return sorted(tuple(row.values()) for row in table.scan(**options).to_arrow().to_pylist())


def test_creates_appends_evolves_and_reads(target, namespace):
    name = f"{namespace}.orders"
    table = target.client().create_table(name, ORDERS)
    table.append(orders((1, "tea"), (2, "jam")))
    first = table.current_snapshot().snapshot_id
    with table.update_schema() as schema:
        schema.update_column("id", LongType()).rename_column("item", "product").add_column("region", StringType())
    with table.update_spec() as spec:
        spec.add_field("region", IdentityTransform())
    table.append(pa.table({"id": [2**40], "product": ["oil"], "region": ["north"]}))

    loaded = target.client().load_table(name)
    assert read(loaded) == [(1, "tea", None), (2, "jam", None), (2**40, "oil", "north")] == target.rows_at_source(name)
    assert read(loaded, snapshot_id=first) == [(1, "tea"), (2, "jam")]
    assert [field.name for field in target.at_source(name).spec().fields] == ["region"]


def test_a_staged_create_is_seen_only_once_committed(target, namespace):
    name, client = f"{namespace}.orders", target.client()
    with client.create_table_transaction(name, ORDERS) as transaction:
        transaction.append(orders((1, "tea")))
        assert client.list_tables(namespace) == []
    assert client.list_tables(namespace) == [(namespace, "orders")]
    assert target.rows_at_source(name) == [(1, "tea")]


def test_a_stale_commit_is_refused(target, namespace):
    name = f"{namespace}.orders"
    stale = target.client().create_table(name, ORDERS, properties={"commit.retry.num-retries": "0"})
    target.at_source(name).append(orders((1, "tea")))
    with pytest.raises(CommitFailedException):
        stale.append(orders((2, "jam")))
    assert target.rows_at_source(name) == [(1, "tea")]


def test_renames_and_drops(target, namespace):
    client = target.client()
    client.create_table(f"{namespace}.draft", ORDERS).append(orders((1, "tea")))
    assert read(client.rename_table(f"{namespace}.draft", f"{namespace}.orders")) == [(1, "tea")]
    assert not client.table_exists(f"{namespace}.draft")
    client.drop_table(f"{namespace}.orders")
    with pytest.raises(NoSuchTableError):
        target.at_source(f"{namespace}.orders")
    client.drop_namespace(namespace)
    assert (namespace,) not in client.list_namespaces()
