"""What a benchmark reports, and the table that shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


class NotMeasured(Exception):
    """A group cannot run on this machine. The message says what is missing."""


@dataclass(frozen=True)
class Result:
    name: str
    # What each side measured, in `unit`.
    sides: Mapping[str, float]
    unit: str
    # The figure that the target applies to: usually a ratio of two sides.
    figure: float
    figure_unit: str = "x"
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_missed(self) -> bool:
        too_high = self.at_most is not None and not self.figure <= self.at_most
        too_low = self.at_least is not None and not self.figure >= self.at_least
        return too_high or too_low


def format_table(results: Sequence[Result]) -> str:
    rows = [("Benchmark", "Measured", "Result", "Target", ""), *map(_row, results)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _row(result: Result) -> tuple[str, str, str, str, str]:
    sides = ", ".join(f"{side} {_number(value)}" for side, value in result.sides.items())
    bounds = {"<=": result.at_most, ">=": result.at_least}
    target = ", ".join(f"{sign} {bound:g}{result.figure_unit}" for sign, bound in bounds.items() if bound is not None)
    verdict = "" if not target else "MISSED" if result.is_missed else "met"
    return result.name, f"{sides} {result.unit}", f"{result.figure:.2f}{result.figure_unit}", target or "none", verdict


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
