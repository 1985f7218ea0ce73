"""Two real Hive metastores behind one metafed port, and a Spark query that joins a table of each.

Run it from the repository's root, as `make demo` or `python -m examples.demo`: the servers come from the test bed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

from tests.testbed.hive_client import hive_client, make_database, make_table
from tests.testbed.jvm import has_jdk
from tests.testbed.metastore import Metastore
from tests.testbed.process import start_together
from tests.testbed.server import Metafed
from tests.testbed.spark import Spark

ORDER_COLUMNS = {"customer_id": "int", "amount": "int"}
CUSTOMER_COLUMNS = {"id": "int", "name": "string"}
QUERY = """\
SELECT c.name, sum(o.amount) AS total
FROM sales.orders o JOIN crm.customers c ON c.id = o.customer_id
GROUP BY c.name ORDER BY total DESC"""


def add_table(metastore: Metastore, name: str, columns: dict[str, str], rows: list[tuple[object, ...]]) -> None:
    """Create a database and a text table directly in one metastore, as if they had been there for years."""
    database, table = name.split(".")
    with hive_client(metastore.port) as client:
        client.create_database(make_database(database))
        client.create_table(make_table(database, table, columns))
    lines = ["\x01".join(map(str, row)) + "\n" for row in rows]
    (metastore.warehouse / f"{database}.db" / table / "rows.txt").write_text("".join(lines))


def example_config(**uris: str) -> dict[str, Any]:
    """The file beside this one, with the addresses that the metastores got."""
    config: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("metafed.yaml").read_text())
    for source in config["federations"]["main"]["sources"]:
        source["uri"] = uris[source["name"]]
    return config


def show_command(metafed: Metafed, *words: str) -> None:
    print(f"\n$ metafed {' '.join(words)} --url {metafed.url}", flush=True)
    subprocess.run([sys.executable, "-m", "metafed_cli", *words, "--url", metafed.url], check=True)


def main(directory: Path) -> None:
    print("Starting two Hive metastores...", flush=True)
    warehouse, legacy = Metastore(directory / "warehouse"), Metastore(directory / "legacy")
    start_together(warehouse, legacy)
    with warehouse, legacy:
        add_table(warehouse, "sales.orders", ORDER_COLUMNS, [(1, 120), (2, 75), (1, 30), (3, 210)])
        add_table(legacy, "sales.orders", ORDER_COLUMNS, [(1, 1)])
        add_table(legacy, "crm.customers", CUSTOMER_COLUMNS, [(1, "Bakery"), (2, "Florist"), (3, "Garage")])
        print("  warehouse (rank 1) has sales.orders")
        print("  legacy (rank 2) has crm.customers, and an outdated sales.orders of its own")

        with Metafed(example_config(warehouse=warehouse.uri, legacy=legacy.uri), directory / "metafed") as metafed:
            show_command(metafed, "ls")
            show_command(metafed, "route", "sales")

            print(f"\nStarting Spark with hive.metastore.uris={metafed.thrift_uri}...\n\n{QUERY}\n", flush=True)
            with Spark(metafed.thrift_uri, directory / "spark") as spark:
                for name, total in spark.sql(QUERY):
                    print(f"  {name:<8}{total:>5}")


if __name__ == "__main__":
    if not has_jdk():
        sys.exit("The demo runs real Hive metastores and Spark, which need a JDK, version 17 or later.")
    with tempfile.TemporaryDirectory(prefix="metafed-demo-") as scratch:
        main(Path(scratch))
