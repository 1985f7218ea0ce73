"""`python -m metafed_router.grpc_hive`: the gRPC endpoint as a Cloud Run service, which ends TLS itself."""

import asyncio
import gc
import os
import signal
import sys

import uvloop

from metafed.errors import InvalidConfig
from metafed.runtime import Runtime
from metafed.settings import read_settings
from metafed.store.opening import open_store
from metafed.telemetry.logs import log_as_json
from metafed.wire.protobuf.descriptors import pool
from metafed_router.grpc_hive.server import GrpcServer


async def serve() -> None:
    settings = read_settings()
    if not (settings.store and settings.auth):
        raise InvalidConfig("This service needs both METAFED_STORE and METAFED_AUTH, as a function does")
    runtime = Runtime(settings, open_store(settings.store))
    server = GrpcServer(runtime, f"{os.environ.get('METAFED_HOST', '0.0.0.0')}:{os.environ.get('PORT', '8080')}")
    pool()  # now, and not during the first call
    gc.freeze()
    stopping = asyncio.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, stopping.set)
    await server.start()
    await stopping.wait()
    await server.stop()
    await runtime.directory.close()


if __name__ == "__main__":
    log = log_as_json()
    try:
        uvloop.run(serve())
    except InvalidConfig as error:
        log.critical("%s", error)
        sys.exit(1)
