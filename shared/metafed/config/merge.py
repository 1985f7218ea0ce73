"""Merges the changes to a config file with the changes made through the API since it was last read. Pure."""

from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

from metafed.config.difference import (
    DEFAULT,
    LAKE_SETTING_DEPTH,
    LAKES,
    SETTING_DEPTH,
    Place,
    Tree,
    default_of,
    lake_tree_of,
    shown,
    tree_of,
)
from metafed.config.lakes import LakeDefinition, Lakes
from metafed.config.model import FederationConfig, Federations
from metafed.config.problems import problems_in

Side = Literal["file", "api"]


class Merged(NamedTuple):
    federations: Federations
    conflicts: list[str]  # each settled for the preferred side


def merge(last_file: Federations, file: Federations, api: Federations, prefer: Side) -> Merged:
    """A setting that one side has changed takes that side's value. Lists, such as `grants`, count as one setting."""
    merging = _Merging(prefer, SETTING_DEPTH)
    federations = {}
    for name, tree in merging.value((), tree_of(last_file), tree_of(file), tree_of(api)).items():
        try:
            federations[name] = _federation_of(tree)
        except ValidationError as error:
            merging.conflicts.append(f"{name}: the changes do not fit together: {problems_in(error)[0].cause}")
            federations[name] = (file if prefer == "file" else api)[name]
    default = merging.value(DEFAULT, default_of(last_file), default_of(file), default_of(api))
    first = {default: federations[default]} if default in federations else {}
    return Merged(first | federations, merging.conflicts)


def merge_lakes(last_file: Lakes, file: Lakes, api: Lakes, prefer: Side) -> tuple[Lakes, list[str]]:
    """By the same rule, with the conflicts."""
    merging = _Merging(prefer, LAKE_SETTING_DEPTH)
    lakes = {}
    for key, tree in merging.value(LAKES, lake_tree_of(last_file), lake_tree_of(file), lake_tree_of(api)).items():
        try:
            lakes[key] = LakeDefinition.model_validate(tree)
        except ValidationError as error:
            merging.conflicts.append(f"lakes.{key}: the changes do not fit together: {problems_in(error)[0].cause}")
            lakes[key] = (file if prefer == "file" else api)[key]
    return lakes, merging.conflicts


class _Merging:
    def __init__(self, prefer: Side, depth: int) -> None:
        self._depth = depth
        self.conflicts: list[str] = []
        self._prefer = prefer

    def value(self, place: Place, last: Any, file: Any, api: Any) -> Any:
        if api in (last, file):
            return file
        if file == last:
            return api
        both_have_it = isinstance(file, dict) and isinstance(api, dict)
        # Two sources or assets that were each given the same name are not two versions of one.
        one_thing = len(place) < self._depth - 1 or (len(place) < self._depth and last is not None)
        if both_have_it and one_thing:
            merged = {
                key: self.value((*place, key), (last or {}).get(key), file.get(key), api.get(key)) for key in file | api
            }
            return {key: value for key, value in merged.items() if value is not None}
        self.conflicts.append(f"{'.'.join(place)}: in the file {shown(file)}; through the API {shown(api)}")
        return file if self._prefer == "file" else api


def _federation_of(tree: Tree) -> FederationConfig:
    return FederationConfig.model_validate(tree | {"sources": list(tree["sources"].values())})
