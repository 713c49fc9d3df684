"""How words behave round full stops in plain text, which needs no annotation to tell.

An abbreviation nearly always has a stop, and seldom a new sentence after that. A name has a
capital inside sentences, and other words only at their start. After Kiss and Strunk (2006).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.characters import code_points
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex, distinct
from nmst.core.state import State
from nmst.words.cleaning import clean
from nmst.words.tokenizer.atoms import WORD, Atoms, find_atoms
from nmst.words.tokenizer.characters import CLOSING, DIGIT, OPENING, UPPER

COLUMNS = 3  # the classes of a word: by its stops, by its capitals, and by where it stands
_MAX_WORDS = 80_000
_MIN_USES, _MIN_STOPS = 4, 3
_STARTER_SHARE = 0.55
_PAGE_CHARACTERS = 500_000
_QUOTES = code_points("\"'“”‘’„«»‹›")


def word_keys(text: str, atoms: Atoms) -> Array:
    """Odd for a word with a capital. The `g` of `e.g` has a key of its own."""
    keys = atoms.features[:, WORD].copy()
    stops = (code_points(text)[atoms.starts[1:-1]] == ord(".")).nonzero()[0] + 1
    stops = stops[
        (atoms.ends[stops - 1] == atoms.starts[stops])
        & (atoms.ends[stops] == atoms.starts[stops + 1])
    ]
    stops = stops[atoms.kinds[stops - 1] >= UPPER]
    keys[stops + 1] += keys[stops - 1] * HASH_MULTIPLIER
    return (keys << np.uint64(1)) + (atoms.kinds == UPPER)


@dataclass(frozen=True, eq=False)
class Page:
    """Paragraphs end to end, with a value for each atom."""

    text: str
    atoms: Atoms
    keys: Array
    codes: Array  # of its first character
    is_spaced: Array
    is_last: Array  # in its paragraph
    core: Array  # itself, or the atom that it closes a quotation or a bracket after
    following: Array  # the next atom that opens no quotation or bracket
    is_terminal: Array  # a sign that often ends sentences

    @classmethod
    def all(cls, paragraphs: Iterable[str], loose_kinds: Array, terminals: str) -> Iterator["Page"]:
        lines, size = [], 0
        for paragraph in paragraphs:
            if line := " ".join(clean(paragraph).replace("\ufeff", " ").split()):
                lines.append(line + "\n")
                size += len(line)
            if size > _PAGE_CHARACTERS:
                yield cls._of("".join(lines), loose_kinds, terminals)
                lines, size = [], 0
        if lines:
            yield cls._of("".join(lines), loose_kinds, terminals)

    @classmethod
    def _of(cls, text: str, loose_kinds: Array, terminals: str) -> "Page":
        atoms, characters = find_atoms(text, loose_kinds, frozenset()), code_points(text)
        codes, is_spaced, rows = (
            characters[atoms.starts],
            atoms.is_spaced(),
            np.arange(len(atoms.ends)),
        )
        is_quote = np.isin(codes, _QUOTES)
        closes = (is_quote | (atoms.kinds == CLOSING)) & ~np.roll(is_spaced, 1)
        opens = (is_quote | (atoms.kinds == OPENING)) & ~is_spaced
        following = np.minimum.accumulate(np.where(opens, rows[-1], rows)[::-1])[::-1]
        is_last = characters[atoms.ends] == ord("\n")
        return cls(
            text, atoms, word_keys(text, atoms), codes, is_spaced, is_last,
            np.maximum.accumulate(rows * ~closes), np.append(following[1:], rows[-1]),
            np.isin(codes, code_points(terminals)),
        )  # fmt: skip

    def stopped_words(self) -> tuple[Array, Array]:
        """The words that have a full stop, and the last atom before the space after each."""
        lasts = np.flatnonzero(self.is_spaced & (self.codes[self.core] == ord(".")))
        words = self.core[lasts] - 1
        has_word = (self.atoms.kinds[words] >= UPPER) & ~self.is_spaced[words]
        return words[has_word], lasts[has_word]


class Usage:
    """Counts for each word, with one more entry of zeros for the words that are absent."""

    def __init__(self, pages: Iterable[Page]):
        keys, counts = np.empty(0, np.uint64), np.empty((0, 6))
        stopped, followers = [keys], [keys]
        for page in pages:
            kinds, (words, lasts) = page.atoms.kinds, page.stopped_words()
            events = np.zeros((len(kinds), 6), bool)
            events[:, 0] = True
            events[0, 1] = True
            events[
                page.following[page.is_last | (page.is_terminal[page.core] & page.is_spaced)], 1
            ] = True
            events[:-1, 2] = (page.codes[1:] == ord(".")) & ~page.is_spaced[:-1]
            events[words, 3], events[words, 4] = True, page.is_last[lasts]
            events[words, 5] = (kinds[page.following[lasts]] == DIGIT) & ~page.is_last[lasts]
            stopped.append(page.keys[words[~page.is_last[lasts]]])
            followers.append(page.keys[page.following[lasts[~page.is_last[lasts]]]])
            keys = np.append(keys, page.keys[kinds >= UPPER])
            firsts, ids = distinct(keys)
            columns = np.vstack([counts, events[kinds >= UPPER]]).T
            keys, counts = keys[firsts], np.column_stack([np.bincount(ids, c) for c in columns])
        self.index = HashIndex(keys)
        self.uses, starts, dots, self.stops, ends, numbers = np.vstack([counts, np.zeros(6)]).T
        uses, stops = np.maximum(self.uses, 1), np.maximum(self.stops, 1)
        self.start_share, self.stop_share, self.number_share = (
            starts / uses,
            dots / uses,
            numbers / stops,
        )
        has_capital = np.append(keys & np.uint64(1), 0) > 0
        inside, twins = self.uses - starts, np.append(self.index.find(keys ^ np.uint64(1)), -1)
        self.case_share = inside / np.maximum(inside + inside[twins], 1)  # inside sentences
        self.is_starter = (
            has_capital & (self.start_share >= _STARTER_SHARE) & (self.case_share < 0.2)
        )
        self.is_starter &= self.uses[twins] >= _MIN_USES
        stopped_ids, follower_ids = (
            self.index.find(np.concatenate(k)) for k in (stopped, followers)
        )
        ends = ends + np.bincount(stopped_ids, self.is_starter[follower_ids], len(ends))
        self.end_share = ends / stops  # of its stops, those that clearly end a sentence


@dataclass(frozen=True, eq=False)
class Habits:
    words: HashIndex
    classes: Array  # uint8 (len(words) + 1, COLUMNS); 0 says nothing

    @classmethod
    def of(cls, usage: Usage) -> "Habits":
        has_capital = np.append(usage.index.keys & np.uint64(1), 0).astype(np.int64)
        is_stopped = usage.stops >= _MIN_STOPS
        by_ends = (
            1
            + np.digitize(usage.end_share, [0.03, 0.12, 0.3, 0.55])
            + 5 * (usage.number_share > 0.2)
        )
        by_stops = 1 + 11 * np.digitize(usage.stop_share, [0.25, 0.6, 0.85]) + by_ends * is_stopped
        by_case = 1 + 2 * np.digitize(usage.case_share, [0.02, 0.15, 0.5, 0.9]) + has_capital
        by_place = (
            1 + 2 * np.digitize(usage.start_share, [0.01, 0.05, 0.2, 0.55, 0.85]) + has_capital
        )
        common = np.argsort(-(usage.uses + usage.stops * usage.stop_share * 10), kind="stable")[
            :_MAX_WORDS
        ]
        common = common[(usage.uses[common] >= _MIN_USES) | is_stopped[common]]
        classes = np.column_stack([by_stops, by_case, by_place])[common]
        classes = np.vstack([classes, np.zeros(COLUMNS)]).astype(np.uint8)
        return cls(HashIndex(usage.index.keys[common]), classes)

    def features(self, text: str, atoms: Atoms) -> Array:
        """uint64 (N, COLUMNS); 0 where an atom lacks one."""
        classes = self.classes[self.words.find(word_keys(text, atoms))]
        return classes * np.array([1 << 8, 1 << 16, 1 << 24], np.uint64)

    def state(self) -> State:
        return State({}, {"words": self.words.keys, "classes": self.classes})

    @classmethod
    def from_state(cls, state: State) -> "Habits":
        words = state.array("words", np.uint64, (None,))
        return cls(HashIndex(words), state.array("classes", np.uint8, (len(words) + 1, COLUMNS)))
