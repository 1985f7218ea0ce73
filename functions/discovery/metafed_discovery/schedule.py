"""The schedule for a process that stays up. A deployed function is called by the platform's scheduler."""

import asyncio
import logging

from metafed.errors import presentable
from metafed.runtime import Runtime
from metafed_discovery.refresh import refresh_ownership

REFRESH_SECONDS = 300


async def refresh_forever(runtime: Runtime, every: float = REFRESH_SECONDS) -> None:
    """Waits before the first run, since a starting process lists its sources anyway."""
    while True:
        await asyncio.sleep(every)
        try:
            await refresh_ownership(runtime.directory)
        except Exception as error:
            logging.getLogger("metafed").warning("The ownership index was not refreshed: %s", presentable(error))
