"""Samples from text that has only its paragraphs marked. What is in doubt is left open."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array
from nmst.words.tokenizer.characters import COMMA, DIGIT, LOWER, UPPER
from nmst.words.tokenizer.constraints import (
    ANY_END,
    ANYTHING,
    INSIDE,
    NO_SENTENCE_END,
    SENTENCE_END,
    TOKEN_END,
)
from nmst.words.tokenizer.training.conventions import Conventions
from nmst.words.tokenizer.training.pages import Page
from nmst.words.tokenizer.training.samples import Sample
from nmst.words.tokenizer.training.word_counts import WordCounts

_MAX_ATOMS = 120  # in a sample
_SAMPLES_PER_WORD = 150  # that are kept for the sake of one abbreviation, beyond its share
_UNSTOPPED_WEIGHT = 0.3  # for paragraphs that end with no stop
_SPEECH_CHANCE = 0.5


def plain_samples(
    pages: Iterable[Page], counts: WordCounts, conventions: Conventions, share: float,
    rng: np.random.Generator,
) -> list[Sample]:  # fmt: skip
    """About `share` of the sentences, and more of those with a stop or a quotation inside."""
    samples = []
    for page in pages:
        labelled = _LabelledPage(page, counts, conventions.keeps_stops)
        samples += labelled.sentences(share, rng) + labelled.cut_sentences(rng)
    return samples


class _LabelledPage:
    def __init__(self, page: Page, counts: WordCounts, keeps_stops: bool):
        self._page, self._counts = page, counts
        self._ids = counts.index.find(page.keys)
        self._next_kinds = page.atoms.kinds[page.following]
        self._precedes_starter = counts.is_starter[self._ids[page.following]]
        self._next_may_start = (self._next_kinds >= UPPER) & (self._next_kinds != LOWER)
        # For each atom: the decisions that may be right after it, and a chance of keeping its
        # sentence for its sake.
        self._labels, self._interest = np.empty(len(page.keys), np.uint8), np.zeros(len(page.keys))
        self._label_words()
        self._label_final_marks()
        self._label_ordinals()
        self._label_stopped_words(INSIDE if keeps_stops else TOKEN_END)
        is_ended = page.is_final[page.unclosed] | (page.atoms.kinds[page.unclosed] >= DIGIT)
        self._labels[page.is_last] = np.where(is_ended, SENTENCE_END, ANY_END)[page.is_last]

    def _label_words(self) -> None:
        """No sentence ends after a word or a comma, nor between two marks."""
        page, atoms = self._page, self._page.atoms
        goes_on = (atoms.kinds[page.unclosed] >= DIGIT) | (atoms.marks[page.unclosed] == COMMA)
        unspaced = np.where(goes_on | (self._next_kinds < DIGIT), NO_SENTENCE_END, ANYTHING)
        self._labels[:] = np.where(page.is_spaced, np.where(goes_on, TOKEN_END, ANY_END), unspaced)

    def _label_final_marks(self) -> None:
        """A single mark such as `.` or `?`, perhaps with closing ones, and then a space."""
        page, marks = self._page, self._page.unclosed
        may_end = page.is_spaced & page.is_final[marks] & ~page.is_final[marks - 1]
        is_closed = marks < np.arange(len(marks))
        # After `"Why?"`, a name may be that of the speaker.
        is_speech = may_end & is_closed & ~page.is_stop[marks]
        is_clear = self._next_may_start & (self._precedes_starter | ~is_speech)
        self._labels[may_end & is_clear] = SENTENCE_END
        self._labels[may_end & is_closed & (self._next_kinds == LOWER)] = TOKEN_END
        self._interest += _SPEECH_CHANCE * (is_speech & ~page.is_last)

    def _label_ordinals(self) -> None:
        page, stops = self._page, self._page.ordinal_stops()
        numbers_item = page.is_last[stops - 2]
        goes_on = numbers_item | (self._next_kinds[stops] == LOWER)
        goes_on |= self._counts.follows_ordinals[self._ids[stops + 1]]
        self._labels[stops[~self._precedes_starter[stops]]] = ANY_END
        self._labels[stops[goes_on]] = TOKEN_END
        self._interest[stops[goes_on & ~numbers_item]] += 0.2

    def _label_stopped_words(self, before_own_stop: int) -> None:
        """`before_own_stop` is the label between an abbreviation and its stop."""
        page, counts, labels = self._page, self._counts, self._labels
        words, lasts = page.stopped_words()
        ids, lengths = self._ids[words], page.lengths[words]
        stops, end_share = counts.stops[ids], counts.end_share[ids]
        precedes_starter, next_may_start = (
            self._precedes_starter[lasts],
            self._next_may_start[lasts],
        )

        has_stops = (counts.stop_share[ids] >= 0.6) & (end_share < 0.6) & (stops >= 3)
        seldom_ends = (end_share < 0.15) & (stops >= 12) & (lengths <= 5)
        has_number = self._takes_numbers(words) & (self._next_kinds[lasts] == DIGIT)
        is_abbreviation = has_stops | seldom_ends | has_number
        is_initial = (lengths == 1) & (page.atoms.kinds[words] == UPPER) & page.is_spaced[words - 1]
        names_thing = is_initial & counts.precedes_letters[self._ids[words - 1]]  # `vitamin C.`
        may_be_abbreviation = is_abbreviation | is_initial | ((stops < 3) & (lengths <= 5))
        is_inner = (lasts == words + 1) & ~page.is_last[lasts]

        ends = precedes_starter & (end_share >= 0.04)
        goes_on = is_abbreviation & ~ends & (~next_may_start | (end_share < 0.3))
        goes_on |= is_initial & next_may_start & ~precedes_starter & (end_share < 0.5)
        goes_on &= is_inner & ~names_thing
        clearly_ends = precedes_starter & is_abbreviation & ~is_initial
        labels[lasts[is_inner & may_be_abbreviation & ~clearly_ends]] = ANY_END
        labels[lasts[goes_on]], labels[words[goes_on]] = TOKEN_END, before_own_stop
        labels[words[~may_be_abbreviation & (labels[lasts] == SENTENCE_END)]] = TOKEN_END
        is_wanted = is_inner & (is_abbreviation | goes_on)
        self._interest[lasts] += is_wanted * _SAMPLES_PER_WORD / np.maximum(stops, 1)

    def _takes_numbers(self, words: Array) -> Array:
        """Which words are abbreviations where a number follows, as `No.` and `fig.` are."""
        counts, ids = self._counts, self._ids[words]
        is_short = self._page.lengths[words] <= 4
        return np.asarray((counts.number_share[ids] >= 0.2) & (counts.stops[ids] >= 8) & is_short)

    @cached_property
    def _sentence_spans(self) -> tuple[Array, Array]:
        """The first and the last atom of each."""
        lasts = np.flatnonzero(self._page.is_last | (self._labels == SENTENCE_END))
        return np.append(0, lasts[:-1] + 1), lasts

    @cached_property
    def _character_labels(self) -> str:
        labels = np.full(len(self._page.text), ANYTHING, np.uint8)
        labels[self._page.atoms.ends - 1] = self._labels
        return labels.tobytes().decode()

    def _samples(self, firsts: Array, lasts: Array) -> list[Sample]:
        text, labels, atoms = self._page.text, self._character_labels, self._page.atoms
        spans = zip(atoms.starts[firsts].tolist(), atoms.ends[lasts].tolist(), strict=True)
        return [Sample(text[start:end], labels[start:end]) for start, end in spans]

    def sentences(self, share: float, rng: np.random.Generator) -> list[Sample]:
        page, (firsts, lasts) = self._page, self._sentence_spans
        chances = share * np.where(page.is_final[page.unclosed[lasts]], 1, _UNSTOPPED_WEIGHT)
        chances = chances + np.maximum.reduceat(self._interest, firsts)
        is_kept = (rng.random(len(lasts)) < chances) & (lasts - firsts < _MAX_ATOMS)
        return self._samples(firsts[is_kept], lasts[is_kept])

    def cut_sentences(self, rng: np.random.Generator) -> list[Sample]:
        """Sentences cut short at a word that looks like an abbreviation, and given a stop.

        They teach that `vitamin C.` may end one, and so may `No.` where no number follows.
        """
        page, counts = self._page, self._counts
        letters = page.lone_capitals()
        chances = 4 * _SAMPLES_PER_WORD / counts.uses[self._ids[letters]]
        is_typical = counts.precedes_letters[self._ids[letters - 1]]
        letters = np.append(letters[rng.random(len(letters)) < chances], letters[is_typical])
        words, stops = page.stopped_words()
        words = words[self._takes_numbers(words) & (self._next_kinds[stops] == DIGIT)]
        words = words[page.lengths[words] > 1]
        chances = np.minimum(_SAMPLES_PER_WORD / counts.stops[self._ids[words]], 1) / 2
        lasts = np.append(letters, words[rng.random(len(words)) < chances])
        firsts, sentence_lasts = self._sentence_spans
        firsts = firsts[sentence_lasts.searchsorted(lasts)]
        is_short = lasts - firsts < _MAX_ATOMS
        ending = chr(TOKEN_END) + chr(SENTENCE_END)
        samples = self._samples(firsts[is_short], lasts[is_short])
        return [Sample(text + ".", labels[:-1] + ending) for text, labels, _ in samples]
