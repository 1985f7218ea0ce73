"""Entity tags, and the conditions that a writer puts on them. Pure."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import orjson

from metafed.config.base import Section
from metafed.config.lakes import Lakes
from metafed.config.model import Federations
from metafed.errors import Conflict, MetafedError

Tagged = Section | Mapping[str, Section]


class PreconditionFailed(Conflict):
    status = 412


class PreconditionRequired(MetafedError):
    code = "precondition_required"
    status = 428


def whole(federations: Federations, lakes: Lakes) -> Tagged:
    """What the tag of the whole config covers."""
    return {**federations, **{f"lakes/{key}": lakes[key] for key in sorted(lakes)}}


def etag_of(value: Tagged) -> str:
    """Comes from the content alone, so a change to one source leaves the tags of the others as they are."""
    if isinstance(value, Section):
        content: object = value.as_written()
    else:
        content = [(name, config.as_written()) for name, config in value.items()]
    return f'"{hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]}"'


class Precondition(NamedTuple):
    if_match: str | None = None
    if_none_match: str | None = None

    def require(self, what: str, current: Tagged | None) -> None:
        etag = None if current is None else etag_of(current)
        if self.if_match is not None and not _names(self.if_match, etag):
            problem = "does not exist" if etag is None else "has changed since it was read"
            raise PreconditionFailed(f"{what} {problem}, so If-Match fails. Read it again, and repeat the change")
        if self.if_none_match is not None and _names(self.if_none_match.replace("W/", ""), etag):
            raise PreconditionFailed(f"{what} already exists")

    def require_to_replace(self, what: str, current: Tagged | None, new: Tagged) -> None:
        """Whoever overwrites something must say which version of it."""
        self.require(what, current)
        if self.if_match is None and current and etag_of(current) != etag_of(new):
            raise PreconditionRequired(
                f"{what} would be overwritten. Send its ETag in If-Match, or `If-Match: *` for any version"
            )


ANY_VERSION = Precondition(if_match="*")
ONLY_NEW = Precondition(if_none_match="*")


def _names(header: str, etag: str | None) -> bool:
    """Takes a tag with or without its quotes, which a shell tends to eat."""
    listed = {tag.strip().strip('"') for tag in header.split(",")}
    return etag is not None and not listed.isdisjoint({"*", etag.strip('"')})
