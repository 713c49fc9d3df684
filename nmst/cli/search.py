"""`nmst search`."""

from typing import Any

import click

from nmst.cli import options


@click.command("search")
@click.argument("request")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option(
    "--count",
    multiple=True,
    metavar="KEY",
    help="Write a frequency list of NAME.FEATURE, NAME.phrase or meta.KEY; may be repeated.",
)
@click.option(
    "--to",
    type=click.Choice(["csv", "conllu"]),
    help="A table of the matches, or their sentences.  [default: by OUT's suffix, or lines]",
)
@click.option("--enhanced", is_flag=True, help="Match edges against DEPS.")
@click.option("-o", "--output", metavar="OUT", default="-", help="[default: standard output]")
@options.threads
@options.encoding
def command(request: str, files: tuple[str, ...], **arguments: Any) -> None:
    """Search the trees of CoNLL-U files, folders or standard input.

    REQUEST is in the language of Grew-match. The commonest objects of "write":

    \b
      nmst search 'V [lemma=write]; V -[obj]-> O' trees.conllu --count O.lemma

    \b
      X [upos=VERB, Mood=Ind|Imp]    has these features; also <>, !Person, re"..."
      X -[nsubj|obj]-> Y             X heads Y; also ->, -[^punct]->, -[1=obl]->
      X ->> Y    X < Y    X << Y     X is above Y, just before it, anywhere before it
      X.lemma = Y.lemma              two words' values compared; also <>
      meta.sent_id = re"news.*"      a comment of the sentence
      without { ... }  with { ... }  what a match must lack, or have
    """
    from nmst.api.search_files import search_files

    search_files(request, files or ["-"], **arguments)
