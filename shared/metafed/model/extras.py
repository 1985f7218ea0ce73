"""Column statistics and functions, which only catalogs in Hive's tradition hold."""

import datetime
import decimal
from dataclasses import dataclass
from typing import Literal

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
