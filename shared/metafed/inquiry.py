"""Asking something that may have gone silent, without every caller paying for the silence."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from metafed.background import spawn
from metafed.errors import MetafedError, presentable

PROMPT_SECONDS = 0.25

Attempt = asyncio.Task[bool]  # true if it got its answer


class Inquiry:
    """Attempts at one kind of question. Patience counts from the first unanswered one, not from each caller."""

    def __init__(self) -> None:
        self.failure: MetafedError | None = None
        self._unanswered_since: float | None = None
        self._latest: Attempt | None = None

    def overdue(self, patience: float) -> bool:
        return self._unanswered_since is not None and time.monotonic() >= self._unanswered_since + patience

    @property
    def running(self) -> Attempt | None:
        return self._latest if self._latest and not self._latest.done() else None

    def start(self, question: Callable[[], Awaitable[None]]) -> Attempt:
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
