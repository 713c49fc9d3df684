"""Lemmas that a new word's nearest neighbours among the training words suggest.

One that starts alike may be another form of the same lemma. One that ends alike may inflect
alike, or be the last part of a compound.
"""

from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.hashing import HASH_MULTIPLIER, distinct, hash_span
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.machine.jit import inlined, int64, kernel, subroutine
from nmst.words.edit_rules import MAX_OFFERS, OFFER_FEATURES, Offers
from nmst.words.lemmatizer.table import paired

_Text = tuple[Array, Array, Array]  # the data, starts and ends of Strings
_VISITS, _OFFERS = 8, MAX_OFFERS // 2  # of each kind of neighbour
_MIN_SHARED = 3  # bytes
_SPACE = ord(" ")


@dataclass(frozen=True, eq=False)
class Analogies:
    forms: Strings  # (N,) in the order of their bytes
    contexts: Array  # uint16 (N, 2): the low bits of the tag's hash, and of the whole analysis's
    lemmas: Array  # (N,) indices
    backwards: Array  # (N,) the forms in the order of their bytes from the end

    @classmethod
    def of(
        cls, forms: Strings, contexts: Array, lemmas: Array, old: "Analogies | None"
    ) -> "Analogies":
        contexts = contexts[:, :2].astype(np.uint16, order="C")
        if old:
            forms = Strings.concatenate([old.forms, forms])
            contexts, lemmas = np.vstack([old.contexts, contexts]), np.append(old.lemmas, lemmas)
        kept, _ = distinct(paired(paired(forms.hashes(), contexts[:, 0]), lemmas))
        texts = forms.lines().split(b"\n")
        order = sorted(kept.tolist(), key=texts.__getitem__)
        backwards = sorted(range(len(order)), key=lambda place: texts[order[place]][::-1])
        return cls(
            forms[np.array(order)], contexts[order], lemmas[order].astype(np.int32),
            np.array(backwards, np.int32),
        )  # fmt: skip

    def offers(self, words: Strings, contexts: Array, lemmas: Strings) -> Offers:
        """A word is not its own neighbour, so a training word gets what a new one would."""
        counts, most = np.zeros(len(words), np.int64), len(words) * MAX_OFFERS
        pieces = np.empty((most, 3), np.int64)
        features = np.empty((most, OFFER_FEATURES), np.uint64)
        texts = [(text.data, text.starts, text.ends) for text in (words, self.forms, lemmas)]
        _offer(
            texts[0], contexts.astype(np.uint16, order="C"), texts[1], self.contexts, texts[2],
            self.lemmas, self.backwards, counts, pieces, features,
        )  # fmt: skip
        cuts, ids, skips = pieces[: counts.sum()].T
        stems = words[np.arange(len(words)).repeat(counts)].trimmed(0, cuts)
        results = Strings.joined(stems, lemmas[ids].trimmed(skips))
        return Offers(offsets_of(counts), results, features)

    def state(self) -> State:
        arrays = {"contexts": self.contexts.view(np.uint8), "lemmas": self.lemmas}
        state = State({"needs_format": 2}, arrays | {"backwards": self.backwards})
        state.put_strings("forms", self.forms)
        return state

    @classmethod
    def from_state(cls, state: State, lemma_count: int) -> "Analogies":
        count = len(forms := state.strings("forms"))
        return cls(
            forms,
            state.array("contexts", np.uint8, (count, 4)).view(np.uint16),
            state.indices("lemmas", (count,), 0, lemma_count),
            state.indices("backwards", (count,), 0, count),
        )


@subroutine
def _shared(a: _Text, i: int, b: _Text, j: int, from_end: bool) -> tuple[int, bool]:
    """How many bytes two strings have in common at one end, and whether the first sorts lower."""
    size, other_size = a[2][i] - a[1][i], b[2][j] - b[1][j]
    for step in range(min(size, other_size)):
        x = a[0][a[2][i] - 1 - step if from_end else a[1][i] + step]
        y = b[0][b[2][j] - 1 - step if from_end else b[1][j] + step]
        if x != y:
            return step, x < y
    return min(size, other_size), size < other_size


@inlined
def _key(kind: int, first: int, second: int, third: int) -> np.uint64:
    return np.uint64(kind + (first << 8) + (second << 24) + (third << 40)) * HASH_MULTIPLIER


@kernel
def _offer(
    words: _Text, contexts: Array, forms: _Text, form_contexts: Array, lemmas: _Text,
    lemma_ids: Array, backwards: Array, counts: Array, pieces: Array, features: Array,
) -> None:  # fmt: skip
    """An offer is the word less some bytes at its end, then a lemma less some at its start."""
    at, total = int64(0), len(lemma_ids)
    for word in range(len(counts)):
        start, end, before = words[1][word], words[2][word], at
        tag, analysis = int64(contexts[word, 0]), int64(contexts[word, 1])
        for side in range(2):
            from_end, above, high = side == 1, int64(0), total
            while above < high:
                middle = (above + high) // 2
                other = int64(backwards[middle] if from_end else middle)
                _, is_lower = _shared(forms, other, words, word, from_end)
                if is_lower:
                    above = middle + 1
                else:
                    high = middle
            below, limit = above - 1, at + _OFFERS
            for _ in range(_VISITS):
                size = place = int64(0)
                for nearest in range(below, above + 1, above - below):
                    if 0 <= nearest < total:
                        other = int64(backwards[nearest] if from_end else nearest)
                        common, _ = _shared(forms, other, words, word, from_end)
                        if common > size:
                            size, place = common, nearest
                if size < _MIN_SHARED or at == limit:
                    break
                below, above = below - (place == below), above + (place == above)
                form = int64(backwards[place] if from_end else place)
                length, lemma = forms[2][form] - forms[1][form], int64(lemma_ids[form])
                if size == length == end - start:
                    continue
                lemma_length, rest = lemmas[2][lemma] - lemmas[1][lemma], min(end - start - size, 7)
                alike = int64(tag == form_contexts[form, 0]) + (analysis == form_contexts[form, 1])
                if from_end:
                    stem, _ = _shared(forms, form, lemmas, lemma, not from_end)
                    while 0 < stem < length and forms[0][forms[1][form] + stem] & 0xC0 == 0x80:
                        stem -= 1
                    cut, whole = length - stem, int64(size == length)
                    is_inside = (
                        stem < lemma_length and lemmas[0][lemmas[1][lemma] + stem] & 0xC0 == 0x80
                    )
                    if cut > size or cut == end - start or is_inside:
                        continue
                    if words[0][end - cut - 1] == _SPACE:
                        continue
                    pieces[at, 0], pieces[at, 1], pieces[at, 2] = cut, lemma, stem
                    features[at, 0] = _key(0, min(size - cut, 6), alike, 0)
                    features[at, 1] = _key(1, whole * min(size, 8), min(rest, 3), alike)
                    features[at, 2] = _key(2, min(size, 9), min(cut, 5), 0)
                    features[at, 3] = _key(3, tag, alike, whole)
                    features[at, 4] = _key(4, limit - at, alike, 0)
                else:
                    stem, _ = _shared(words, word, lemmas, lemma, from_end)
                    added = min(lemma_length - stem, 5)
                    if added > 2 and (added > stem or rest == 7):
                        continue
                    pieces[at, 0], pieces[at, 1], pieces[at, 2] = end - start, lemma, 0
                    features[at, 0] = _key(5, min(size, 8), added, alike)
                    features[at, 1] = _key(6, rest, min(length - size, 5), int64(alike > 0))
                    features[at, 2] = _key(7, tag, 0, 0) + hash_span(words[0], start + size, end)
                    features[at, 3] = _key(8, 0, 0, 0) + hash_span(
                        forms[0], forms[1][form] + size, forms[2][form]
                    )
                    features[at, 4] = _key(9, min(end - start - stem, 9), added, analysis)
                at += 1
        counts[word] = at - before
