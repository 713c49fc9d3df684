"""`nmst get`."""

import sys
from typing import Any

import click

from nmst.bundles import names
from nmst.cli import train
from nmst.languages import catalogue

_SET_BY_GET = ("files", "output", "dev", "resume", "folds", "format", "encoding")


@click.command("get")
@click.argument("wanted", metavar="[LANGUAGE | TREEBANK | URL]", required=False)
@click.option("--name", metavar="NAME", help="What to call the model, for -m.")
@click.option("--accept-licence", is_flag=True, help="Agree to a non-commercial licence.")
def command(wanted: str | None, name: str | None, accept_licence: bool, **options: Any) -> None:
    """Install a model for a language, or improve a built-in one.

    `nmst get fr` downloads a Universal Dependencies treebank and trains on it, and `-m fr` then
    finds the model. With a URL, it installs a published model. Alone, it lists what there is.
    """
    shaping = [key for key, value in options.items() if value and key != "threads"]
    if wanted is None:
        if name or shaping:
            raise click.UsageError("name a language; `nmst get` alone lists them")
        _print(_listing())
        return
    from nmst.api.description import describe
    from nmst.api.get.published import get_published
    from nmst.api.get.trained import get_trained

    if "://" not in wanted:
        name = get_trained(wanted, name, options, lambda _: accept_licence or _agrees())
    elif shaping:
        raise click.UsageError("a published model is already trained: only --name applies")
    else:
        name = get_published(wanted, name)
    rows = dict(describe(names.install_path(name)))
    if "Test scores" in rows:
        _print([f"Test scores: {rows['Test scores']}"])
    _print([f"Installed as {rows['File']}; use it with `nmst parse -m {name}`"])


command.params += [option for option in train.command.params if option.name not in _SET_BY_GET]


def _agrees() -> bool:
    click.echo("Do you accept this licence? [y/N] ", nl=False, err=True)
    answer = sys.stdin.buffer.readline(100)
    if not (answer and sys.stdin.isatty()):
        click.echo(err=True)
    return answer.strip().lower() in (b"y", b"yes")


def _listing() -> list[str]:
    from nmst.bundles.record import treebank_of

    models = {name: str(treebank_of(path)) for name, path in names.installed().items()}
    built_in = names.built_in()
    rows = [("Code", "Language", "Treebank", "Words", "Licence", "Installed as")]
    for entry in catalogue.entries():
        here = [name for name, treebank in models.items() if treebank == entry.name]
        if entry.is_default and entry.code in built_in:
            here.append("(built in)")
        language = (entry.code, entry.language) if entry.is_default else ("", "")
        rows.append((*language, entry.name, f"{entry.words:9,}", entry.licence, ", ".join(here)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    known = {entry.name for entry in catalogue.entries()}
    if others := [name for name, treebank in models.items() if treebank not in known]:
        lines += ["", f"Also installed: {', '.join(others)}"]
    return [
        *lines,
        "",
        "A built-in language works at once; `get` trains its model further, on a whole treebank.",
        f"A code gets the treebank beside it. Models are kept in {names.home()}",
    ]


def _print(lines: list[str]) -> None:
    # As bytes, so that names come out in UTF-8 whatever the locale.
    click.echo("\n".join(lines).encode(errors="replace"))
