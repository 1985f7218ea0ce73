"""The three functions and the Thrift and gRPC ports in one process."""

import asyncio
import contextlib
import functools
import gc
import logging
import resource
import signal
from pathlib import Path
from typing import NamedTuple

import uvicorn

from metafed.background import spawn
from metafed.config.merge import Side
from metafed.config.reader import read_config
from metafed.errors import MetafedError
from metafed.lakes.roots import naming
from metafed.runtime import Runtime
from metafed.settings import read_settings
from metafed.store.sqlite import SqliteStore
from metafed.web.app import WebApp
from metafed.wire.hive_api import method_names
from metafed_cli import folders
from metafed_cli.listening import BACKLOG, address_of, free_address, hosts_for, listen
from metafed_cli.starting import adopt_config
from metafed_cli.tls import Tls
from metafed_discovery.lakes.scanner import scanner_of
from metafed_discovery.routes import ROUTES as DISCOVERY_ROUTES
from metafed_discovery.schedule import refresh_forever, scan_forever
from metafed_registry.routes import ROUTES as REGISTRY_ROUTES
from metafed_router.grpc_hive.server import GrpcServer
from metafed_router.hive.server import ClientConnection
from metafed_router.routes import ROUTES as ROUTER_ROUTES

SHUTDOWN_SECONDS = 10
USUAL_STATE = Path(".metafed")

log = logging.getLogger("metafed")


class Addresses(NamedTuple):
    host: str
    http_port: int
    thrift_port: int
    grpc_port: int
    tls: Tls


async def run(config_path: Path, state: Path | None, addresses: Addresses, prefer: Side | None = None) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    if is_folder := config_path.is_dir():
        config, state = folders.config_of(config_path), folders.state_of(config_path, state, USUAL_STATE)
    else:
        config, state = read_config(config_path), state or USUAL_STATE
    store = state.absolute() / "metafed.db"
    # Scans run in child processes, which open the same store.
    settings = naming(config.lakes, read_settings()).model_copy(
        update={"store": f"sqlite://{store}", "tasks_queue": None}
    )
    hosts = hosts_for(addresses.host, settings)
    http_listener = listen(hosts.http, addresses.http_port, "--http-port")
    thrift_listener = listen(hosts.thrift, addresses.thrift_port, "--thrift-port") if hosts.thrift else None
    grpc_address, grpc_socket_name = free_address(hosts.http, addresses.grpc_port, "--grpc-port")

    runtime = Runtime(settings, SqliteStore(store))
    own_addresses = [listener.getsockname()[:2] for listener in (http_listener, thrift_listener) if listener]
    own_addresses.append(grpc_socket_name)
    try:
        grpc_server = GrpcServer(runtime, grpc_address, addresses.tls.grpc)
        federations = await adopt_config(runtime.directory, config, prefer, own_addresses)
        if is_folder:
            await folders.scan_first(runtime, config_path)
    except MetafedError:
        await runtime.directory.close()
        raise
    for name in federations:
        spawn((await runtime.directory.federation(name)).ownership.relist(without_unseen=True))
    schedules = [spawn(refresh_forever(runtime)), spawn(scan_forever(runtime))]
    _prepare_process()

    if thrift_listener:
        new_connection = functools.partial(ClientConnection, runtime.directory, runtime.authenticator.caller_at)
        await asyncio.get_running_loop().create_server(
            new_connection, sock=thrift_listener, backlog=BACKLOG, ssl=addresses.tls.thrift
        )
        log.info("Hive Metastore: thrift://%s%s", address_of(thrift_listener), addresses.tls.note)
    else:
        log.info("Plain Thrift is off: with auth on, it needs METAFED_THRIFT_NETWORKS")
    await grpc_server.start()
    log.info("gRPC: %s%s", grpc_address, addresses.tls.note)
    log.info("HTTP: http://%s", address_of(http_listener))

    options = uvicorn.Config(
        WebApp(runtime, [*ROUTER_ROUTES, *REGISTRY_ROUTES, *DISCOVERY_ROUTES]),
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=BACKLOG,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises these again once it has stopped
        signal.signal(stop, lambda *_: None)
    try:
        await uvicorn.Server(options).serve([http_listener])
    finally:
        await grpc_server.stop()
        for schedule in schedules:
            schedule.cancel()
        await scanner_of(runtime).close()
        await runtime.directory.close()


def _prepare_process() -> None:
    method_names()  # loads Hive's specs now, and not during the first call
    gc.freeze()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):  # the usual default of 1,024 is a small cluster's worth of connections
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
