"""`nmst train`."""

from typing import Any

import click

import nmst
from nmst.cli import options
from nmst.formats import COLUMN_FORMATS
from nmst.models import ARCHITECTURES, DEFAULT_ARCHITECTURE


def _settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command("train")
@click.argument("files", metavar="TRAIN...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@click.option("--dev", metavar="FILE", help="Picks the best epoch.  [default: a share of TRAIN]")
@click.option(
    "--arch",
    type=click.Choice(list(ARCHITECTURES)),
    help=f"The architecture.  [default: {DEFAULT_ARCHITECTURE}]",
)
@click.option(
    "--size", type=click.Choice(["small", "base", "large"]), help="For joint.  [default: base]"
)
@click.option("--use-tags", is_flag=True, help="For joint: read UPOS and FEATS too.")
@click.option("--vectors", metavar="FILE", help="Word vectors, from embed-prep or another tool.")
@click.option(
    "--encoder", metavar="NAME", help="For joint: a pretrained transformer, on the hub or a folder."
)
@click.option(
    "--silver", metavar="FILE", multiple=True, help="Trees that a parser made: a file or a folder."
)
@click.option(
    "--teach",
    metavar="TEXT",
    multiple=True,
    help="Plain text, a file or a folder, that a teacher parses for the model to learn from.",
)
@click.option(
    "--folds", type=click.IntRange(2), metavar="K", help="First print cross-validated scores."
)
@click.option("--lexicon", metavar="FILE", help="For joint: lines of FORM, LEMMA and UPOS.")
@click.option(
    "--loss", type=click.Choice(["tree", "hinge"]), help="For MST models.  [default: tree]"
)
@click.option("--epochs", type=click.IntRange(1), metavar="N", help="[default: by amount of data]")
@click.option("--seed", type=click.IntRange(0), metavar="N", default=0, help="[default: 0]")
@options.threads
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_settings,
    help="Set a hyperparameter; an unknown key lists the known ones.",
)
@click.option(
    "--init", metavar="MODEL", help="Fine-tune this model: a file, or a language such as `en`."
)
@click.option("--resume", is_flag=True, help="Go on from where a broken run stopped.")
@click.option(
    "--from", "format", type=click.Choice(COLUMN_FORMATS), help="[default: conllu, or by suffix]"
)
@options.encoding
def command(**arguments: Any) -> None:
    """Train a parser on treebank files."""
    nmst.train(**arguments)
