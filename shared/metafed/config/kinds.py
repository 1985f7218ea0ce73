"""The kinds of source: each has its settings and the class that talks to it."""

from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, SerializeAsAny

from metafed.config.base import lowercased, wrong_at
from metafed.config.bigquery import BigQueryConfig
from metafed.config.glue import GlueConfig
from metafed.config.hive import HiveConfig
from metafed.config.iceberg import IcebergConfig
from metafed.config.lake import LakeConfig
from metafed.config.source import SourceConfig


class Kind(NamedTuple):
    config: type[SourceConfig]
    source_class: str  # imported on first use, since client libraries are slow to load


KINDS = {
    "hive": Kind(HiveConfig, "metafed.sources.hive.source:HiveSource"),
    "iceberg": Kind(IcebergConfig, "metafed.sources.iceberg.source:IcebergSource"),
    "glue": Kind(GlueConfig, "metafed.sources.glue.source:GlueSource"),
    "bigquery": Kind(BigQueryConfig, "metafed.sources.bigquery.source:BigQuerySource"),
    "lake": Kind(LakeConfig, "metafed.sources.lake.source:LakeSource"),
}


def _of_its_kind(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    kind = lowercased(given.get("kind"))
    if not isinstance(kind, str) or kind not in KINDS:
        problem = "a source needs a kind" if kind is None else f"there is no kind '{kind}'"
        raise wrong_at(("kind",), f"{problem}; the kinds are {', '.join(KINDS)}")
    return KINDS[kind].config.model_validate({**given, "kind": kind})


AnySource = Annotated[SerializeAsAny[SourceConfig], BeforeValidator(_of_its_kind)]
