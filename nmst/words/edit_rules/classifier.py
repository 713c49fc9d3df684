"""A log-linear choice among the edit rules that fit a word."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HashIndex, distinct
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.words.edit_rules import kernels
from nmst.words.edit_rules.kernels import OLD_SUFFIX, PARTS, SUGGESTION_FEATURES
from nmst.words.edit_rules.keys import Spans, string_keys
from nmst.words.edit_rules.rule import Rule

ANY_TAG = ~np.uint64(0)

_MAX_WEIGHTS = 1 << 17
_EPOCHS = 10
_INITIAL_SQUARED_GRADIENT = 0.5
_WEIGHT_STEP = 1 / 16  # weights are rounded to multiples of this, so that files compress well
_NO_KEYS = np.empty(0, np.uint64)
_NO_FEATURES = np.empty((0, SUGGESTION_FEATURES), np.uint64)
_NOT_LEARNING = kernels.Learning(np.empty(0, np.float32), np.empty(0, bool))


class Suggestions(NamedTuple):
    """Results from another source than the rules, with features. They compete with the rules'."""

    offsets: Array  # (N + 1,) each word's first
    results: Strings
    features: Array  # uint64 (len(results), SUGGESTION_FEATURES)


class Evidence(NamedTuple):
    """Further signs of a right result. Whoever gives them also saves them."""

    tagged: Array  # `tagged_keys` of the known strings, with the first contexts that they have
    rule_tags: Array  # for each rule, the `tag_bit` of each first context that it is tried in
    in_text: Array  # a Bloom filter of the words of plain text, or an empty array


class EditRules:
    """Rule 0 changes nothing.

    The choice weighs the ends of the word, whether the result is among the `known` strings, and
    the word's contexts. Those are uint64 (N, 2 to 6): the first two, such as a tag and a full
    analysis, are crossed with the word's suffixes, and any others with the whole word.
    """

    def __init__(self, rules: Sequence[Rule], known: Strings, weights: Array):
        if not rules or rules[0] != Rule() or len(weights).bit_count() != 1:
            raise ValueError("the edit rules are incomplete")
        self.rules, self.known, self._weights = rules, known, weights
        self.known_index = HashIndex(string_keys(known))
        self._parts = Strings.from_list(part for rule in rules for part in rule[:4])
        self._table = _rule_table(rules, self._parts)
        self.evidence = Evidence(_NO_KEYS, self._table.tag_bits, _NO_KEYS)
        self._tagged_index = HashIndex(_NO_KEYS)

    def with_evidence(self, evidence: Evidence) -> "EditRules":
        model = copy.copy(self)
        model.evidence, model._tagged_index = evidence, HashIndex(evidence.tagged)
        model._table = self._table._replace(tag_bits=evidence.rule_tags)
        return model

    @classmethod
    def train(
        cls, rules: Sequence[Rule], known: Strings, uses: Array, words: Strings, contexts: Array,
        golds: Array, start: "EditRules | None" = None, evidence: Evidence | None = None,
        suggestions: Suggestions | None = None,
    ) -> "EditRules":  # fmt: skip
        """`uses` counts the examples that give each known string, and then each tagged one.

        A gold is as `choose` gives it, or -1 to skip the word. Training may go on from `start`,
        if `rules` begin with its rules.
        """
        size = min(_MAX_WEIGHTS, 16 << len(words).bit_length(), 256 << len(rules).bit_length())
        weights = start._weights if start else np.zeros(1, np.float32)
        # A feature's index is its masked hash, so a table that repeats itself scores the same.
        weights = np.resize(weights, max(size, len(weights)))
        model = cls(rules, known, weights)
        model = model.with_evidence(evidence) if evidence else model
        # Large old weights start with a large sum, so that they move slowly.
        squared_gradients = _INITIAL_SQUARED_GRADIENT + np.abs(weights) / kernels.LEARNING_RATE
        rng, examples = np.random.default_rng(0), np.flatnonzero(golds >= 0)
        order = np.concatenate([rng.permutation(examples) for _ in range(_EPOCHS)])
        learning = kernels.Learning(squared_gradients, uses == 1)
        model._run(words, contexts, suggestions, order, golds.astype(np.int32), learning)
        weights[:] = rounded(weights)
        return model

    def choose(
        self, words: Strings, contexts: Array, suggestions: Suggestions | None = None
    ) -> Array:
        """For each word the best rule, or the number of rules plus that of the best suggestion."""
        choices = np.zeros(len(words), np.int32)
        self._run(words, contexts, suggestions, np.arange(len(words)), choices, _NOT_LEARNING)
        return choices

    def find(self, strings: Strings) -> Array:
        """The index of each in `known`, or -1."""
        return self.known_index.find(string_keys(strings))

    def apply(self, words: Strings, choices: Array) -> Strings:
        if not np.count_nonzero(choices):
            return words
        parts = [self._parts[rows] for rows in PARTS * choices + np.arange(PARTS)[:, None]]
        old_prefixes, new_prefixes, old_suffixes, new_suffixes = parts
        stems = words.trimmed(old_prefixes.sizes, old_suffixes.sizes)
        return Strings.joined(new_prefixes, stems, new_suffixes)

    def _run(
        self, words: Strings, contexts: Array, suggestions: Suggestions | None, order: Array,
        choices: Array, learning: kernels.Learning,
    ) -> None:  # fmt: skip
        if suggestions is None:
            offsets, keys, features = np.zeros(len(words) + 1, np.int64), _NO_KEYS, _NO_FEATURES
        else:
            offsets, results, features = suggestions
            keys = string_keys(results)
        suggested = kernels.SuggestedResults(offsets, keys, features)
        plain, tagged = self.known_index, self._tagged_index
        known = kernels.KnownWords(
            plain.slots, plain.keys, tagged.slots, tagged.keys, self.evidence.in_text
        )
        kernels.choose_or_learn(
            Spans.of(words), np.ascontiguousarray(contexts), suggested, order, choices,
            self._table, known, self._weights, learning, kernels.Candidates.empty(),
        )  # fmt: skip

    def state(self) -> State:
        """Without the `evidence`."""
        state = State()
        state.put_strings("parts", self._parts)
        state.put_strings("known", self.known)
        state.arrays["has_stem"] = self._table.has_stem.astype(np.int32)
        state.arrays["weights"] = self._weights.astype(np.float16)
        return state

    @classmethod
    def from_state(cls, state: State) -> "EditRules":
        parts = state.fields("parts", whole=False).to_list()
        has_stem = state.indices("has_stem", (None,), 0, 2).astype(bool).tolist()
        columns = [parts[part::PARTS] for part in range(PARTS)]
        rules = [Rule._make(row) for row in zip(*columns, has_stem, strict=True)]
        weights = state.array("weights", np.float16, (None,)).astype(np.float32)
        return cls(rules, state.fields("known"), weights)


def rounded(weights: Array) -> Array:
    """Weights as they are saved."""
    steps = np.rint(weights / _WEIGHT_STEP).astype(np.int32)  # which also does away with -0.0
    return (steps * _WEIGHT_STEP).astype(np.float16).astype(np.float32)


def _rule_table(rules: Sequence[Rule], parts: Strings) -> kernels.RuleTable:
    suffixes = parts[PARTS * np.arange(len(rules)) + OLD_SUFFIX]
    by_suffix = HashIndex(string_keys(suffixes, backwards=True))
    suffix_ids = distinct(by_suffix.keys)[1]
    order = np.argsort(suffix_ids, kind="stable")
    shares_suffix = np.diff(suffix_ids[order]) == 0
    next_with_suffix = np.full(len(rules), -1)
    next_with_suffix[order[:-1][shares_suffix]] = order[1:][shares_suffix]
    return kernels.RuleTable(
        parts=Spans.of(parts),
        has_stem=np.array([rule.has_stem for rule in rules]),
        suffix_slots=by_suffix.slots,
        suffix_keys=by_suffix.keys,
        next_with_suffix=next_with_suffix,
        longest_suffix=int(suffixes.sizes.max()),
        tag_bits=np.full(len(rules), ANY_TAG),
    )
