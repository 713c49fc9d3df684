"""`nmst serve`."""

import click

from nmst.cli import options
from nmst.errors import missing_extra


@click.command("serve")
@click.option(
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="May be repeated; the first is the default.  [default: one for each language]",
)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="HOST",
    show_default=True,
    help="The address to listen on.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8001,
    metavar="N",
    help="0 takes a free one.  [default: 8001]",
)
@options.threads
def command(models: tuple[str, ...], host: str, port: int, threads: int | None) -> None:
    """Parse over HTTP, by UDPipe's REST API, with a page for trying it.

    A request that names no model gets that of its language, or else the first.

    There is no login: whoever can reach the address can use the models.
    """
    try:
        from nmst.web.server.app import serve
    except ModuleNotFoundError:
        raise missing_extra("nmst serve", "serve") from None
    serve(models, host, port, threads)
