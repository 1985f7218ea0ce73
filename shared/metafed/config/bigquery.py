"""The settings of a `bigquery` source."""

from typing import Literal
from urllib.parse import SplitResult, urlsplit

from pydantic import Field, field_validator

from metafed.bigquery.links import PROJECT
from metafed.channels import is_private_channel
from metafed.config.source import SourceConfig
from metafed.config.storage import StorageConfig


def google_endpoint(endpoint: str | None, example: str) -> str | None:
    if endpoint is not None:
        address = urlsplit(endpoint)
        if "@" in address.netloc or "?" in endpoint or "#" in endpoint:
            raise ValueError("an endpoint may not hold a user, a password or a query")
        if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
            raise ValueError(f"'{endpoint}' is not an address such as {example}")
        if not is_private_channel(endpoint):
            raise ValueError("Google credentials are sent only to an https:// endpoint")
    return endpoint


class BigQueryConfig(SourceConfig):
    LOCATED_BY = frozenset({"project", "endpoint"})

    kind: Literal["bigquery"]
    project: str = Field(pattern=f"^{PROJECT}$")
    endpoint: str | None = None
    storage: StorageConfig = StorageConfig()
    # Hive needs it. Spark loads any handler that a table names, so with only its own connector it needs it left out.
    storage_handler: bool = True
    read_only: bool = True

    @field_validator("read_only")
    @classmethod
    def _is_never_written(cls, read_only: bool) -> bool:
        if not read_only:
            raise ValueError("a bigquery source is always read-only")
        return read_only

    @field_validator("endpoint")
    @classmethod
    def _can_be_trusted_with_a_token(cls, endpoint: str | None) -> str | None:
        return google_endpoint(endpoint, "https://bigquery.googleapis.com")

    @property
    def addresses(self) -> list[SplitResult]:
        return [urlsplit(self.endpoint)] if self.endpoint else []
