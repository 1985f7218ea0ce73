"""What the registry says about a change, a source and a federation."""

import datetime
import itertools
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

MAX_EXAMPLES = 100


class SourceHealth(BaseModel):
    federation: str
    source: str
    kind: str
    rank: int
    status: Literal["ok", "refused", "failing", "unreachable", "metafed"] = Field(
        description="`refused`: it answers and does not let metafed in. `failing`: it answers and cannot list its "
        "databases. `metafed`: it is a metafed endpoint, which cannot be a source."
    )
    version: str | None = None
    latency_ms: float | None = None
    databases: int | None = Field(None, description="How many it has, or had when it was last listed.")
    listed_at: datetime.datetime | None = None
    problem: str | None = None
    advice: str | None = None
    indexed: bool = Field(True, description="False if metafed cannot list its databases without a caller's token.")


class Finding(BaseModel):
    database: str = Field(description="The name in the federation.")
    source: str
    detail: str


class Findings(BaseModel):
    count: int
    examples: list[Finding] = Field(description=f"The first {MAX_EXAMPLES} by name.")

    @classmethod
    def of(cls, found: Iterable[tuple[str, str, str]]) -> Self:
        ordered = sorted(found)
        first = itertools.islice(ordered, MAX_EXAMPLES)
        examples = [Finding(database=database, source=source, detail=detail) for database, source, detail in first]
        return cls(count=len(ordered), examples=examples)


class Impact(BaseModel):
    moved: Findings = Field(description="Names that lead to another database than before.")
    shadowed: Findings = Field(description="Databases that a lower-ranked source newly stands in front of.")
    hidden: Findings = Field(description="Names that no longer exist.")
    added: Findings = Field(description="Names that are new.")


class SettingChange(BaseModel):
    setting: str = Field(examples=["main.sources.warehouse.rank"])
    before: Any = Field(description="Null if it was absent or at its default.")
    after: Any


class ChangeReport(BaseModel):
    dry_run: bool
    changes: list[SettingChange]
    checked: list[SourceHealth] = Field(description="The sources that are new, or changed in more than their rank.")
    impact: dict[str, Impact] = Field(description="For each federation whose sources change.")
    warnings: list[str]


class NameFindings(BaseModel):
    shadowed: Findings = Field(description="Behind a database of the same name in a lower-ranked source.")
    uncovered: Findings = Field(description="Read-only since a drop uncovered them, until they are accepted.")
    displaced: Findings = Field(description="Out of reach because another database was renamed to their name.")
    misleading: Findings = Field(description="Named with one source's prefix, and owned by another source.")
    ambiguous: Findings = Field(description="Differing only in case within their source.")
    missing: Findings = Field(description="Named in `rename`, and absent from the source or left out by `databases`.")


class Diagnosis(BaseModel):
    federation: str
    healthy: bool = Field(description="Every source's status is `ok`.")
    sources: list[SourceHealth]
    names: NameFindings
    warnings: list[str]


class Acceptance(BaseModel):
    database: str
    source: str | None = Field(description="Null if no source has the database any more.")


class Endpoints(BaseModel):
    router: str | None = Field(description="Null if it has the registry's address.")
    discovery: str | None
