from fnmatch import fnmatch

from hypothesis import given
from hypothesis import strategies as st

from metafed.config.model import Grant
from metafed.identity.caller import Caller, Trust
from metafed.identity.permissions import Access, Permissions

NAMES = ["a", "ab", "b", "other"]
patterns = st.lists(st.sampled_from(["*", "a*", "?b", "b"]), min_size=1, max_size=2)
grants = st.lists(
    st.builds(
        Grant,
        access=st.sampled_from(["read", "write", "admin"]),
        users=st.sampled_from([["me"], ["you"], ["ours"], ["*"]]),
        groups=st.sampled_from([[], ["ours"], ["me"]]),
        databases=patterns,
        tables=patterns,
    ),
    max_size=3,
)
ME = Caller("me", ("ours",))


@given(grants, st.sampled_from(Access), st.sampled_from(NAMES), st.sampled_from(NAMES))
def test_access_is_allowed_exactly_when_one_grant_covers_it(granted, access, database, table):
    covered = any(
        ({"me", "*"} & {*grant.users} or "ours" in grant.groups)
        and Access[grant.access.upper()] >= access
        and any(fnmatch(database, pattern) for pattern in grant.databases)
        and any(fnmatch(table, pattern) for pattern in grant.tables)
        for grant in granted
    )
    permissions = Permissions(ME, granted)
    assert permissions.allows(access, database.upper(), table) == covered
    assert covered or not (permissions.allows(access, database) or permissions.allows(access))
    assert permissions.sees(database) or not covered


def test_the_platforms_callers_are_held_to_grants_once_there_are_any():
    caller = Caller("job", trust=Trust.PLATFORM)
    assert Permissions(caller, []).allows(Access.ADMIN)
    assert not Permissions(caller, [Grant(access="read", users=["you"], databases=["*"])]).sees("a")
    assert not Permissions(ME, []).sees("a")
