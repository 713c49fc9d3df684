"""`nmst eval`."""

import json
from typing import Any

import click

from nmst.cli.options import encoding
from nmst.evaluation.choices import ANALYSES, FORMATS, PUNCTUATION_RULES


@click.command("eval")
@click.argument("gold")
@click.argument("system")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not tables.")
@click.option(
    "--punct",
    type=click.Choice(PUNCTUATION_RULES),
    default="all",
    show_default=True,
    help="Score all words, or leave punctuation out of UAS and LAS: by its characters (conllx) "
    "or by its Penn Treebank tag (ptb).",
)
@click.option(
    "--by",
    type=click.Choice(ANALYSES),
    multiple=True,
    metavar="WHAT",
    help=f"Add an analysis; may be repeated. One of: {', '.join(ANALYSES)}.",
)
@click.option(
    "--parts",
    type=click.IntRange(min=2),
    metavar="N",
    help="Add the mean and standard deviation of UAS and LAS over N parts of GOLD.",
)
@click.option(
    "--compare", metavar="SYSTEM2", help="Score this file too, and test the difference from it."
)
@click.option("-m", "--model", metavar="MODEL", help="The model for --by oov and --by ooe.")
@click.option(
    "--from",
    "format",
    type=click.Choice(FORMATS),
    help="The format of all files.  [default: conllu, or conll09 by that suffix]",
)
@encoding
def command(gold: str, system: str, as_json: bool, **options: Any) -> None:
    """Score a parser's output against gold trees.

    Prints the scores of the official Universal Dependencies scorer for SYSTEM, which must hold
    the same text as GOLD. Either file may be - for standard input.
    """
    from nmst.api.evaluation import evaluate
    from nmst.evaluation.report import render
    from nmst.machine.identity import protect_inputs

    protect_inputs("-", [gold, system, options["compare"], options["model"]])
    result = evaluate(gold, system, **options)
    # As bytes, so that labels come out in UTF-8 whatever the locale.
    click.echo((json.dumps(result, indent=2) if as_json else render(result)).encode())
