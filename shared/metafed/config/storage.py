"""How metafed reaches the files of a source."""

from urllib.parse import urlsplit

from pydantic import Field, field_validator

from metafed.config.base import OneOrMore, Section
from metafed.storage.locations import BadLocation, parse_location


class StorageConfig(Section):
    roots: OneOrMore = Field(default=(), max_length=1000)
    endpoint: str | None = None
    role: str | None = Field(default=None, pattern=r"^arn:[\w-]+:iam:[\w-]*:\w*:role/[\w+=,.@/-]+$")

    @field_validator("roots")
    @classmethod
    def _are_locations(cls, roots: tuple[str, ...]) -> tuple[str, ...]:
        try:
            for root in roots:
                parse_location(root)
        except BadLocation as error:
            raise ValueError(str(error)) from None
        return roots

    @field_validator("endpoint")
    @classmethod
    def _is_an_address(cls, endpoint: str | None) -> str | None:
        if endpoint is not None:
            address = urlsplit(endpoint)
            if "@" in address.netloc or address.query or address.fragment:
                raise ValueError("an endpoint may not hold a user, a password or a query")
            if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
                raise ValueError(f"'{endpoint}' is not an address such as https://minio.internal:9000")
        return endpoint
