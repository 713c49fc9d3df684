"""`nmst parse`."""

from typing import Any

import click

import nmst
from nmst.cli import options
from nmst.cli.head_start import head_start
from nmst.formats import INPUT_FORMATS, OUTPUTS


@click.command("parse")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option(
    "-m",
    "--model",
    "models",
    metavar="MODEL",
    multiple=True,
    help="A file, a language or a name from `nmst get`. Repeat it to choose among several."
    "  [default: by each document's language]",
)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    default="-",
    help="A file, or an existing folder for an output per input.  [default: standard output]",
)
@click.option(
    "--from",
    "format",
    type=click.Choice(INPUT_FORMATS),
    help="The input's format.  [default: conllu, or conll09 or jsonl by that suffix]",
)
@click.option(
    "--to",
    type=click.Choice(list(OUTPUTS)),
    help="The output's format.  [default: conllu, or by the suffix of OUT]",
)
@click.option(
    "--text-field", metavar="KEY", help="For JSON lines: the text's key.  [default: text]"
)
@click.option("--id-field", metavar="KEY", help="For JSON lines: the id's key.  [default: id]")
@click.option(
    "--lang-field", metavar="KEY", help="For JSON lines: the key that names the language."
)
@click.option("--ids", is_flag=True, help="For text: name documents and sentences by their file.")
@options.threads
@click.option("--retag", is_flag=True, help="Overwrite the tags and lemmas that the input has.")
@click.option("--trust-tags", is_flag=True, help="Let the input's tags steer the arcs.")
@click.option("--tag-only", is_flag=True, help="Leave HEAD and DEPREL alone.")
@click.option("--offsets", is_flag=True, help="For text: add each token's TokenRange to MISC.")
@click.option("--keep-arcs", is_flag=True, help="Keep the given heads and labels; find the rest.")
@click.option(
    "--confidence", is_flag=True, help="Add the probabilities of heads, labels and trees."
)
@click.option("--enhanced", is_flag=True, help="Add enhanced dependencies, in DEPS.")
@click.option("--kbest", type=int, metavar="K", help="Write the K best trees of each sentence.")
@click.option(
    "--on-error",
    type=click.Choice(["stop", "skip"]),
    default="stop",
    help="What to do at a bad sentence or document.  [default: stop]",
)
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run on, or `local`.")
@options.encoding
def command(files: tuple[str, ...], models: tuple[str, ...], **arguments: Any) -> None:
    """Parse files, folders or standard input."""
    with head_start(arguments["threads"]):
        nmst.load(models or None).parse_file(files or ["-"], **arguments)
