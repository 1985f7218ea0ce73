"""A lake is known by its id if it is in project `local` and location `local`, and otherwise by its resource name."""

import re
from typing import Annotated

from pydantic import AfterValidator

from metafed.config.base import identifier

LOCAL_PARENT = "projects/local/locations/local"

_RESOURCE = re.compile(r"projects/[A-Za-z0-9][\w.:-]{0,99}/locations/[A-Za-z0-9-]{1,63}/lakes/([^/]*)", re.ASCII)


def lake_key(name: str) -> str:
    return name.removeprefix(f"{LOCAL_PARENT}/lakes/")


def lake_resource(key: str) -> str:
    return key if "/" in key else f"{LOCAL_PARENT}/lakes/{key}"


def _lake_name(name: str) -> str:
    if not (found := _RESOURCE.fullmatch(lake_resource(name))):
        raise ValueError(f"'{name}' is neither a name nor of the form projects/P/locations/L/lakes/NAME")
    identifier(found[1])
    return lake_key(name)


LakeName = Annotated[str, AfterValidator(_lake_name)]
