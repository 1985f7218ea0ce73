"""The settings of a `hive` source."""

from typing import Annotated, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from metafed.channels import is_private_channel
from metafed.config.base import wrong_at
from metafed.config.secret import Secret
from metafed.config.source import SourceConfig

DEFAULT_THRIFT_PORT = 9083
SCHEMES = ("thrift", "http", "https")


def _joined(uris: object) -> object:
    return ",".join(uris) if isinstance(uris, list) and all(isinstance(uri, str) for uri in uris) else uris


def _addresses(uris: str) -> list[SplitResult]:
    return [urlsplit(uri.strip()) for uri in uris.split(",")]


def _checked(uris: str) -> str:
    for address in _addresses(uris):
        if "@" in address.netloc or address.query:
            raise ValueError("a URI may not hold a user, a password or a query")
        if address.scheme not in SCHEMES or not address.hostname or address.port == 0:
            examples = "thrift://host:9083 or https://host/metastore"
            raise ValueError(f"'{address.geturl()}' is not a metastore address such as {examples}")
    if len({address.scheme == "thrift" for address in _addresses(uris)}) > 1:
        raise ValueError("a source's URIs must be all thrift:// or all http(s)://")
    return uris


class HiveConfig(SourceConfig):
    LOCATED_BY = frozenset({"uri"})

    kind: Literal["hive"]
    uri: Annotated[str, BeforeValidator(_joined), AfterValidator(_checked)]
    framed: bool = False
    token: Secret | None = None
    max_connections: int = Field(default=200, gt=0)
    # Below the 600 s after which Hive's client gives up and sends its write again.
    read_timeout_ms: int = Field(default=300_000, gt=0)

    @model_validator(mode="after")
    def _suits_its_transport(self) -> Self:
        if self.framed and self.over_http:
            raise wrong_at(("framed",), "Thrift over HTTP is never framed")
        if self.token and not all(is_private_channel(address.geturl()) for address in self.addresses):
            raise wrong_at(("token",), "a token is sent only to https:// URIs, or to http:// on this machine")
        return self

    @property
    def over_http(self) -> bool:
        return self.addresses[0].scheme != "thrift"

    @property
    def addresses(self) -> list[SplitResult]:
        return _addresses(self.uri)
