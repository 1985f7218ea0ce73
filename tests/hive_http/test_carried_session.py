"""The cookie that holds a session."""

import contextlib

from hypothesis import given
from hypothesis import strategies as st

from metafed.errors import InvalidRequest, OutcomeUnknown
from metafed.identity.caller import ANYONE, Caller
from metafed.sources.hive_relay import SessionSettings
from metafed.wire.hive_messages import encode_call
from metafed_router.hive.call import Call
from metafed_router.hive.carried_session import COOKIE, cookie_in, cookie_of, lack_of_room, restore
from metafed_router.hive.exchange import Session

texts = st.text(max_size=20)
confs = st.dictionaries(texts, texts, max_size=4).map(lambda conf: tuple(sorted(conf.items())))
all_settings = st.builds(SessionSettings, st.none() | texts, st.lists(texts, max_size=4).map(tuple), confs)


def session_of(caller=ANYONE, **state):
    session = Session("thrift-http", "main", caller)
    for name, value in state.items():
        setattr(session, name, value)
    return session


@given(all_settings, st.lists(texts, max_size=3).map(tuple))
def test_another_instance_gets_the_same_session(settings, dropped):
    error = OutcomeUnknown("first", "it hung up")
    cookie = cookie_of(session_of(settings=settings, dropped=dropped, in_doubt=error))
    restored = session_of()
    restore(restored, cookie_in(f"other=1; {COOKIE}={cookie}; more=2"))
    assert (restored.settings, restored.dropped) == (settings, dropped)
    assert (str(restored.in_doubt), restored.in_doubt.code) == (str(error), error.code)


def test_a_cookie_cannot_change_who_a_verified_caller_is():
    caller = Caller("ann", ("analysts",), verified=True)
    session = session_of(caller)
    restore(session, cookie_of(session_of(settings=SessionSettings("root", ("wheel",)))))
    assert (session.caller, session.settings) == (caller, SessionSettings("ann", ("analysts",)))
    assert cookie_of(session) == ""


@given(st.text("ABCDEFGLPQgw-_=é", max_size=40))
def test_any_other_text_is_refused_or_gives_a_usable_session(cookie):
    session = session_of()
    with contextlib.suppress(InvalidRequest):
        restore(session, cookie)
    assert session.settings in {session.settings}  # pools are keyed by it


def test_the_largest_session_that_is_allowed_fits_a_header():
    def setting(size):
        return Call(encode_call("setMetaConf", key="k", value="v" * size))

    assert lack_of_room(session_of(), setting(4000)) is None
    assert "at most 4096 bytes" in str(lack_of_room(session_of(), setting(4100)))
    settings = SessionSettings("u" * 1024, conf=(("k", "v" * 3000),))
    cookie = cookie_of(
        session_of(
            settings=settings,
            dropped=("d" * 767,) * 9,
            doubted_table="t" * 400,
            in_doubt=OutcomeUnknown("s", "é" * 5000),
        )
    )
    assert len(cookie) < 8000
