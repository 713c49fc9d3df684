"""`nmst info`."""

import textwrap

import click

_HEADING_WIDTH = 15
_VALUE_WIDTH = 80


@click.command("info")
@click.argument("model", required=False)
def command(model: str | None) -> None:
    """Describe a model or a vector file, by default the English model."""
    from nmst.api.description import describe

    for heading, value in describe(model):
        lines = [
            line
            for paragraph in value.splitlines()
            for line in textwrap.wrap(
                paragraph, _VALUE_WIDTH, break_long_words=False, break_on_hyphens=False
            )
        ]
        text = heading.ljust(_HEADING_WIDTH) + ("\n" + " " * _HEADING_WIDTH).join(lines)
        # As bytes, so that names come out in UTF-8 whatever the locale.
        click.echo(text.encode())
