"""Validation errors in words that name the setting and the cause."""

from typing import NamedTuple

from pydantic import ValidationError

MAX_PROBLEMS_SHOWN = 20

Path = tuple[str | int, ...]

_PLAIN_WORDS = {
    "missing": "this setting is required",
    "model_type": "expected keys and values here",
    "dict_type": "expected keys and values here",
    "tuple_type": "expected a list here",
    "string_type": "expected text here",
    "int_parsing": "expected a whole number here",
    "int_type": "expected a whole number here",
    "bool_parsing": "expected true or false here",
    "bool_type": "expected true or false here",
}


class Problem(NamedTuple):
    path: Path
    cause: str

    def __str__(self) -> str:
        setting = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).lstrip(".")
        return f"{setting}: {self.cause}" if setting else self.cause


def problems_in(error: ValidationError) -> list[Problem]:
    return [
        Problem(
            (*(part for part in detail["loc"] if part != "[key]"), *detail.get("ctx", {}).get("at", ())),
            _PLAIN_WORDS.get(detail["type"]) or detail["msg"].removeprefix("Value error, "),
        )
        for detail in error.errors()
    ]


def described(error: ValidationError) -> str:
    """Names the settings and the causes. It never repeats a refused value, which might be a secret."""
    return "; ".join(str(problem) for problem in problems_in(error)[:MAX_PROBLEMS_SHOWN])
