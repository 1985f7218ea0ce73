"""What differs between two sets of federations or of lakes, setting by setting. Pure."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from metafed.config.lakes import Lakes
from metafed.config.model import Federations

DEFAULT = ("default federation",)
SETTING_DEPTH = 4  # federation, "sources", source, setting
LAKES = ("lakes",)
LAKE_SETTING_DEPTH = 7  # "lakes", lake, "zones", zone, "assets", asset, setting

Place = tuple[str, ...]
Tree = dict[str, Any]


class Difference(NamedTuple):
    place: Place
    before: Any  # None: absent, or left at its default
    after: Any

    @property
    def setting(self) -> str:
        return ".".join(self.place)

    def __str__(self) -> str:
        if self.before is None:
            return f"+ {self.setting}: {shown(self.after)}"
        if self.after is None:
            return f"- {self.setting}: {shown(self.before)}"
        return f"~ {self.setting}: {shown(self.before)} -> {shown(self.after)}"


def shown(value: object) -> str:
    return "not set" if value is None else orjson.dumps(value).decode()


def tree_of(federations: Federations) -> Tree:
    """As written, but with sources keyed by name, since their order in a file means nothing."""
    return {
        name: config.as_written() | {"sources": {source.name: source.as_written() for source in config.sources}}
        for name, config in federations.items()
    }


def lake_tree_of(lakes: Lakes) -> Tree:
    """As written, but with `zones` and `assets` even where they are empty."""
    return {
        key: lake.as_written()
        | {"zones": {name: {"assets": {}} | zone.as_written() for name, zone in lake.zones.items()}}
        for key, lake in lakes.items()
    }


def lake_differences(before: Lakes, after: Lakes) -> list[Difference]:
    return list(_differences(LAKES, lake_tree_of(before), lake_tree_of(after), LAKE_SETTING_DEPTH))


def default_of(federations: Federations) -> str | None:
    return next(iter(federations), None)


def differences(before: Federations, after: Federations) -> list[Difference]:
    found = list(_differences((), tree_of(before), tree_of(after), SETTING_DEPTH))
    if before and after and default_of(before) != default_of(after):
        found.append(Difference(DEFAULT, default_of(before), default_of(after)))
    return found


def _differences(place: Place, before: Any, after: Any, depth: int) -> Iterator[Difference]:
    if before == after:
        return
    if len(place) == 1 and (before is None or after is None):  # one line for the federation, and one for each part
        yield Difference(place, before and {}, after and {})
        before, after = before or {"sources": {}}, after or {"sources": {}}
    if len(place) < depth and isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _differences((*place, key), before.get(key), after.get(key), depth)
    else:
        yield Difference(place, before, after)
