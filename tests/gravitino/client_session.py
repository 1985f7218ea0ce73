"""Run by the interpreter that has apache-gravitino: client_session.py URL METASTORE_URI REMOTE_URI. Prints JSON."""

import json
import sys

from gravitino import Catalog, GravitinoAdminClient, GravitinoClient
from gravitino.api.catalog_change import CatalogChange
from gravitino.auth.simple_auth_provider import SimpleAuthProvider


def refusal(call, *arguments):
    try:
        call(*arguments)
    except Exception as error:
        return type(error).__name__


def described(catalog):
    return [catalog.name(), catalog.provider(), catalog.comment(), catalog.properties()]


url, metastore, remote = sys.argv[1:]
client = GravitinoClient(url, "main", auth_data_provider=SimpleAuthProvider())
iceberg = ("sales", Catalog.Type.RELATIONAL, "lakehouse-iceberg", "first", {"catalog-backend": "rest", "uri": remote})
hive = ("warehouse", Catalog.Type.RELATIONAL, "hive", None, {"metastore.uris": metastore})
changes = [
    CatalogChange.rename("partner"),
    CatalogChange.update_comment("second"),
    CatalogChange.set_property("data-access", "remote-signing"),
]
seen = {
    "metalakes": [metalake.name() for metalake in GravitinoAdminClient(url).list_metalakes()],
    "created": described(client.create_catalog(*iceberg)),
    "loaded": described(client.load_catalog("sales")),
    "remote schemas": client.load_catalog("sales").as_schemas().list_schemas(),
    "hive schemas": client.create_catalog(*hive).as_schemas().list_schemas(),
    "taken": refusal(client.create_catalog, *iceberg),
    "altered": described(client.alter_catalog("sales", *changes)),
    "refused": refusal(client.alter_catalog, "partner", CatalogChange.set_property("data-access", "both")),
    "listed": [client.list_catalogs(), [catalog.name() for catalog in client.list_catalogs_info()]],
    "dropped": [client.drop_catalog("partner", force=True), client.drop_catalog("partner")],
    "missing": [refusal(client.load_catalog, "partner"), refusal(GravitinoClient, url, "absent")],
}
print(json.dumps(seen))
