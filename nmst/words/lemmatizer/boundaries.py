"""Signs that a treebank writes between the parts of a lemma, as in `raud_tee` or `el+fogad`.

Edit rules work on plain lemmas, without the signs. A classifier then puts the signs back: it looks
at each cut between two letters, with the part to its left and the part to its right.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HashIndex, distinct, hash_span, probe
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.machine.jit import inlined, kernel
from nmst.nn.embed import sum_rows
from nmst.words.edit_rules.classifier import rounded
from nmst.words.edit_rules.keys import Spans
from nmst.words.lemmatizer.analogies import Analogies
from nmst.words.lemmatizer.table import pair_key

_SIGNS = "#+=_|~"
_MIN_SHARE = 0.01  # of the distinct words, for a sign to count as a boundary
_MAX_LEMMA_BYTES = 100
_FEATURES, _WEIGHT_BITS = 21, 16
_EPOCHS, _BATCH, _LEARNING_RATE = 4, 256, 0.2
# Added to the hash of a string, for the role in which training has shown it.
_AS_LEFT, _AS_RIGHT, _AS_FORM, _AS_LEMMA = map(np.uint64, range(4))


def find_signs(forms: Strings, lemmas: Strings) -> str:
    """Those that lemmas often hold where their forms do not."""
    counts: Counter[str] = Counter()
    for form, lemma in zip(forms.to_list(), lemmas.to_list(), strict=True):
        counts.update(sign for sign in _SIGNS if sign in lemma[1:-1] and sign not in form)
    return "".join(sign for sign in _SIGNS if counts[sign] >= max(5, _MIN_SHARE * len(forms)))


def split_signs(lemmas: Strings, signs: str) -> tuple[Strings, Array]:
    """The plain lemmas, and for each of their bytes 0, or 1 + the index of the sign before it."""
    lines = lemmas.lines().decode()
    boundary = rf"(?<=[^\s{_SIGNS}])([{re.escape(signs)}])(?=[^\s{_SIGNS}])"
    pieces = re.split(boundary, lines) if signs else [lines]
    texts, found = [text.encode() for text in pieces[::2]], pieces[1::2]
    plain = Strings.from_lines(b"".join(texts))
    signs_before = np.zeros(len(plain.data), np.uint8)
    signs_before[np.cumsum(list(map(len, texts)))[:-1]] = [1 + signs.index(sign) for sign in found]
    return plain, signs_before


class _Cuts(NamedTuple):
    """Where a sign could stand in some lemmas."""

    lefts: Strings
    rights: Strings
    lemma_indices: Array

    @classmethod
    def of(cls, lemmas: Strings) -> "_Cuts":
        """For lemmas that lie in order in their `data`."""
        data = lemmas.data
        is_ascii_letter = (data | 0x20) - np.uint8(ord("a")) < 26
        starts_letter, ends_letter = (
            is_ascii_letter | (data >= 0xC0),
            is_ascii_letter | (data >= 0x80),
        )
        positions = 1 + np.flatnonzero(starts_letter[1:] & ends_letter[:-1])
        indices = np.arange(len(lemmas)).repeat(lemmas.sizes)[positions]
        starts, ends = lemmas.starts[indices], lemmas.ends[indices]
        kept = (positions > starts) & (ends - starts <= _MAX_LEMMA_BYTES)
        starts, positions, ends = starts[kept], positions[kept], ends[kept]
        return cls(Strings(data, starts, positions), Strings(data, positions, ends), indices[kept])


class Boundaries:
    def __init__(
        self, signs: str, known: Strings, signs_before: Array, words: Analogies, weights: Array
    ):
        """`known` and `signs_before` are as `split_signs` gives them."""
        self.signs, self._signs_before, self._weights = signs, signs_before, weights
        self.lemmas = self._with_signs(known, signs_before)  # all that are known

        firsts, _ = distinct(words.lemma_ids.astype(np.uint64))
        lemma_ids, self._training_tags = words.lemma_ids[firsts], words.contexts[firsts, 0]
        self._training_lemmas = Strings.joined(known[lemma_ids])
        cuts = _Cuts.of(self._training_lemmas)
        self._golds = signs_before[known.starts[lemma_ids[cuts.lemma_indices]] + cuts.lefts.sizes]
        keys = [
            cuts.lefts[self._golds > 0].hashes() + _AS_LEFT,
            cuts.rights[self._golds > 0].hashes() + _AS_RIGHT,
            words.forms.distinct()[0].hashes() + _AS_FORM,
            self._training_lemmas.distinct()[0].hashes() + _AS_LEMMA,
        ]
        self._seen = HashIndex(np.concatenate(keys))
        # Each count stands at the key's first use. An absent key finds the 0 at the end.
        self._counts = np.bincount(self._seen.find(self._seen.keys), minlength=len(self._seen) + 1)

    @classmethod
    def train(
        cls, signs: str, known: Strings, signs_before: Array, words: Analogies
    ) -> "Boundaries":
        from nmst.nn.losses import cross_entropy

        weights = np.zeros((1 << _WEIGHT_BITS, 1 + len(signs)), np.float32)
        model = cls(signs, known, signs_before, words, weights)
        golds = model._golds.astype(np.int64)
        features = model._features(
            _Cuts.of(model._training_lemmas), model._training_tags, golds > 0
        )
        squared_gradients, rng = np.full_like(weights, 0.1), np.random.default_rng(0)
        for _ in range(_EPOCHS if len(golds) else 0):
            for rows in np.array_split(rng.permutation(len(golds)), len(golds) // _BATCH + 1):
                _, errors = cross_entropy(sum_rows(weights, features[rows]), golds[rows])
                used, indices = np.unique(features[rows].ravel(), return_inverse=True)
                by_class = [np.bincount(indices, error.repeat(_FEATURES)) for error in errors.T]
                gradient = np.column_stack(by_class)
                squared_gradients[used] += gradient**2
                weights[used] -= _LEARNING_RATE * gradient / np.sqrt(squared_gradients[used])
        weights[:] = rounded(weights - weights[:, :1])  # only differences count; zeros compress
        return model

    def restored(self, lemmas: Strings, tags: Array) -> Strings:
        """Plain lemmas with their likeliest signs."""
        lemmas = Strings.joined(lemmas)
        cuts = _Cuts.of(lemmas)
        features = self._features(cuts, tags.astype(np.uint16), np.zeros(len(cuts.lefts), bool))
        signs_before = np.zeros(len(lemmas.data), np.uint8)
        signs_before[cuts.lefts.ends] = sum_rows(self._weights, features).argmax(axis=1)
        return self._with_signs(lemmas, signs_before)

    def _with_signs(self, lemmas: Strings, signs_before: Array) -> Strings:
        positions = np.flatnonzero(signs_before)
        signs = np.frombuffer(self.signs.encode(), np.uint8)[signs_before[positions] - 1]
        starts = lemmas.starts + positions.searchsorted(lemmas.starts)
        ends = lemmas.ends + positions.searchsorted(lemmas.ends)
        return Strings(np.insert(lemmas.data, positions, signs), starts, ends)

    def _features(self, cuts: _Cuts, tags: Array, is_counted: Array) -> Array:
        """Rows of the weights. A cut that `is_counted` among the known parts discounts itself."""
        features = np.empty((len(cuts.lefts), _FEATURES), np.int32)
        _describe_cuts(
            Spans.of(cuts.lefts), cuts.rights.ends, tags[cuts.lemma_indices], is_counted,
            self._seen.slots, self._seen.keys, self._counts, features,
        )  # fmt: skip
        return features

    def state(self) -> State:
        arrays = {"signs_before": self._signs_before, "weights": self._weights.astype(np.float16)}
        return State({"signs": self.signs}, arrays)

    @classmethod
    def from_state(cls, state: State, known: Strings, words: Analogies) -> "Boundaries":
        signs = state.meta["signs"]
        signs_before = state.array("signs_before", np.uint8, known.data.shape)
        is_sound = isinstance(signs, str) and set(signs) <= set(_SIGNS)
        splits_character = signs_before[known.data & 0xC0 == 0x80].any()
        if not is_sound or signs_before.max() > len(signs) or splits_character:
            raise ValueError("the signs do not match the lemmas")
        weights = state.array("weights", np.float16, (1 << _WEIGHT_BITS, 1 + len(signs)))
        return cls(signs, known, signs_before, words, weights.astype(np.float32))


@kernel
def _describe_cuts(
    lefts: Spans, ends: Array, tags: Array, is_counted: Array,
    slots: Array, keys: Array, counts: Array, features: Array,
) -> None:  # fmt: skip
    data = lefts.data
    for i in range(len(ends)):
        start, cut, end, tag = lefts.starts[i], lefts.ends[i], ends[i], np.uint64(tags[i])
        left, right = hash_span(data, start, cut), hash_span(data, cut, end)
        as_left = counts[slots[probe(slots, keys, left + _AS_LEFT)]] - is_counted[i]
        as_right = counts[slots[probe(slots, keys, right + _AS_RIGHT)]] - is_counted[i]
        is_form = slots[probe(slots, keys, left + _AS_FORM)] >= 0
        is_lemma = slots[probe(slots, keys, right + _AS_LEMMA)] >= 0
        left_uses = 2 * min(max(as_left, 0), 3) + is_form
        right_uses = 2 * min(max(as_right, 0), 3) + is_lemma
        left_size, right_size = min(cut - start, 7), min(end - cut, 7)

        row = features[i]
        _put(row, 0, left)
        _put(row, 1, right)
        for size in range(1, 5):
            _put(row, 1 + size, hash_span(data, max(cut - size, start), cut))
            _put(row, 5 + size, hash_span(data, cut, min(cut + size, end)))
        for pair in range(4):  # one or two bytes on each side
            before = hash_span(data, max(cut - 1 - pair % 2, start), cut)
            after = hash_span(data, cut, min(cut + 1 + pair // 2, end))
            _put(row, 10 + pair, pair_key(before, after))
        _put(row, 14, pair_key(left, tag))
        _put(row, 15, pair_key(tag, np.uint64(8 * left_uses + right_uses)))
        _put(row, 16, np.uint64(8 * left_uses + right_uses))
        _put(row, 17, np.uint64(8 * left_uses + left_size))
        _put(row, 18, np.uint64(8 * right_uses + right_size))
        _put(row, 19, np.uint64(8 * left_size + right_size))
        seen = 8 * (left_uses > 0) + 16 * (right_uses > 0)
        _put(row, 20, np.uint64(seen + min(left_size, right_size)))


@inlined
def _put(row: Array, feature: int, value: np.uint64) -> None:
    key = pair_key(value, np.uint64(feature))
    row[feature] = pair_key(key, key) >> np.uint64(64 - _WEIGHT_BITS)
