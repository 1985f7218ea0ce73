"""`metafed serve`."""

from pathlib import Path
from typing import Literal

import click

_PORT = click.IntRange(0, 65535)


@click.command()
@click.argument("config", metavar="[CONFIG|FOLDER]", type=click.Path(path_type=Path), default="metafed.yaml")
@click.option("--state", type=click.Path(path_type=Path), help="Folder for the store.  [default: .metafed]")
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, auth must be configured.")
@click.option("--http-port", type=_PORT, default=8080, show_default=True)
@click.option("--thrift-port", type=_PORT, default=9083, show_default=True)
@click.option("--grpc-port", type=_PORT, default=9084, show_default=True, envvar="METAFED_GRPC_PORT")
@click.option("--tls-cert", type=click.Path(path_type=Path), help="A PEM chain: Thrift and gRPC then take only TLS.")
@click.option("--tls-key", type=click.Path(path_type=Path), help="Its private key, not encrypted.")
@click.option(
    "--prefer",
    type=click.Choice(["file", "api"]),
    help="Which side wins where CONFIG and the API have both changed a setting. Without it, that stops the start.",
)
def serve(
    config: Path,
    state: Path | None,
    host: str,
    http_port: int,
    thrift_port: int,
    grpc_port: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    prefer: Literal["file", "api"] | None,
) -> None:
    """Run everything in one process, for the federations in CONFIG.

    A FOLDER is scanned, served as a database of that name, and scanned again every minute.

    Changes made through the API since the last start are kept, and merged with the changes to CONFIG.
    """
    import uvloop

    from metafed_cli.serving import Addresses, run
    from metafed_cli.tls import read_tls

    addresses = Addresses(host, http_port, thrift_port, grpc_port, read_tls(tls_cert, tls_key))
    uvloop.run(run(config, state, addresses, prefer))
