"""Drawing trees."""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice

from nmst.api.in_memory import Data, as_paths
from nmst.errors import InputError, UsageError
from nmst.formats.conll.reader import read_file
from nmst.formats.pictures.gold import with_gold
from nmst.formats.pictures.page import page_pieces
from nmst.formats.pictures.svg import trees_svg
from nmst.formats.pictures.terminal import tree_text
from nmst.formats.pictures.tikz import trees_tikz
from nmst.formats.pictures.trees import Tree, to_trees
from nmst.machine.files import PathName, open_output, plain_suffix, source_name
from nmst.machine.identity import protect_inputs
from nmst.pipeline.paths import find_inputs

_PICTURE_WRITERS = {".svg": trees_svg, ".tex": trees_tikz}
_SUFFIXES = (".html", ".htm", *_PICTURE_WRITERS)
_MAX_TREES_IN_PICTURE = 100


def show(
    sentences: "Data | Iterable[Data]",
    output: PathName | None = None,
    *,
    gold: "Data | Iterable[Data] | None" = None,
    sent_id: str | None = None,
    encoding: str | None = None,
) -> None:
    """Print trees as text, or write them to `output` as an HTML page, SVG or LaTeX.

    `sentences` and `gold` are each a file, a folder, `-` for standard input, what a `Parser`
    gives, or a list of these. Raises InputError for bad input, or if `gold` has other words.
    """
    if output is not None and output != "-" and plain_suffix(output) not in _SUFFIXES:
        kinds = ".html for a page, .svg for a picture, or .tex for LaTeX"
        raise UsageError(f"end {os.fspath(output)!r} in {kinds}")
    files = _files(sentences, "<sentences>", output)
    gold_files = [] if gold is None else _files(gold, "<gold>", output)
    if (files + gold_files).count("-") > 1:
        raise UsageError("only one file can be standard input")
    protect_inputs(output or "-", files + gold_files)

    names = [source_name(file) for file in files]
    only_name = names[0] if len(names) == 1 else None  # for errors that are of no one file
    trees = _read(files, encoding)
    if gold is not None:
        trees = with_gold(trees, _read(gold_files, encoding))
    if sent_id is not None:
        trees = _with_id(trees, str(sent_id), only_name)
    if output is None:
        _print(trees, names_files=len(files) > 1)
        return
    with open_output(output) as file:
        if write_picture := _PICTURE_WRITERS.get(plain_suffix(output)):
            file.write(write_picture(_few_enough(trees, only_name)).encode())
        else:
            for piece in page_pieces(trees, names, [source_name(each) for each in gold_files]):
                file.write(piece.encode())


def _files(data: "Data | Iterable[Data]", name: str, output: PathName | None) -> list[PathName]:
    paths = as_paths(data, name)
    if not paths:
        raise InputError("no sentences", name)
    return [entry.path for entry in find_inputs(paths, output or "-", None)]


def _read(files: list[PathName], encoding: str | None) -> Iterator[Tree]:
    is_empty = True
    for file in files:
        for tree in to_trees(read_file(file, encoding=encoding, choices=())):
            is_empty = False
            yield tree
    if is_empty:
        raise InputError("no sentences", source_name(files[0]))


def _with_id(trees: Iterable[Tree], sent_id: str, name: str | None) -> Iterator[Tree]:
    """A sentence's k best trees come with its first."""
    is_wanted = has_found = False
    for tree in trees:
        is_wanted = tree.sent_id == sent_id or (is_wanted and tree.is_alternative)
        if is_wanted:
            has_found = True
            yield tree
    if not has_found:
        raise InputError(f"no sentence has the sent_id {sent_id!r}", name)


def _few_enough(trees: Iterable[Tree], name: str | None) -> list[Tree]:
    listed = list(islice(trees, _MAX_TREES_IN_PICTURE + 1))
    if len(listed) > _MAX_TREES_IN_PICTURE:
        cause = f"a picture holds {_MAX_TREES_IN_PICTURE} trees at most; choose one with --sent-id"
        raise InputError(cause, name)
    return listed


def _print(trees: Iterable[Tree], names_files: bool) -> None:
    colour = sys.stdout.isatty() and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
    for tree in trees:
        print(tree_text(tree, colour, names_files), end="", flush=True)
