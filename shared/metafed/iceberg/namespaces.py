"""A database as the properties of an Iceberg namespace, under the keys that Iceberg's Hive catalog uses. Pure."""

from collections.abc import Mapping
from dataclasses import replace

from metafed.model.entities import Database

COMMENT, LOCATION, OWNER = "comment", "location", "hive.metastore.database.owner"


def properties_of(database: Database) -> dict[str, str]:
    special = {COMMENT: database.description, LOCATION: database.location, OWNER: database.owner}
    return {**database.parameters, **{key: value for key, value in special.items() if value}}


def with_properties(database: Database, properties: Mapping[str, str]) -> Database:
    return replace(
        database,
        description=properties.get(COMMENT, database.description and ""),  # Hive takes no comment for no change
        location=properties.get(LOCATION, database.location),
        owner=properties.get(OWNER, database.owner),
        parameters={key: value for key, value in properties.items() if key not in (COMMENT, LOCATION, OWNER)},
    )
