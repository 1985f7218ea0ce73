"""What a federation's grants allow one caller. Pure."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from metafed.config.model import Grant
from metafed.errors import Forbidden
from metafed.identity.caller import Caller, Trust
from metafed.patterns import Matcher, glob_matcher


class Access(IntEnum):
    """Each level includes those before it."""

    READ = 1
    WRITE = 2
    ADMIN = 3


class _Scope(NamedTuple):
    access: Access
    database: Matcher | None  # None matches all
    table: Matcher | None


class Permissions:
    def __init__(self, caller: Caller, grants: Sequence[Grant]) -> None:
        self._caller = caller
        self._scopes = [_scope_of(grant) for grant in grants if _applies(grant, caller)]
        if caller.trust is Trust.FULL or (caller.trust is Trust.PLATFORM and not grants):
            self._scopes = [_Scope(Access.ADMIN, None, None)]

    def allows(self, access: Access, database: str | None = None, table: str | None = None) -> bool:
        """Without a table this asks about all of the database, and without a database about all of the federation."""
        for granted, matches_database, matches_table in self._scopes:
            if (
                granted >= access
                and (matches_database is None or (database is not None and matches_database(database)))
                and (matches_table is None or (table is not None and matches_table(table)))
            ):
                return True
        return False

    def sees(self, database: str) -> bool:
        """Whether the caller may read anything in the database."""
        return any(scope.database is None or scope.database(database) for scope in self._scopes)

    def require(self, access: Access, database: str | None = None, table: str | None = None) -> None:
        if not self.allows(access, database, table):
            what = (
                f"table '{database}.{table}'" if table else f"database '{database}'" if database else "the federation"
            )
            raise self._refusal(f"{access.name.lower()} access to {what}")

    def require_sight_of(self, database: str) -> None:
        if not self.sees(database):
            raise self._refusal(f"read access to database '{database}'")

    def require_any(self) -> None:
        if not self._scopes:
            raise self._refusal("grant in this federation")

    def _refusal(self, missing: str) -> Forbidden:
        return Forbidden(f"Permission denied: '{self._caller.name}' has no {missing}")


def _applies(grant: Grant, caller: Caller) -> bool:
    return caller.name in grant.users or "*" in grant.users or not set(grant.groups).isdisjoint(caller.groups)


def _scope_of(grant: Grant) -> _Scope:
    databases, tables = (
        None if "*" in patterns else glob_matcher(patterns) for patterns in (grant.databases, grant.tables)
    )
    return _Scope(Access[grant.access.upper()], databases, tables)
