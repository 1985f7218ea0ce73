"""Tasks that may outlive the request that started them."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from metafed.errors import presentable

T = TypeVar("T")

_running: set[asyncio.Task[Any]] = set()  # the event loop holds tasks only weakly


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.get_running_loop().create_task(work)
    _running.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        presentable(error)
