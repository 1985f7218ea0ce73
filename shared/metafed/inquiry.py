"""Asking something that may have gone silent, without every caller paying for the silence."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from metafed.background import spawn
from metafed.errors import MetafedError, presentable

PROMPT_SECONDS = 0.25
IDLE_SECONDS = 15

Attempt = asyncio.Task[bool]  # true if it got its answer


class Inquiry:
    """Attempts at one kind of question. Patience counts from the first unanswered one, not from each caller."""

    def __init__(self) -> None:
        self.failure: MetafedError | None = None
        self._unanswered_since: float | None = None
        self._latest: Attempt | None = None
        self._wanted_at = 0.0

    def overdue(self, patience: float) -> bool:
        self._forget_if_idle()
        return self._unanswered_since is not None and time.monotonic() >= self._unanswered_since + patience

    @property
    def running(self) -> Attempt | None:
        self._forget_if_idle()
        return self._latest if self._latest and not self._latest.done() else None

    def start(self, question: Callable[[], Awaitable[None]]) -> Attempt:
        self._forget_if_idle()
        if self._unanswered_since is None:
            self._unanswered_since = time.monotonic()
        self._latest = spawn(self._attempt(question))
        return self._latest

    def join(self, question: Callable[[], Awaitable[None]]) -> Attempt:
        return self.running or self.start(question)

    async def wait(self, attempt: Attempt, patience: float) -> bool:
        """Whether the attempt was answered in time. It goes on either way."""
        remaining = patience - (time.monotonic() - self._unanswered_since if self._unanswered_since else 0)
        if remaining > 0 and not attempt.done():
            await asyncio.wait([attempt], timeout=remaining)
        return attempt.done() and attempt.result()

    def _forget_if_idle(self) -> None:
        """A function gets no CPU between requests, so an attempt left over from the last one shows no silence."""
        now = time.monotonic()
        if now > self._wanted_at + IDLE_SECONDS:
            self._unanswered_since = self._latest = None
        self._wanted_at = now

    async def _attempt(self, question: Callable[[], Awaitable[None]]) -> bool:
        started = time.monotonic()
        try:
            await question()
        except Exception as error:
            self.failure = presentable(error)
            if time.monotonic() - started < PROMPT_SECONDS:  # a prompt refusal is cheap to wait for again
                self._unanswered_since = None
            return False
        self.failure = self._unanswered_since = None
        return True
