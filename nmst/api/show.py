"""Drawing trees."""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from conllu import TokenList

from nmst.api.documents import Document, Sentence
from nmst.api.in_memory import as_path
from nmst.core.sentences import Layout
from nmst.errors import InputError, UsageError
from nmst.formats.conll.reader import read_file, read_stream
from nmst.formats.pictures.gold import with_gold
from nmst.formats.pictures.page import page_pieces
from nmst.formats.pictures.svg import trees_svg
from nmst.formats.pictures.terminal import tree_text
from nmst.formats.pictures.trees import Tree, to_trees
from nmst.formats.token_lists import read_objects
from nmst.machine.files import PathName, open_output, plain_suffix, source_name
from nmst.machine.identity import protect_inputs

Source = PathName | TokenList | Document | Sentence | Iterable[TokenList | Document | Sentence]

_SUFFIXES = (".html", ".htm", ".svg")
_MOST_IN_A_PICTURE = 100


def show(
    sentences: Source,
    output: PathName | None = None,
    *,
    gold: Source | None = None,
    sent_id: str | None = None,
    encoding: str | None = None,
) -> None:
    """Print trees as text, or write them to `output` as an HTML page or an SVG picture.

    `sentences` and `gold` are each a file, `-` for standard input, or what a `Parser` gives.
    Raises InputError for bad input, or if `gold` has other words.
    """
    if sentences == gold == "-":
        raise UsageError("only one file can be standard input")
    if output is not None and output != "-" and plain_suffix(output) not in _SUFFIXES:
        raise UsageError(f"end {os.fspath(output)!r} in .html for a page, or .svg for a picture")
    files = [source for source in (sentences, gold) if isinstance(source, str | os.PathLike)]
    protect_inputs(output or "-", files)
    name, gold_name = _name(sentences, "<sentences>"), None
    trees = _read(sentences, name, encoding)
    if gold is not None:
        gold_name = _name(gold, "<gold>")
        trees = with_gold(trees, _read(gold, gold_name, encoding))
    if sent_id is not None:
        trees = _with_id(trees, str(sent_id), name)
    if output is None:
        _print(trees)
        return
    with open_output(output) as file:
        is_picture = plain_suffix(output) == ".svg"
        for piece in (
            [_picture(trees, name)] if is_picture else page_pieces(trees, [name], gold_name)
        ):
            file.write(piece.encode())


def _with_id(trees: Iterable[Tree], sent_id: str, name: str) -> Iterator[Tree]:
    """A sentence's k best trees come with its first."""
    number = None
    for tree in trees:
        if tree.sent_id == sent_id or tree.number == number:
            number = tree.number
            yield tree
    if number is None:
        raise InputError(f"no sentence has the sent_id {sent_id!r}", name)


def _picture(trees: Iterable[Tree], name: str) -> str:
    listed = list(islice(trees, _MOST_IN_A_PICTURE + 1))
    if len(listed) > _MOST_IN_A_PICTURE:
        cause = f"a picture holds {_MOST_IN_A_PICTURE} trees at most; choose one with --sent-id"
        raise InputError(cause, name)
    return trees_svg(listed)


def _print(trees: Iterable[Tree]) -> None:
    colour = sys.stdout.isatty() and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
    for tree in trees:
        print(tree_text(tree, colour), end="", flush=True)


def _name(source: Source, fallback: str) -> str:
    return source_name(source) if isinstance(source, str | os.PathLike) else fallback


def _read(source: Source, name: str, encoding: str | None) -> Iterator[Tree]:
    if isinstance(source, str | os.PathLike):
        chunks = read_file(source, encoding=encoding, choices=())
    else:
        one = isinstance(source, TokenList | Document | Sentence)
        listed: list[Any] = [source] if one else list(source)  # type: ignore[arg-type]
        if any(isinstance(item, Document | Sentence) for item in listed):
            chunks = read_file(as_path(listed, name))
        else:
            chunks = read_stream([read_objects(listed)[0]], name, Layout())
    is_empty = True
    for tree in to_trees(chunks):
        is_empty = False
        yield tree
    if is_empty:
        raise InputError("no sentences", name)
