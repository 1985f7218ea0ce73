"""Where `serve` may listen, given how callers are identified."""

import os
import socket
from typing import NamedTuple

from metafed.errors import InvalidConfig
from metafed.settings import Settings, is_loopback

LOOPBACK = "127.0.0.1"
BACKLOG = 4096


class Hosts(NamedTuple):
    http: str
    thrift: str | None  # None: the port stays closed


def hosts_for(host: str, settings: Settings) -> Hosts:
    """No port ever admits a caller that it cannot identify, unless that caller is on this machine and auth is off."""
    if settings.auth == "platform":
        raise InvalidConfig("METAFED_AUTH=platform is for deployed functions: no platform stands in front of `serve`")
    if not (is_loopback(host) or settings.auth or settings.thrift_networks):
        raise InvalidConfig(
            f"Anyone who can reach {host} could change every table. To listen there, set METAFED_AUTH=oidc for HTTP, "
            "or METAFED_THRIFT_NETWORKS for plain Thrift"
        )
    return Hosts(
        http=host if settings.auth or is_loopback(host) else LOOPBACK,
        thrift=host if settings.thrift_networks or not settings.auth else None,
    )


def listen(host: str, port: int, option: str) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=BACKLOG
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InvalidConfig(f"Cannot listen on {host} port {port}: {cause}. See --host and {option}") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
