"""Pages of a listing that metafed puts together. A token is the last name given out, so any instance can go on."""

import base64
import bisect
from collections.abc import Iterable, Mapping

from metafed.errors import InvalidRequest

DEFAULT_PAGE_SIZE = 1000
_TOKEN_START = b"after:"


def page_size(query: Mapping[str, str]) -> int:
    given = query.get("pageSize") or str(DEFAULT_PAGE_SIZE)
    if not (given.isascii() and given.isdigit() and len(given) <= 18 and int(given) > 0):
        raise InvalidRequest("pageSize must be a positive whole number")
    return int(given)


def page_of(names: Iterable[str], query: Mapping[str, str]) -> tuple[list[str], str | None]:
    """Without `pageToken` the specification wants everything, whatever `pageSize` says. An empty one starts paging."""
    ordered, size, token = sorted(names), page_size(query), query.get("pageToken")
    if token is None:
        return ordered, None
    start = bisect.bisect_right(ordered, _name_in(token)) if token else 0
    page = ordered[start : start + size]
    more = start + size < len(ordered)
    return page, base64.urlsafe_b64encode(_TOKEN_START + page[-1].encode()).decode().rstrip("=") if more else None


def _name_in(token: str) -> str:
    try:
        decoded = base64.urlsafe_b64decode(token + "==")
        if decoded.startswith(_TOKEN_START):
            return decoded.removeprefix(_TOKEN_START).decode()
    except ValueError:
        pass
    raise InvalidRequest("pageToken is not one that this listing gave out")
