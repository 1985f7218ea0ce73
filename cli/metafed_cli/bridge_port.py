"""The bridge's local Thrift port, from start to stop."""

import asyncio
import functools
import logging
import signal

from metafed.wire.hive_api import method_names
from metafed_cli.bridge_connection import BridgeConnection, log
from metafed_cli.bridge_router import Router
from metafed_cli.listening import BACKLOG, LOOPBACK, address_of, listen

SHUTDOWN_SECONDS = 10


async def run(router: Router, port: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    await router.credentials({})  # a token that cannot be had stops the bridge now, and not an engine later
    method_names()

    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(signal_number, stop.set)
    calls: set[asyncio.Task[None]] = set()
    listener = listen(LOOPBACK, port, "--port")
    log.info("Hive Metastore: thrift://%s, carried to %s", address_of(listener), router.url)
    server = await loop.create_server(
        functools.partial(BridgeConnection, router, calls), sock=listener, backlog=BACKLOG
    )
    await stop.wait()

    server.close()
    if calls:
        await asyncio.wait(calls, timeout=SHUTDOWN_SECONDS)
    await router.close()
    if calls:  # a client whose connection just dropped would send its write again
        await asyncio.wait(calls, timeout=1)
