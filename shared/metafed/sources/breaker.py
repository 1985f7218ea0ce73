"""The circuit breaker: stops sending calls to a source that has been silent for a whole deadline."""

import asyncio
from collections.abc import Awaitable, Callable

from metafed.errors import SourceUnavailable
from metafed.inquiry import PROMPT_SECONDS, Inquiry


class Breaker:
    """Only silence opens it. A refused connection fails fast by itself, and must not delay a restarted source."""

    def __init__(self, source: str, trial: Callable[[], Awaitable[None]]) -> None:
        self.open = False
        self._source = source
        self._trial = trial
        self._trials = Inquiry()
        self._answered_at = 0.0

    def answered(self, now: float) -> None:
        self._answered_at = now
        self.open = False

    def timed_out(self, started: float) -> None:
        if self._answered_at < started:  # one slow call among answered ones says nothing about the source
            self.open = True

    async def admit(self) -> None:
        """While open, callers share one cheap trial call, and go ahead only if it is answered promptly."""
        if self.open:
            await asyncio.wait([self._trials.join(self._trial)], timeout=PROMPT_SECONDS)
        if self.open:
            raise SourceUnavailable(self._source, "it has stopped answering")
