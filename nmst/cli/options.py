"""Options that several commands share."""

import click

threads = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Threads to use.  [default: the cores this process may use]",
)
