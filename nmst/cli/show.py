"""`nmst show`."""

import io
import sys
from typing import Any

import click

import nmst
from nmst.cli import options


@click.command("show")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option(
    "-o", "--output", metavar="OUT", help="Write a page (.html), a picture (.svg) or LaTeX (.tex)."
)
@click.option("--gold", metavar="FILE", help="Mark the heads and labels that differ from these.")
@click.option("--sent-id", metavar="ID", help="Draw only the sentence with this sent_id.")
@options.encoding
def command(files: tuple[str, ...], output: str | None, **arguments: Any) -> None:
    """Draw the trees of files, folders or standard input.

    In text, ? marks a word that `parse --confidence` is unsure of, ! one that differs from
    --gold, and * one that differs from the first of the `parse --kbest` trees. The page can be
    searched, and sorted by doubt or by errors.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, like all our output
    nmst.show(files or ["-"], output, **arguments)
