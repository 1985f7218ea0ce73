"""The filter of an entity listing: `KEY=VALUE` terms, joined by AND. Pure."""

import re
from collections.abc import Callable

from metafed.errors import InvalidRequest
from metafed.lakes.index import Entry, Trait
from metafed.lakes.records import key_of

MAX_LENGTH = 5000

_TERM = re.compile(r"""\s*+(\w++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|(\S.*?))(?:\s++AND\s++(?=\S)|\s*+\Z)""")
_TRAITS = {"hive_compatible": Trait.HIVE_COMPATIBLE, "bigquery_compatible": Trait.BIGQUERY_COMPATIBLE}

Test = Callable[[Entry], bool]


def tests_in(text: str) -> list[Test]:
    if len(text) > MAX_LENGTH:
        raise InvalidRequest(f"filter: at most {MAX_LENGTH} characters are allowed")
    tests, position = [], 0
    while position < len(text):
        term = _TERM.match(text, position)
        if term is None or re.search(r"\sOR\s", term[4] or ""):
            raise InvalidRequest("filter: expected KEY=VALUE, or several of those joined by AND")
        tests.append(_test(term[1].lower(), term[2] or term[3] or term[4] or ""))
        position = term.end()
    return tests


def _test(key: str, value: str) -> Test:
    if key == "id":
        return lambda entry: entry.id.lower() == value.lower()
    if key == "asset":
        return lambda entry: entry.asset == value
    if key == "data_path":
        ending = key_of("", value)
        return lambda entry: entry.key.endswith(ending)
    if key not in _TRAITS:
        raise InvalidRequest(
            f"filter: there is no key '{key}'; the keys are id, asset, data_path, {', '.join(_TRAITS)}"
        )
    if value.lower() not in ("true", "false"):
        raise InvalidRequest(f"filter: {key} is true or false")
    return has(_TRAITS[key], value.lower() == "true")


def has(trait: Trait, wanted: bool) -> Test:
    bit = trait.value
    return lambda entry: bool(entry.traits & bit) == wanted
