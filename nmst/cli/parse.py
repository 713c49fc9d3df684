"""`nmst parse`."""

from typing import Any

import click

import nmst
from nmst.cli import options
from nmst.formats import COLUMN_FORMATS


@click.command("parse")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("-m", "--model", metavar="MODEL", required=True, help="The model file.")
@click.option("-o", "--output", metavar="OUT", default="-", help="[default: standard output]")
@click.option(
    "--from", "format", type=click.Choice(COLUMN_FORMATS), help="[default: conllu, or by suffix]"
)
@options.threads
@click.option("--retag", is_flag=True, help="Overwrite tags and lemmas that the input has.")
@click.option("--tag-only", is_flag=True, help="Leave HEAD and DEPREL alone.")
def command(files: tuple[str, ...], model: str, **arguments: Any) -> None:
    """Parse files, or standard input."""
    nmst.load(model).parse_file(files or ["-"], **arguments)
