"""`metafed serve`."""

from pathlib import Path

import click

_PORT = click.IntRange(0, 65535)


@click.command()
@click.argument("config", type=click.Path(path_type=Path), default="metafed.yaml")
@click.option(
    "--state", type=click.Path(path_type=Path), default=".metafed", show_default=True, help="Folder for the store."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, auth must be configured.")
@click.option("--http-port", type=_PORT, default=8080, show_default=True)
@click.option("--thrift-port", type=_PORT, default=9083, show_default=True)
def serve(config: Path, state: Path, host: str, http_port: int, thrift_port: int) -> None:
    """Run everything in one process, for the federations in CONFIG."""
    import uvloop

    from metafed_cli.serving import Addresses, run

    uvloop.run(run(config, state, Addresses(host, http_port, thrift_port)))
