"""Column statistics and functions, which only catalogs in Hive's tradition hold."""

import datetime
import decimal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

Bound = int | float | decimal.Decimal | datetime.date


@dataclass(frozen=True, slots=True)
class ColumnStatistics:
    column: str
    column_type: str  # as Hive spells it
    kind: Literal["boolean", "long", "double", "decimal", "date", "string", "binary"]
    nulls: int = 0
    distinct: int = 0
    low: Bound | None = None
    high: Bound | None = None
    max_length: int = 0
    average_length: float = 0.0
    trues: int = 0
    falses: int = 0


@dataclass(frozen=True, slots=True)
class Function:
    database: str
    name: str
    class_name: str
    owner: str | None = None
    created_at: int | None = None
    resources: tuple[tuple[Literal["JAR", "FILE", "ARCHIVE"], str], ...] = ()  # (kind, URI)


def merged_statistics(parts: Sequence[ColumnStatistics]) -> ColumnStatistics:
    """One column's statistics over several partitions. The count of distinct values is a lower bound."""
    lows: list[Any] = [part.low for part in parts if part.low is not None]
    highs: list[Any] = [part.high for part in parts if part.high is not None]
    return replace(
        parts[0],
        nulls=sum(part.nulls for part in parts),
        distinct=max(part.distinct for part in parts),
        low=min(lows, default=None),
        high=max(highs, default=None),
        max_length=max(part.max_length for part in parts),
        average_length=max(part.average_length for part in parts),
        trues=sum(part.trues for part in parts),
        falses=sum(part.falses for part in parts),
    )
