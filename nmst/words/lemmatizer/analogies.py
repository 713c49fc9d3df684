"""Lemma candidates for an unknown word, by analogy with the most similar training words.

A training word with the same prefix may be another form of the same lemma. One with the same
suffix may inflect in the same way, or be the last part of a compound. Each candidate comes with
hashed features, by which the classifier of `edit_rules` scores it.
"""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.hashing import HASH_MULTIPLIER, distinct, hash_span
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.machine.jit import inlined, int64, kernel
from nmst.words.edit_rules.classifier import Suggestions
from nmst.words.edit_rules.kernels import MAX_SUGGESTIONS, SUGGESTION_FEATURES
from nmst.words.edit_rules.keys import Spans, is_utf8_continuation
from nmst.words.lemmatizer.table import paired

# By prefix, and again by suffix: how many neighbours are tried, and how many may suggest a lemma.
_NEIGHBOURS, _SUGGESTIONS = 8, MAX_SUGGESTIONS // 2
_MIN_SHARED_BYTES = 3
_SPACE = ord(" ")
_FROM_START = cast(bool, np.False_)  # a literal False would compile `_compare` once more


@dataclass(frozen=True, eq=False)
class Analogies:
    """The distinct training words, sorted for binary search by prefix and by suffix."""

    forms: Strings  # (N,) sorted by their bytes
    contexts: Array  # uint16 (N, 2): hashes of the UPOS, and of the analysis (UPOS, XPOS and FEATS)
    lemma_ids: Array  # (N,)
    by_ending: Array  # (N,) the indices of the forms, sorted by their bytes from the end

    @classmethod
    def of(
        cls, forms: Strings, contexts: Array, lemma_ids: Array, old: "Analogies | None"
    ) -> "Analogies":
        contexts = contexts[:, :2].astype(np.uint16, order="C")
        if old:
            forms = Strings.concatenate([old.forms, forms])
            contexts = np.vstack([old.contexts, contexts])
            lemma_ids = np.append(old.lemma_ids, lemma_ids)
        tagged_forms = paired(forms.hashes(), contexts[:, 0])
        kept, _ = distinct(paired(tagged_forms, lemma_ids))
        texts = forms.lines().split(b"\n")
        order = sorted(kept.tolist(), key=texts.__getitem__)
        by_ending = sorted(range(len(order)), key=lambda index: texts[order[index]][::-1])
        return cls(
            Strings.from_lines(forms[np.array(order)].lines()),
            contexts[order],
            lemma_ids[order].astype(np.int32),
            np.array(by_ending, np.int32),
        )

    def suggestions(self, words: Strings, contexts: Array, lemmas: Strings) -> Suggestions:
        """A word is never its own neighbour, so a training word is treated like an unknown one."""
        most = len(words) * MAX_SUGGESTIONS
        found = _Found(
            counts=np.zeros(len(words), np.int64),
            splices=np.empty((most, 3), np.int64),
            features=np.empty((most, SUGGESTION_FEATURES), np.uint64),
        )
        training = _TrainingWords(
            Spans.of(self.forms), self.contexts, Spans.of(lemmas), self.lemma_ids, self.by_ending
        )
        _suggest(Spans.of(words), contexts[:, :2].astype(np.uint16, order="C"), training, found)
        cuts, lemma_ids, skips = found.splices[: found.counts.sum()].T
        stems = words[np.arange(len(words)).repeat(found.counts)].trimmed(0, cuts)
        results = Strings.joined(stems, lemmas[lemma_ids].trimmed(skips))
        return Suggestions(offsets_of(found.counts), results, found.features)

    def state(self) -> State:
        state = State()
        state.put_strings("forms", self.forms)
        state.arrays["contexts"] = self.contexts.view(np.uint8)
        # Lemmas are sorted too, so the steps between them are small, and compress well.
        state.arrays["lemma_steps"] = np.diff(self.lemma_ids, prepend=np.int32(0))
        state.arrays["by_ending"] = self.by_ending
        return state

    @classmethod
    def from_state(cls, state: State, lemma_count: int) -> "Analogies":
        forms = state.strings("forms")
        count = len(forms)
        lemma_ids = state.array("lemma_steps", np.int32, (count,)).cumsum(dtype=np.int32)
        if not count or lemma_ids.min() < 0 or lemma_ids.max() >= lemma_count:
            raise ValueError("a training word has no lemma")
        contexts = state.array("contexts", np.uint8, (count, 4)).view(np.uint16)
        return cls(forms, contexts, lemma_ids, state.indices("by_ending", (count,), 0, count))


class _TrainingWords(NamedTuple):
    forms: Spans
    contexts: Array
    lemmas: Spans
    lemma_ids: Array
    by_ending: Array


class _Found(NamedTuple):
    counts: Array  # of each word's suggestions
    # A suggestion is the start of the word, and then the end of a training lemma. Its row has the
    # bytes to cut from the word's end, the lemma's id, and the bytes to skip at the lemma's start.
    splices: Array
    features: Array


class _Match(NamedTuple):
    """A new word and one of its neighbours."""

    word: int
    neighbour: int
    shared: int  # the bytes of their common prefix or suffix
    tag: int
    analysis: int
    same_tags: int  # how many of those two the neighbour has too


@kernel
def _suggest(words: Spans, contexts: Array, training: _TrainingWords, found: _Found) -> None:
    row = int64(0)
    for word in range(len(found.counts)):
        first_row = row
        tag, analysis = int64(contexts[word, 0]), int64(contexts[word, 1])
        for direction in range(2):
            from_end, last_row = direction == 1, row + _SUGGESTIONS
            # Go outwards from the word's place in the sorted list, most similar neighbour first.
            above = _insertion_point(words, word, training, from_end)
            below = above - 1
            shared_below = _shared_with(words, word, training, below, from_end)
            shared_above = _shared_with(words, word, training, above, from_end)
            for _ in range(_NEIGHBOURS):
                shared = max(shared_below, shared_above)
                if shared < _MIN_SHARED_BYTES or row == last_row:
                    break
                if shared == shared_below:
                    neighbour, below = _at_rank(training, below, from_end), below - 1
                    shared_below = _shared_with(words, word, training, below, from_end)
                else:
                    neighbour, above = _at_rank(training, above, from_end), above + 1
                    shared_above = _shared_with(words, word, training, above, from_end)
                if shared == _size(words, word) == _size(training.forms, neighbour):
                    continue  # the word itself
                same_tags = int64(tag == training.contexts[neighbour, 0])
                same_tags += analysis == training.contexts[neighbour, 1]
                match = _Match(word, neighbour, shared, tag, analysis, same_tags)
                if from_end:
                    wrote = _suggest_same_edit(words, training, match, found, row, last_row - row)
                else:
                    wrote = _suggest_same_lemma(words, training, match, found, row)
                row += wrote
        found.counts[word] = row - first_row


@inlined
def _suggest_same_edit(
    words: Spans, training: _TrainingWords, match: _Match, found: _Found, row: int, rows_left: int
) -> bool:
    """Applies the neighbour's change of ending to the word. Tells whether it wrote a row."""
    word, neighbour, shared, tag, _, same_tags = match
    forms, lemmas, lemma = training.forms, training.lemmas, int64(training.lemma_ids[neighbour])
    size, neighbour_size = _size(words, word), _size(forms, neighbour)
    stem_size, _ = _compare(forms, neighbour, lemmas, lemma, _FROM_START)
    while stem_size > 0 and _is_inside_character(forms, neighbour, stem_size):
        stem_size -= 1
    cut = neighbour_size - stem_size
    if cut > shared or cut == size or _is_inside_character(lemmas, lemma, stem_size):
        return False
    if words.data[words.ends[word] - cut - 1] == _SPACE:
        return False
    is_last_part = int64(shared == neighbour_size)  # the word may be a compound that ends in it
    unshared = min(size - shared, 3)
    splice, features = found.splices[row], found.features[row]
    splice[0], splice[1], splice[2] = cut, lemma, stem_size
    features[0] = _feature(0, min(shared - cut, 6), same_tags, 0)
    features[1] = _feature(1, is_last_part * min(shared, 8), unshared, same_tags)
    features[2] = _feature(2, min(shared, 9), min(cut, 5), 0)
    features[3] = _feature(3, tag, same_tags, is_last_part)
    features[4] = _feature(4, rows_left, same_tags, 0)
    return True


@inlined
def _suggest_same_lemma(
    words: Spans, training: _TrainingWords, match: _Match, found: _Found, row: int
) -> bool:
    """Suggests the neighbour's lemma, unless it is too unlike the word. Tells whether it did."""
    word, neighbour, shared, tag, analysis, same_tags = match
    forms, lemmas, lemma = training.forms, training.lemmas, int64(training.lemma_ids[neighbour])
    size = _size(words, word)
    stem_size, _ = _compare(words, word, lemmas, lemma, _FROM_START)
    added, unshared = min(_size(lemmas, lemma) - stem_size, 5), min(size - shared, 7)
    if added > 2 and (added > stem_size or unshared == 7):
        return False
    neighbour_unshared = min(_size(forms, neighbour) - shared, 5)
    ending = hash_span(words.data, words.starts[word] + shared, words.ends[word])
    other_ending = hash_span(forms.data, forms.starts[neighbour] + shared, forms.ends[neighbour])
    splice, features = found.splices[row], found.features[row]
    splice[0], splice[1], splice[2] = size, lemma, 0
    features[0] = _feature(5, min(shared, 8), added, same_tags)
    features[1] = _feature(6, unshared, neighbour_unshared, int64(same_tags > 0))
    features[2] = _feature(7, tag, 0, 0) + ending
    features[3] = _feature(8, 0, 0, 0) + other_ending
    features[4] = _feature(9, min(size - stem_size, 9), added, analysis)
    return True


@inlined
def _insertion_point(words: Spans, word: int, training: _TrainingWords, from_end: bool) -> int:
    low, high = int64(0), len(training.lemma_ids)
    while low < high:
        middle = (low + high) // 2
        form = _at_rank(training, middle, from_end)
        _, sorts_lower = _compare(training.forms, form, words, word, from_end)
        if sorts_lower:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _at_rank(training: _TrainingWords, rank: int, from_end: bool) -> int:
    return int64(training.by_ending[rank] if from_end else rank)


@inlined
def _shared_with(
    words: Spans, word: int, training: _TrainingWords, rank: int, from_end: bool
) -> int:
    if not 0 <= rank < len(training.lemma_ids):
        return 0
    return _compare(training.forms, _at_rank(training, rank, from_end), words, word, from_end)[0]


@inlined
def _compare(a: Spans, i: int, b: Spans, j: int, from_end: bool) -> tuple[int, bool]:
    """How many bytes two strings share at one end, and whether the first sorts lower."""
    a_size, b_size = _size(a, i), _size(b, j)
    a_first = a.ends[i] - 1 if from_end else a.starts[i]
    b_first = b.ends[j] - 1 if from_end else b.starts[j]
    stride = -1 if from_end else 1
    for step in range(min(a_size, b_size)):
        a_byte = a.data[np.uint64(a_first + stride * step)]
        b_byte = b.data[np.uint64(b_first + stride * step)]
        if a_byte != b_byte:
            return step, a_byte < b_byte
    return min(a_size, b_size), a_size < b_size


@inlined
def _size(strings: Spans, i: int) -> int:
    return int64(strings.ends[i] - strings.starts[i])


@inlined
def _is_inside_character(strings: Spans, i: int, offset: int) -> bool:
    position = strings.starts[i] + offset
    return bool(position < strings.ends[i] and is_utf8_continuation(strings.data[position]))


@inlined
def _feature(kind: int, first: int, second: int, third: int) -> np.uint64:
    """Hashes a template's number and three values. Callers cap lengths, so long ones pool."""
    return np.uint64(kind + (first << 8) + (second << 24) + (third << 40)) * HASH_MULTIPLIER
