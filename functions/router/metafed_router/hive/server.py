"""The plain Thrift port: one session per client connection."""

from collections.abc import Callable

from metafed.directory import DEFAULT_FEDERATION, Directory
from metafed.identity.caller import Caller
from metafed_router.hive.call import Call
from metafed_router.hive.connection import ThriftConnection
from metafed_router.hive.dispatch import dispatch
from metafed_router.hive.exchange import Session
from metafed_router.hive.warm_reads import WarmReads

# The caller at a network address, or None if that address may not connect.
CallerAt = Callable[[str], Caller | None]


class ClientConnection(ThriftConnection):
    _session: Session

    def __init__(self, directory: Directory, caller_at: CallerAt, federation: str = DEFAULT_FEDERATION) -> None:
        super().__init__()
        self._directory = directory
        self._caller_at = caller_at
        self._federation = federation

    def admit(self, host: str) -> bool:
        caller = self._caller_at(host)
        if caller is not None:
            self._session = Session("thrift", self._federation, caller)
            self.answer_at_once = WarmReads(self._directory, self._session, self).send
        return caller is not None

    def answer(self, call: Call) -> None:
        dispatch(self._directory, self._session, call, self)
