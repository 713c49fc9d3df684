"""Rules that change the two ends of a word, and a classifier that picks one for a new word.

The lemmatiser and the expander of multiword tokens are both built on them.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex, distinct, probe
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.machine.jit import inlined, int64, kernel

_OLD_PREFIX, _NEW_PREFIX, _OLD_SUFFIX, _NEW_SUFFIX = range(4)
_SPACE = ord(" ")
_SEED = np.uint64(0x243F6A8885A308D3)
_MAX_CANDIDATES = 96
_SUFFIX_CHARACTERS = 6
_TAGGED_SUFFIX_CHARACTERS = 3
_MAX_FEATURES = 32
OFFER_FEATURES, MAX_OFFERS = 5, 8  # for one word
_MAX_CELLS = _MAX_FEATURES + 5 + OFFER_FEATURES * MAX_OFFERS
_MAX_WEIGHTS = 1 << 17
_NO_KEYS = np.empty(0, np.uint64)
_EPOCHS = 6
_RATE = 0.25
_FIRST_SQUARE = 0.1


class Rule(NamedTuple):
    """Turns old_prefix + stem + old_suffix into new_prefix + stem + new_suffix."""

    old_prefix: str = ""
    new_prefix: str = ""
    old_suffix: str = ""
    new_suffix: str = ""
    has_stem: bool = True  # else it fits one word only

    @classmethod
    def between(cls, old: str, new: str) -> "Rule":
        old_start = new_start = 0
        size = len(commonprefix([old, new]))  # noqa: RUF071
        if 2 * size < min(len(old), len(new)):
            old_start, new_start, size = SequenceMatcher(None, old, new).find_longest_match()
        if not size:
            return cls("", "", old, new, False)
        return cls(
            old[:old_start], new[:new_start], old[old_start + size :], new[new_start + size :]
        )

    def apply(self, word: str) -> str:
        stem = word[len(self.old_prefix) : len(word) - len(self.old_suffix)]
        return self.new_prefix + stem + self.new_suffix


class Offers(NamedTuple):
    """Results that something other than a rule suggests, and why. They vie with the rules'."""

    offsets: Array  # (N + 1,) each word's first
    results: Strings
    features: Array  # uint64 (len(results), OFFER_FEATURES)

    @classmethod
    def none(cls, count: int) -> "Offers":
        features = np.empty((0, OFFER_FEATURES), np.uint64)
        return cls(np.zeros(count + 1, np.int64), Strings.from_list([]), features)


class _Rules(NamedTuple):
    """The rules, found by their old suffix read backwards, and the hashes of the known strings."""

    parts: tuple[Array, Array, Array]  # data, starts and ends of four strings a rule
    has_stem: Array
    by_suffix: tuple[Array, Array]  # slots and keys
    next_alike: Array  # the next rule with the same suffix, or -1
    longest_suffix: int
    known: tuple[Array, Array]


class _Arrays(NamedTuple):
    candidates: Array  # the choice, the start and end of the stem, and how many cells it has
    features: Array
    cells: Array  # each candidate's places among the weights
    scores: Array


class EditRules:
    """A log-linear choice among the rules that fit a word. Rule 0 changes nothing.

    It weighs the word's ends, whether the result is in `known`, and uint64 `contexts`
    (N, 2 to 4): the first two meet the suffixes, and the others the whole word.
    `tagged` holds `tagged_keys` of the known strings that go with some first context.
    """

    def __init__(
        self, rules: Sequence[Rule], known: Strings, weights: Array, tagged: Array = _NO_KEYS
    ):
        if not rules or rules[0] != Rule() or len(weights).bit_count() != 1:
            raise ValueError("the edit rules are incomplete")
        self.rules, self.known, self.tagged, self._weights = rules, known, tagged, weights
        self._parts = parts = Strings.from_list(part for rule in rules for part in rule[:4])
        suffixes = parts[np.arange(len(rules)) * 4 + _OLD_SUFFIX]
        by_suffix = HashIndex(_keys(suffixes, True))
        by_text = self._index = HashIndex(np.concatenate([_keys(known, False), tagged]))
        kinds = distinct(by_suffix.keys)[1]
        order, next_alike = np.argsort(kinds, kind="stable"), np.full(len(rules), -1)
        alike = np.diff(kinds[order]) == 0
        next_alike[order[:-1][alike]] = order[1:][alike]
        self._arrays = _Rules(
            (parts.data, parts.starts, parts.ends), np.array([rule.has_stem for rule in rules]),
            (by_suffix.slots, by_suffix.keys), next_alike,
            int(suffixes.sizes.max()), (by_text.slots, by_text.keys),
        )  # fmt: skip

    @classmethod
    def train(
        cls, rules: Sequence[Rule], known: Strings, uses: Array, words: Strings, contexts: Array,
        golds: Array, start: "EditRules | None" = None, tagged: Array = _NO_KEYS,
        offers: Offers | None = None,
    ) -> "EditRules":  # fmt: skip
        """`uses` counts the examples that give each known string, and then each tagged one.

        A gold is as `choose` gives it, or -1. Training may go on from `start`, if `rules` begin
        with its rules.
        """
        size = min(_MAX_WEIGHTS, 16 << len(words).bit_length(), 256 << len(rules).bit_length())
        weights = start._weights if start else np.zeros(1, np.float32)
        # Cells are masked hashes, so a table that repeats itself gives the same scores.
        weights = np.resize(weights, max(size, len(weights)))
        model = cls(rules, known, weights, tagged)
        squares = _FIRST_SQUARE + np.abs(weights) / _RATE  # so that old weights move slowly
        rng, taught = np.random.default_rng(0), np.flatnonzero(golds >= 0)
        order = np.concatenate([rng.permutation(taught) for _ in range(_EPOCHS)])
        model._run(words, contexts, offers, order, golds.astype(np.int32), uses == 1, squares)
        return cls.from_state(model.state())

    def choose(self, words: Strings, contexts: Array, offers: Offers | None = None) -> Array:
        """The best rule for each word, or else the number of rules plus that of the best offer."""
        choices, order = np.zeros(len(words), np.int32), np.arange(len(words))
        self._run(
            words, contexts, offers, order, choices, np.empty(0, bool), np.empty(0, np.float32)
        )
        return choices

    def find(self, strings: Strings) -> Array:
        """The place of each in `known`, or -1."""
        return self._index.find(_keys(strings, False))

    def apply(self, words: Strings, choices: Array) -> Strings:
        parts = (self._parts[4 * choices + part] for part in range(4))
        old_prefixes, new_prefixes, old_suffixes, new_suffixes = parts
        stems = words.trimmed(old_prefixes.sizes, old_suffixes.sizes)
        return Strings.joined(new_prefixes, stems, new_suffixes)

    def _run(
        self, words: Strings, contexts: Array, offers: Offers | None, order: Array, choices: Array,
        lone: Array, squares: Array,
    ) -> None:  # fmt: skip
        most, (offsets, results, features) = (
            _MAX_CANDIDATES + MAX_OFFERS,
            offers or Offers.none(len(words)),
        )
        scratch = _Arrays(
            np.empty((most, 4), np.int64), np.empty(_MAX_FEATURES, np.uint64),
            np.empty((most, _MAX_CELLS), np.uint32), np.empty(most),
        )  # fmt: skip
        _choose(
            (words.data, words.starts, words.ends), np.ascontiguousarray(contexts),
            (offsets, _keys(results, False), features), order, choices,
            self._arrays, self._weights, lone, squares, scratch,
        )  # fmt: skip

    def state(self) -> State:
        state = State()
        state.put_strings("parts", self._parts)
        state.put_strings("known", self.known)
        state.arrays["has_stem"] = self._arrays.has_stem.astype(np.int32)
        state.arrays["weights"] = self._weights.astype(np.float16)
        if len(self.tagged):
            state.arrays["tagged"], state.meta["needs_format"] = self.tagged, 2
        return state

    @classmethod
    def from_state(cls, state: State) -> "EditRules":
        parts = state.fields("parts", whole=False).to_list()
        has_stem = state.indices("has_stem", (None,), 0, 2).astype(bool).tolist()
        columns = [parts[part::4] for part in range(4)]
        rules = [Rule._make(row) for row in zip(*columns, has_stem, strict=True)]
        weights = state.array("weights", np.float16, (None,)).astype(np.float32)
        tagged = state.array("tagged", np.uint64, (None,)) if state.meta else _NO_KEYS
        return cls(rules, state.fields("known"), weights, tagged)


def tagged_keys(strings: Strings, tags: Array) -> Array:
    return _keys(strings, False) * HASH_MULTIPLIER + tags


def _keys(strings: Strings, backwards: bool) -> Array:
    keys = np.empty(len(strings), np.uint64)
    _fill_keys(strings.data, strings.starts, strings.ends, backwards, keys)
    return keys


@inlined
def _mix(key: np.uint64, value: np.uint64) -> np.uint64:
    key = (key ^ value) * HASH_MULTIPLIER
    return key ^ (key >> np.uint64(29))


@kernel
def _fill_keys(data: Array, starts: Array, ends: Array, backwards: bool, keys: Array) -> None:
    for i in range(len(keys)):
        key = _SEED
        for step in range(ends[i] - starts[i]):
            key = _mix(key, np.uint64(data[ends[i] - 1 - step if backwards else starts[i] + step]))
        keys[i] = key


@inlined
def _describe(data: Array, start: int, end: int, context: Array, features: Array) -> int:
    """Fills `features`, and gives their count."""
    count = characters = 0
    key = short_suffix = _SEED
    for position in range(end, start - 1, -1):
        if position < end:
            key = _mix(key, np.uint64(data[position]))
            if data[position] & 0xC0 == 0x80:
                continue
        if characters <= _SUFFIX_CHARACTERS:
            features[count], features[count + 1] = key, _mix(key, context[0])
            count += 2
        if characters <= _TAGGED_SUFFIX_CHARACTERS:
            features[count], short_suffix = _mix(key, ~context[1]), key
            count += 1
        characters += 1
    prefix = context[0]
    for position in range(start, min(start + 3, end)):
        prefix = _mix(prefix, np.uint64(data[position]))
    features[count], features[count + 1] = ~key, prefix
    features[count + 2] = _mix(~short_suffix, np.uint64(min(characters, 9)))
    count += 3
    for column in range(2, len(context)):
        features[count] = context[column] + np.uint64(column)
        features[count + 1] = _mix(key, features[count])
        count += 2
    return count


@kernel
def _choose(
    words: tuple[Array, Array, Array], contexts: Array, offers: tuple[Array, Array, Array],
    order: Array, choices: Array, rules: _Rules, weights: Array, lone: Array, squares: Array,
    scratch: _Arrays,
) -> None:  # fmt: skip
    """With `squares`, takes AdaGrad steps towards `choices`; without, writes `choices`."""
    (data, starts, ends), (parts, part_starts, part_ends) = words, rules.parts
    candidates, features, cells, scores = scratch
    learning, mask = len(squares) > 0, np.uint64(len(weights) - 1)
    (offer_offsets, offer_keys, offer_features), rule_count = offers, len(rules.has_stem)
    for word in order:
        start, end = starts[word], ends[word]
        first_offer, last_offer = offer_offsets[word], offer_offsets[word + 1]
        count, key = 0, _SEED
        for stem_end in range(end, max(start, end - rules.longest_suffix) - 1, -1):
            if stem_end < end:
                key = _mix(key, np.uint64(data[stem_end]))
            rule = int64(rules.by_suffix[0][probe(rules.by_suffix[0], rules.by_suffix[1], key)])
            while rule >= 0 and count < _MAX_CANDIDATES:
                prefix = part_starts[4 * rule + _OLD_PREFIX]
                stem_start = start + part_ends[4 * rule + _OLD_PREFIX] - prefix
                if not rules.has_stem[rule]:
                    fits = stem_start == stem_end
                else:
                    fits = stem_start < stem_end
                    fits = fits and data[stem_start] != _SPACE and data[stem_end - 1] != _SPACE
                for step in range(stem_start - start if fits else 0):
                    fits &= data[start + step] == parts[prefix + step]
                if fits or rule == 0:
                    candidates[count, 0] = rule
                    candidates[count, 1], candidates[count, 2] = stem_start, stem_end
                    count += 1
                rule = rules.next_alike[rule]
        if count == 1 and first_offer == last_offer:
            continue

        shared = _describe(data, start, end, contexts[word], features)
        best, gold, i, used = 0, -1, 0, 0  # `used` has a bit for each offer
        while i < count:
            choice, result, ending = candidates[i, 0], _SEED, np.uint64(0)
            for piece in range(3 if choice < rule_count else 0):
                first, last = candidates[i, 1], candidates[i, 2]
                if piece != 1:
                    part = 4 * choice + (_NEW_SUFFIX if piece else _NEW_PREFIX)
                    first, last = part_starts[part], part_ends[part]
                for position in range(first, last):
                    byte = np.uint64(data[position] if piece == 1 else parts[position])
                    result, ending = _mix(result, byte), (ending << np.uint64(8)) | byte
            if choice >= rule_count:
                result = offer_keys[choice - rule_count]
            size, is_gold = shared + 4, choice == choices[word]
            for offer in range(first_offer, last_offer):
                if offer_keys[offer] == result:
                    used |= 1 << (offer - first_offer)
                    is_gold |= rule_count + offer == choices[word]
                    for j in range(OFFER_FEATURES):
                        cells[i, size + j] = _mix(_SEED, offer_features[offer, j]) & mask
                    size += OFFER_FEATURES
            is_gold, tag = is_gold and learning, contexts[word, 0]
            gold = i if is_gold else gold
            is_known = _is_known(rules, result, lone, is_gold)
            if _is_known(rules, result * HASH_MULTIPLIER + tag, lone, is_gold):
                cells[i, size] = _mix(_SEED, np.uint64(choice == 0) + HASH_MULTIPLIER) & mask
                size += 1
            salt = _mix(_SEED, np.uint64(choice if choice < rule_count else -1))
            for j in range(shared):
                cells[i, j] = (((features[j] ^ salt) * HASH_MULTIPLIER) >> np.uint64(40)) & mask
            cells[i, shared] = _mix(salt, np.uint64(is_known)) & mask
            cells[i, shared + 1] = _mix(tag, np.uint64(is_known + 2 * (choice == 0))) & mask
            cells[i, shared + 2] = _mix(tag, ending << np.uint64(48)) & mask
            cells[i, shared + 3] = _mix(~tag, ending << np.uint64(32)) & mask
            score = 0.0
            for j in range(size):
                score += weights[cells[i, j]]
            scores[i], candidates[i, 3] = score, size
            if score > scores[best]:
                best = i
            i += 1
            for offer in range(first_offer, last_offer if i == count else 0):
                if i == count and not used & (1 << (offer - first_offer)):  # nothing else gave it
                    candidates[count, 0] = rule_count + offer
                    count += 1

        if not learning:
            choices[word] = candidates[best, 0]
        elif gold >= 0:
            peak, total = scores[best], 0.0
            for i in range(count):
                scores[i] = np.exp(scores[i] - peak)
                total += scores[i]
            for i in range(count):
                error = scores[i] / total - (i == gold)
                for j in range(candidates[i, 3] if abs(error) > 1e-3 else 0):
                    squares[cells[i, j]] += error * error
                    weights[cells[i, j]] -= _RATE * error / np.sqrt(squares[cells[i, j]])


@inlined
def _is_known(rules: _Rules, key: np.uint64, lone: Array, is_gold: bool) -> bool:
    """What only this example teaches is unknown, as it would be for a new word."""
    entry = rules.known[0][probe(rules.known[0], rules.known[1], key)]
    return bool(entry >= 0 and not (is_gold and lone[entry]))
