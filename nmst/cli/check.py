"""`nmst check`."""

from typing import Any

import click

from nmst.cli import options


@click.command("check")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option(
    "-m",
    "--model",
    metavar="MODEL",
    help="A model that has not learned from these files.  [default: train some, by folds]",
)
@click.option("-o", "--output", metavar="OUT.html", help="Show the errors as trees, in a page.")
@options.threads
@options.encoding
def command(files: tuple[str, ...], **arguments: Any) -> None:
    """List a treebank's likely errors, likeliest first.

    They are mistyped labels and tags, words that are annotated in two ways, trees that break the
    treebank's own rules, and annotations that a model is sure are wrong. The exit status is 1 only
    if `train` would refuse the files.
    """
    from nmst.api.check import check_files

    check_files(files or ["-"], **arguments)
