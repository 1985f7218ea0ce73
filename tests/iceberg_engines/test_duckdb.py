import pyarrow as pa
import pytest

from tests.testbed.duck import attach_iceberg


@pytest.fixture
def duck(target):
    with attach_iceberg(target.uri, target.warehouse, target.token) as connection:
        yield connection


def test_creates_appends_evolves_and_reads(target, duck):
    namespace = target.new_namespace()
    name = f"{namespace}.orders"
    duck.execute(f"CREATE SCHEMA lake.{namespace}")
    duck.execute(f"CREATE TABLE lake.{name} (id INTEGER, item VARCHAR)")
    duck.execute(f"INSERT INTO lake.{name} VALUES (1, 'tea'), (2, 'jam')")
    duck.execute(f"ALTER TABLE lake.{name} ADD COLUMN region VARCHAR")
    duck.execute(f"ALTER TABLE lake.{name} RENAME COLUMN item TO product")
    duck.execute(f"INSERT INTO lake.{name} VALUES (3, 'oil', 'north')")
    duck.execute(f"DELETE FROM lake.{name} WHERE id = 2")

    rows = duck.execute(f"SELECT id, product, region FROM lake.{name} ORDER BY id").fetchall()
    assert rows == [(1, "tea", None), (3, "oil", "north")] == target.rows_at_source(name)


def test_commits_a_transaction_and_drops(target, namespace, duck):
    name = f"{namespace}.numbers"
    duck.execute(f"CREATE TABLE lake.{name} (n BIGINT)")
    duck.execute(f"BEGIN; INSERT INTO lake.{name} VALUES (0); INSERT INTO lake.{name} VALUES (1), (2)")
    assert target.rows_at_source(name) == []
    duck.execute("COMMIT")
    assert target.rows_at_source(name) == [(0,), (1,), (2,)]
    duck.execute(f"DROP TABLE lake.{name}")
    assert target.client().list_tables(namespace) == []


def test_reads_what_was_written_at_the_source(target, namespace, duck):
    rows = pa.table({"id": [1, 2]})
    target.source.create_table(f"{namespace.removeprefix(target.prefix)}.orders", rows.schema).append(rows)
    assert duck.execute(f"SELECT id FROM lake.{namespace}.orders ORDER BY id").fetchall() == [(1,), (2,)]
