"""The settings of a `hive` source."""

from typing import Annotated, Literal
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from metafed.config.source import SourceConfig

DEFAULT_THRIFT_PORT = 9083
SCHEMES = ("thrift",)


def _joined(uris: object) -> object:
    return ",".join(uris) if isinstance(uris, list) and all(isinstance(uri, str) for uri in uris) else uris


def _addresses(uris: str) -> list[SplitResult]:
    return [urlsplit(uri.strip()) for uri in uris.split(",")]


def _checked(uris: str) -> str:
    for address in _addresses(uris):
        if "@" in address.netloc or address.query:
            raise ValueError("a URI may not hold a user, a password or a query")
        if address.scheme not in SCHEMES or not address.hostname or address.port == 0:
            raise ValueError(f"'{address.geturl()}' is not a metastore address such as thrift://host:9083")
    return uris


class HiveConfig(SourceConfig):
    LOCATED_BY = frozenset({"uri"})

    kind: Literal["hive"]
    uri: Annotated[str, BeforeValidator(_joined), AfterValidator(_checked)]
    framed: bool = False
    max_connections: int = Field(default=200, gt=0)
    # Below the 600 s after which Hive's client gives up and sends its write again.
    read_timeout_ms: int = Field(default=300_000, gt=0)

    @property
    def addresses(self) -> list[SplitResult]:
        return _addresses(self.uri)
