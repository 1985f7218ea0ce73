"""A source as a Gravitino catalog, and back. Pure."""

import difflib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

from metafed.config.kinds import KINDS
from metafed.config.source import SourceConfig
from metafed.errors import InvalidConfig

OWN = "metafed."  # before a setting that Gravitino has no name for
BACKEND, IN_USE = "catalog-backend", "in-use"


class Provider(NamedTuple):
    name: str
    settings: Mapping[str, str] = {}  # by Gravitino's property
    backend: str | None = None


_PROVIDERS = {kind: Provider(kind) for kind in KINDS} | {
    "hive": Provider("hive", {"metastore.uris": "uri"}),
    "iceberg": Provider(
        "lakehouse-iceberg",
        {
            "uri": "uri",
            "warehouse": "warehouse",
            "data-access": "data_access",
            "rest-client-connection-timeout-ms": "connect_timeout_ms",
            "rest-client-socket-timeout-ms": "read_timeout_ms",
        },
        backend="rest",
    ),
}
_NOT_PROPERTIES = ("name", "kind", "comment", "labels")
_SECRET = re.compile(r"secret|password|token$|credential$|(access|account|api|private)[-_.]?key", re.IGNORECASE)
# To keep one of these as a label would let its author believe that it works.
_NO_EFFECT = re.compile(r"gravitino\.bypass\.|authentication\.|kerberos\.|default\.catalog$")


def catalog_of(source: SourceConfig) -> dict[str, Any]:
    provider = _PROVIDERS[source.kind]
    names = {setting: name for name, setting in provider.settings.items()}
    settings = {
        names.get(setting, OWN + setting): value if isinstance(value, str) else orjson.dumps(value).decode()
        for setting, value in source.model_dump(mode="json", exclude_defaults=True, exclude={*_NOT_PROPERTIES}).items()
    }
    backend = {BACKEND: provider.backend} if provider.backend else {}
    return {
        "name": source.name,
        "type": "relational",
        "provider": provider.name,
        "comment": source.comment,
        "properties": source.labels | backend | settings | {IN_USE: "true"},
        "audit": {},
    }


def source_body(provider_name: str, comment: str | None, properties: Mapping[str, str]) -> dict[str, Any]:
    """The source as a config file would have it, without its name."""
    kind, provider = _provider_named(provider_name)
    rest = dict(properties)
    if provider.backend and rest.pop(BACKEND, "").lower() != provider.backend:
        raise InvalidConfig(
            f"{BACKEND}: must be '{provider.backend}'. For the Iceberg tables of a metastore, use the provider 'hive'"
        )
    if rest.pop(IN_USE, "true").lower() != "true":
        raise InvalidConfig(f"{IN_USE}: a catalog cannot be disabled")
    body: dict[str, Any] = {"kind": kind, "comment": comment, "labels": {}}
    for name, value in rest.items():
        if name in provider.settings:
            body[provider.settings[name]] = value
        elif name.startswith(OWN):
            body[_own_setting(name, provider)] = _structured(name, value)
        else:
            _require_mere_label(name, provider)
            body["labels"][name] = value
    return body


def in_gravitino_words(message: str, provider_name: str) -> str:
    """A message about a source's settings, with the properties in their place."""
    names = {setting: name for name, setting in _provider_named(provider_name)[1].settings.items()}
    return re.sub(r"(?:^|(?<=; ))\w+(?=: )", lambda setting: names.get(setting[0], setting[0]), message)


def _provider_named(name: str) -> tuple[str, Provider]:
    for kind, provider in _PROVIDERS.items():
        if provider.name == name.lower():
            return kind, provider
    known = ", ".join(provider.name for provider in _PROVIDERS.values())
    raise InvalidConfig(f"provider: there is no provider '{name}'; the providers are {known}")


def _own_setting(name: str, provider: Provider) -> str:
    setting = name.removeprefix(OWN)
    if setting in _NOT_PROPERTIES or setting in provider.settings.values():
        raise InvalidConfig(f"{name}: Gravitino has a name of its own for this setting; use that")
    return setting


def _structured(name: str, value: str) -> Any:
    try:
        return orjson.loads(value) if value.startswith(("[", "{")) else value
    except orjson.JSONDecodeError:
        raise InvalidConfig(f"{name}: a value that starts with '[' or '{{' must be JSON") from None


def _require_mere_label(name: str, provider: Provider) -> None:
    if _SECRET.search(name):
        raise InvalidConfig(f"{name}: metafed stores no secret. A source names an environment variable for its own")
    if _NO_EFFECT.match(name):
        raise InvalidConfig(f"{name}: this property would have no effect in metafed")
    if nearest := difflib.get_close_matches(name[:100].lower(), provider.settings, n=1, cutoff=0.85):
        raise InvalidConfig(f"{name}: unknown property; the nearest valid one is '{nearest[0]}'")
