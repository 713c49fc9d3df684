"""How words behave round full stops in plain text, which needs no annotation to tell.

An abbreviation nearly always has a stop, and seldom a new sentence after that. A name has a
capital inside sentences, and other words only at their start. After Kiss and Strunk (2006).
"""

from collections.abc import Iterable

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HashIndex, distinct
from nmst.words.tokenizer.characters import DIGIT, UPPER
from nmst.words.tokenizer.key_set import KeySet
from nmst.words.tokenizer.training.pages import Page
from nmst.words.tokenizer.word_classes import CAPITAL_BIT, WordClasses

# What is counted for each word.
(
    _USED,
    _STARTS_SENTENCE,  # or follows a mark that may end one
    _BEFORE_STOP,
    _BEFORE_SPACED_STOP,
    _ENDS_PARAGRAPH,  # with its stop
    _BEFORE_NUMBER,  # with its stop
    _AFTER_ORDINAL,
) = _EVENTS = range(7)

_MIN_USES, _MIN_STOPS = 3, 3
_FEWEST_KEPT_WORDS, _USES_PER_KEPT_WORD = 24_000, 150
_STARTER_SHARE = 0.55
_LETTER_WORD_SHARE = 0.0005  # of all words: a commoner single capital is a word, as `I` is


class WordCounts:
    """Each array has an entry for each word of `index`, and a last one for all absent words."""

    def __init__(self, pages: Iterable[Page]):
        keys, counts = np.empty(0, np.uint64), np.empty((len(_EVENTS), 0))
        stop_pairs, letter_pairs = ([np.empty((2, 0), np.uint64)] for _ in range(2))
        for page in pages:
            is_word = page.atoms.kinds >= UPPER
            keys = np.append(keys, page.keys[is_word])
            firsts, ids = distinct(keys)
            old_count, events = counts.shape[1], _events(page)[:, is_word]
            keys, counts = keys[firsts], np.pad(counts, [(0, 0), (0, len(firsts) - old_count)])
            for event in _EVENTS:
                counts[event] += np.bincount(ids[old_count:][events[event]], minlength=len(keys))
            words, lasts = page.stopped_words()
            pairs = np.array([words, page.following[lasts]])[:, ~page.is_last[lasts]]
            stop_pairs.append(page.keys[pairs])
            letters = page.lone_capitals()
            letter_pairs.append(page.keys[np.array([letters - 1, letters])])

        self.index = HashIndex(keys)
        counts = np.pad(counts, [(0, 0), (0, 1)])
        self.uses, self.stops = counts[_USED], counts[_BEFORE_SPACED_STOP]
        uses, stops = np.maximum(self.uses, 1), np.maximum(self.stops, 1)
        self.stop_share = counts[_BEFORE_STOP] / uses
        self.number_share = counts[_BEFORE_NUMBER] / stops

        self._has_capital = np.append(keys & CAPITAL_BIT, 0).astype(bool)
        self._other_case = np.append(self.index.find(keys ^ CAPITAL_BIT), -1)
        self._inner_uses = inner = self.uses - counts[_STARTS_SENTENCE]
        self._start_share = counts[_STARTS_SENTENCE] / uses
        self._case_share = inner / np.maximum(inner + inner[self._other_case], 1)
        # A starter is an ordinary word with a capital, which shows that a sentence starts.
        self.is_starter = self._has_capital & (self._start_share >= _STARTER_SHARE)
        self.is_starter &= (self._case_share < 0.2) & (self.uses[self._other_case] >= _MIN_USES)
        ordinals = counts[_AFTER_ORDINAL]
        self.follows_ordinals = (ordinals >= 3) & (ordinals > 0.1 * uses) & ~self.is_starter

        stopped, followers = self.index.find(np.hstack(stop_pairs))
        is_present = stopped >= 0
        before_starters = np.bincount(
            stopped[is_present], self.is_starter[followers[is_present]], len(uses)
        )
        # Of a word's stops, those that clearly end a sentence.
        self.end_share = (counts[_ENDS_PARAGRAPH] + before_starters) / stops

        words, letters = self.index.find(np.hstack(letter_pairs))
        is_name = self.uses[letters] < _LETTER_WORD_SHARE * self.uses.sum()
        before_letters = np.bincount(words[is_name], minlength=len(uses))
        self.precedes_letters = (before_letters >= 2) & (before_letters > 0.02 * uses)

    def classes(self) -> WordClasses:
        """For the commonest words."""
        is_stopped = self.stops >= _MIN_STOPS
        by_ends = 1 + np.digitize(self.end_share, [0.03, 0.12, 0.3, 0.55])
        by_ends += 5 * (self.number_share > 0.2)
        by_stops = 1 + 11 * np.digitize(self.stop_share, [0.25, 0.6, 0.85]) + by_ends * is_stopped
        by_case = 1 + 2 * np.digitize(self._case_share, [0.02, 0.15, 0.5, 0.9])
        by_position = 1 + 2 * np.digitize(self._start_share, [0.01, 0.05, 0.2, 0.55, 0.85])
        by_use = 1 + np.digitize(self.uses / max(self.uses.sum(), 1), [2e-5, 3e-4])
        by_use += 3 * self.precedes_letters + 6 * self.follows_ordinals
        capitals = self._has_capital
        classes = np.column_stack([by_stops, by_case + capitals, by_position + capitals, by_use])

        # A rare starter needs no entry: that of its lower-case spelling says as much.
        is_implied = self.is_starter & (self._inner_uses == 0) & (self.uses < 10)
        worth = (self.uses + 10 * self.stops * self.stop_share) * ~is_implied
        limit = max(_FEWEST_KEPT_WORDS, int(self.uses.sum()) // _USES_PER_KEPT_WORD)
        kept = np.argsort(-worth, kind="stable")[:limit]
        kept = kept[(self.uses[kept] >= _MIN_USES) & (worth[kept] > 0)]
        words, places = KeySet.of(self.index.keys[kept])
        return WordClasses.of(words, classes[kept[places]])


def _events(page: Page) -> Array:
    """bool (len(_EVENTS), atoms)."""
    events = np.zeros((len(_EVENTS), len(page.keys)), bool)
    events[_USED] = True
    may_end = page.is_last | (page.is_final[page.unclosed] & page.is_spaced)
    events[_STARTS_SENTENCE, np.append(0, page.following[may_end])] = True
    events[_BEFORE_STOP, :-1] = page.is_stop[1:] & ~page.is_spaced[:-1]
    words, lasts = page.stopped_words()
    events[_BEFORE_SPACED_STOP, words] = True
    events[_ENDS_PARAGRAPH, words] = page.is_last[lasts]
    precedes_number = page.atoms.kinds[page.following[lasts]] == DIGIT
    events[_BEFORE_NUMBER, words] = precedes_number & ~page.is_last[lasts]
    events[_AFTER_ORDINAL, page.ordinal_stops() + 1] = True
    return events
