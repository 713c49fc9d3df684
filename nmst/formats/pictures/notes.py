"""A page of the sentences that have notes on their words, such as a treebank's likely errors."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nmst.core.sentences import Sentences
from nmst.formats.pictures.page import page_pieces
from nmst.formats.pictures.text import visible
from nmst.formats.pictures.trees import Tree, to_trees
from nmst.machine.files import PathName, open_output


class Note(NamedTuple):
    source: str
    line: int  # of a word. A note on any other line goes to the next word
    text: str


def write_notes_page(
    files: Iterable[Iterable[Sentences]], notes: Sequence[Note], output: PathName
) -> None:
    """Notes are numbered in the order given, and the page lists their sentences in that order."""
    with open_output(output) as stream:
        sources: dict[str, None] = {}  # an ordered set
        noted = []
        for tree in _with_notes((tree for file in files for tree in to_trees(file)), notes):
            sources[tree.source] = None
            if tree.notes:
                noted.append(tree)
        for piece in page_pieces(noted, list(sources)):
            stream.write(piece.encode())


def _with_notes(trees: Iterable[Tree], notes: Sequence[Note]) -> Iterator[Tree]:
    waiting: dict[str, deque[tuple[int, Note]]] = defaultdict(deque)
    for number, note in sorted(enumerate(notes, 1), key=lambda numbered: numbered[1].line):
        waiting[note.source].append((number, note))
    for tree in trees:
        queue = waiting[tree.source]
        for word_id, word in enumerate(tree.words, 1):
            while queue and queue[0][1].line <= word.line:
                number, note = queue.popleft()
                tree.notes.append((number, word_id, visible(note.text)))
        tree.notes.sort()
        tree.is_alternative = False  # the sentence's best tree may be left out
        yield tree
