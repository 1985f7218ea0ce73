"""JSON that can be changed in one place and written back with every other field and number as it was. Pure."""

import json
from collections.abc import Iterator
from typing import Any

import orjson

from metafed.errors import InvalidRequest
from metafed_router.iceberg.operations import Path

Document = dict[str, Any]


def parse(body: bytes) -> Document:
    """Numbers stay the text that they were."""
    try:
        document = _DECODER.decode(body.decode())
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InvalidRequest(f"The body is not valid JSON: {cause}") from None
    if not isinstance(document, dict):
        raise InvalidRequest("The body must be a JSON object")
    return document


def dump(document: Document) -> bytes:
    try:
        return orjson.dumps(document)
    except TypeError as error:
        raise InvalidRequest(f"The body cannot be rewritten: {error}") from None


def field(holder: object, key: str) -> Any:
    """Refuses a second spelling of the key, which a server that ignores case would read in its place."""
    if not isinstance(holder, dict):
        raise InvalidRequest(f"Expected an object with '{key}'")
    if any(other != key and other.casefold() == key for other in holder):
        raise InvalidRequest(f"'{key}' must be spelled in lower case, and only once")
    return holder.get(key)


def text_map(document: Document, key: str) -> dict[str, str]:
    found = document.get(key) or {}
    if not (isinstance(found, dict) and all(isinstance(value, str) for value in found.values())):
        raise InvalidRequest(f"'{key}' must be an object whose values are strings")
    return found


def values_at(holder: object, path: Path) -> Iterator[Any]:
    """Gives None where a field is absent."""
    if not path or holder is None:
        yield holder
    elif path[0] != "*":
        yield from values_at(field(holder, path[0]), path[1:])
    elif isinstance(holder, list):
        for element in holder:
            yield from values_at(element, path[1:])
    else:
        yield None


def _object(pairs: list[tuple[str, Any]]) -> Document:
    document = dict(pairs)
    if len(document) < len(pairs):
        raise ValueError("an object has the same key twice")
    return document


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=orjson.Fragment, parse_int=orjson.Fragment, parse_constant=orjson.Fragment
)
