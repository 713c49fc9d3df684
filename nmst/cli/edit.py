"""`nmst edit`."""

import click

from nmst.cli import options
from nmst.errors import missing_extra


@click.command("edit")
@click.argument("file")
@click.option(
    "-m",
    "--model",
    "models",
    metavar="MODEL",
    multiple=True,
    help="A file or a name; give several to choose among.  [default: by the document's language]",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: a free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@options.encoding
def command(
    file: str, models: tuple[str, ...], port: int, no_browser: bool, encoding: str | None
) -> None:
    """Correct the trees, tags and tokens of a CoNLL-U FILE in the browser.

    The parser suggests heads and labels, but changes an arc of the file only if you ask it to.
    FILE changes only when you save, and unsaved edits come back the next time.
    """
    try:
        from nmst.web.editor.app import edit
    except ModuleNotFoundError:
        raise missing_extra("nmst edit", "serve") from None
    edit(file, models, port, not no_browser, encoding)
