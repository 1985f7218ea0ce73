"""On whose behalf a request asks its sources."""

from contextvars import ContextVar

from metafed.sources.catalog import Asker
from metafed.web.request import Request

# The header of the HTTP request that carries a Hive call. Plain Thrift has none.
carried_authorization: ContextVar[str | None] = ContextVar("carried_authorization", default=None)


def authorization_of(request: Request) -> str | None:
    return request.headers.get(b"authorization", b"").decode("latin-1") or None


def asker_of(request: Request) -> Asker:
    assert request.caller, "the caller is identified first"
    return Asker(request.caller, authorization_of(request))
