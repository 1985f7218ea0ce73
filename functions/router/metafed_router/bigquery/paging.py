"""Google's paging. A token holds the last name given, so any instance can go on from it. Pure."""

import re
from collections.abc import Iterable, Mapping

from metafed.errors import InvalidRequest

MAX_RESULTS = 1000


def page_of(names: Iterable[str], query: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The names on the page asked for, and the reply's `nextPageToken` if there are more."""
    asked = query.get("maxResults") or "0"
    if not re.fullmatch(r"[0-9]{1,10}", asked):
        raise InvalidRequest("maxResults must be a whole number")
    size = min(int(asked) or MAX_RESULTS, MAX_RESULTS)
    try:
        last = bytes.fromhex(query.get("pageToken", "")).decode()
    except ValueError:
        raise InvalidRequest("pageToken is not one that metafed gave") from None
    rest = sorted(name for name in names if name > last)
    return rest[:size], {"nextPageToken": rest[size - 1].encode().hex()} if len(rest) > size else {}
