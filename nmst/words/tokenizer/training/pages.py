"""Plain text as atoms, some thousands of paragraphs at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.characters import code_points
from nmst.words.cleaning import clean
from nmst.words.tokenizer.atoms import Atoms, find_atoms
from nmst.words.tokenizer.characters import (
    APOSTROPHE,
    CLOSING_BRACKET,
    CLOSING_QUOTE,
    DASH,
    DIGIT,
    EXCLAMATION,
    HYPHEN,
    INVERTED,
    OPENING_BRACKET,
    OPENING_QUOTE,
    QUESTION,
    UPPER,
    describe,
)
from nmst.words.tokenizer.constraints import constrain
from nmst.words.tokenizer.links import merge_links
from nmst.words.tokenizer.training.conventions import Conventions
from nmst.words.tokenizer.word_classes import DOTTED, word_keys

_PAGE_CHARACTERS = 500_000
_OPENERS = [OPENING_BRACKET, OPENING_QUOTE, INVERTED, DASH, HYPHEN]


@dataclass(frozen=True, eq=False)
class Page:
    """Paragraphs end to end, with a value for each atom."""

    text: str
    atoms: Atoms
    keys: Array  # as a word
    is_spaced: Array  # in the standard spacing
    is_last: Array  # in its paragraph
    is_stop: Array
    is_final: Array  # a mark that often ends sentences
    unclosed: Array  # the atom itself or, for a closing mark, the last one before it that is none
    following: Array  # the next atom that is no opening mark

    @classmethod
    def of(cls, text: str, conventions: Conventions) -> "Page":
        characters = describe(text)
        merge_links(characters, frozenset())
        paragraph_ends = np.flatnonzero(characters.codes == ord("\n")) + 1
        atoms = find_atoms(characters, paragraph_ends, conventions.split_kinds)
        constraints = constrain(atoms, has_spaces=conventions.has_spaces, tokens_hold_spaces=False)
        is_spaced = ~constraints.touches_next
        marks, codes, rows = atoms.marks, characters.codes[atoms.starts], np.arange(len(is_spaced))

        is_closer = (marks == CLOSING_QUOTE) | (marks == CLOSING_BRACKET) | (marks == APOSTROPHE)
        is_closer &= ~np.roll(is_spaced, 1)
        is_opener = np.isin(marks, _OPENERS) | ((marks == APOSTROPHE) & ~is_spaced)
        next_others = np.minimum.accumulate(np.where(is_opener, rows[-1], rows)[::-1])[::-1]
        is_final = np.isin(codes, code_points(conventions.final_marks))
        return cls(
            text,
            atoms,
            keys=word_keys(atoms, rows)[:, DOTTED],
            is_spaced=is_spaced,
            is_last=characters.codes[atoms.ends] == ord("\n"),
            is_stop=codes == ord("."),
            is_final=is_final | (marks == QUESTION) | (marks == EXCLAMATION),
            unclosed=np.maximum.accumulate(rows * ~is_closer),
            following=np.append(next_others[1:], rows[-1]),
        )

    @property
    def lengths(self) -> Array:
        return np.asarray(self.atoms.ends - self.atoms.starts)

    def stopped_words(self) -> tuple[Array, Array]:
        """The words that have a full stop, and the last atom before the space after each."""
        lasts = np.flatnonzero(self.is_spaced & self.is_stop[self.unclosed])
        words = self.unclosed[lasts] - 1
        is_word = (self.atoms.kinds[words] >= UPPER) & ~self.is_spaced[words]
        return words[is_word], lasts[is_word]

    def ordinal_stops(self) -> Array:
        """The stops inside a paragraph that follow a short number, as they do an ordinal."""
        stops = np.flatnonzero(self.is_stop & self.is_spaced & ~self.is_last)
        is_number = (self.atoms.kinds[stops - 1] == DIGIT) & (self.lengths[stops - 1] <= 2)
        return stops[is_number & ~self.is_spaced[stops - 1] & self.is_spaced[stops - 2]]

    def lone_capitals(self) -> Array:
        """The single capitals between two words, as in `vitamin C is`."""
        kinds = self.atoms.kinds
        letters = np.flatnonzero((kinds == UPPER) & (self.lengths == 1) & ~self.is_last)
        follows_word = (kinds[letters - 1] >= UPPER) & self.is_spaced[letters - 1]
        follows_word &= ~self.is_last[letters - 1]
        return letters[follows_word & self.is_spaced[letters]]


def pages_of(paragraphs: Iterable[str], conventions: Conventions) -> Iterator[Page]:
    lines, size = [], 0
    for paragraph in paragraphs:
        if line := " ".join(clean(paragraph).replace("\ufeff", " ").split()):
            lines.append(line + "\n")
            size += len(line)
        if size > _PAGE_CHARACTERS:
            yield Page.of("".join(lines), conventions)
            lines, size = [], 0
    if lines:
        yield Page.of("".join(lines), conventions)
