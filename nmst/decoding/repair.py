"""Brings trees within the rules, and into line with the tags that a user has corrected.

A choice of head and label costs its negative log-probability, plus what rules and corrections add.
"""

from dataclasses import dataclass, replace

import numpy as np

from nmst.core.arrays import Array, gather_sequences, lengths_of, offsets_of, square_offsets
from nmst.core.batch import Batch
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.sentences import Columns
from nmst.decoding.graph import GraphPredictor, Scores
from nmst.decoding.probabilities import Temperatures
from nmst.decoding.rules import TreeRules
from nmst.machine.jit import kernel
from nmst.trees.repair import Choices, repair_trees
from nmst.trees.violations import INTRUDES, KINDS, SPANS, find_violations

FREE = -1
_PENALTY = 20.0  # for breaking a rule, in nats
_CORRECTION_WEIGHT = 0.45  # below 1, since a word's label and its children's are not independent
# How many heads a word may choose from, its own included: if it is the head of a word in a fault,
# if it is in one itself, and if its arc crosses another. Others stay at first.
_HEADS_ABOVE, _HEADS_WITHIN, _HEADS_CROSSING = 3, 5, 8
_MAX_NODES = 100


@dataclass(frozen=True, eq=False)
class Trees:
    """B trees of W words in all. Several may be of one sentence."""

    offsets: Array  # (B + 1,)
    words: Array  # (W,) which word of the input each is
    heads: Array
    labels: Array  # past the model's last for a kept label that it lacks


class Repairer:
    """For the trees of one batch."""

    def __init__(
        self, rules: TreeRules, tagged: Columns, batch: Batch, scores: Scores,
        predictor: GraphPredictor, temperatures: Temperatures, kept_labels: Array | None = None,
    ):  # fmt: skip
        """`tagged` has the tags to go by. `kept_labels` are FREE where not given."""
        self._rules, self._batch, self._scores = rules, batch, scores
        self._predictor, self._temperatures, self._kept = predictor, temperatures, kept_labels
        self._numbers = (np.arange(batch.rows) - batch.roots)[batch.words]
        given, self._tag_rows = rules.tag_rows(tagged)
        guessed, column = given, "upos" if "upos" in scores.tags else "xpos"
        if column in scores.tags and tagged.column(column) is not scores.tags[column]:
            guessed = rules.tags.find(scores.tags[column].hashes())
        both = np.array([given, guessed])
        is_known = ((both >= 0) & (both < rules.counts.shape[1])).all(axis=0)
        self._is_corrected, self._coarse_tags = is_known & (given != guessed), both

    def repaired(self, trees: Trees, arcs: Array | None) -> Trees:
        """Without `arcs`, the scores of the batch, only labels change."""
        rules, words, lengths = self._rules, trees.words, lengths_of(trees.offsets)
        if lengths.min() > MAX_MATRIX_WORDS:
            return trees
        faults, involved = find_violations(trees.offsets, trees.heads, trees.labels, rules.shapes)
        own_numbers = self._numbers[words]
        steps = (trees.heads - own_numbers) * (trees.heads > 0)  # to the head, unless it is ROOT
        size = rules.by_tag.shape[1]  # flat indices are several times as fast
        may_improve = rules.by_tag.take(self._tag_rows[words] * size + trees.labels)
        may_improve |= rules.directions.take(np.sign(steps) * size + trees.labels)
        if self._is_corrected.any():
            may_improve |= self._is_corrected[words] | self._is_corrected[words + steps]
        if not len(suspects := (involved | may_improve).nonzero()[0]):
            return trees
        chosen = np.unique(trees.offsets.searchsorted(suspects, "right") - 1)
        if not len(chosen := chosen[lengths[chosen] <= MAX_MATRIX_WORDS]):
            return trees

        counts = np.zeros(len(words), np.int64)
        counts[suspects + steps[suspects]], counts[suspects] = _HEADS_ABOVE, _HEADS_WITHIN
        counts[suspects[faults[suspects, SPANS] | faults[suspects, INTRUDES]]] = _HEADS_CROSSING
        trees = replace(trees, heads=trees.heads.copy(), labels=trees.labels.copy())
        left = self._mend(trees, chosen, faults, may_improve, counts, arcs)
        if len(left) and arcs is not None:  # seldom, so now any word may move
            counts[:], may_improve[:] = _HEADS_CROSSING, False
            self._mend(trees, left, faults, may_improve, counts, arcs)
        return trees

    def _mend(
        self, trees: Trees, chosen: Array, faults: Array, may_improve: Array, counts: Array,
        arcs: Array | None,
    ) -> Array:  # fmt: skip
        """Updates `trees` and `faults`. Gives those of the chosen trees that still have one."""
        places, offsets = gather_sequences(trees.offsets, chosen)
        heads, labels = trees.heads[places].astype(np.int64), trees.labels[places].astype(np.int64)
        choices = self._choices(trees.words[places], heads, counts[places], arcs)
        faults[places] = left = repair_trees(
            offsets, heads, labels, faults[places], may_improve[places], choices,
            self._rules.shapes, self._predictor.labels.single_root, _PENALTY, _MAX_NODES,
        )  # fmt: skip
        trees.heads[places], trees.labels[places] = heads, labels
        return chosen[np.unique(offsets.searchsorted(np.flatnonzero(left) // KINDS, "right") - 1)]

    def _choices(self, words: Array, heads: Array, counts: Array, arcs: Array | None) -> Choices:
        """Each word's own arc, and then its best others, to make `counts`."""
        batch, movable = self._batch, np.flatnonzero(counts)
        words, heads, gaps = words[movable], heads[movable], np.zeros(len(movable), np.float32)
        if arcs is None:
            counts = np.minimum(counts, 1)
        else:
            sentences = batch.offsets.searchsorted(batch.words[words]) - 1
            sizes, numbers = np.diff(batch.offsets)[sentences], self._numbers[words]
            starts = square_offsets(batch.offsets)[sentences] + numbers * sizes
            found = np.full((len(words), _HEADS_CROSSING), -1)
            found[:, 0], scores = heads, np.full(found.shape, -np.inf, np.float32)
            _best_heads(arcs, starts, sizes, numbers, counts[movable], found, scores)
            counts[movable] = (found >= 0).sum(axis=1)
            with np.errstate(invalid="ignore"):  # a kept arc may score -inf
                scores = (arcs[starts + heads][:, None] - scores) / self._temperatures.arcs
            scores[:, 0] = 0
            words, heads, gaps = (
                words.repeat(counts[movable]),
                found[found >= 0],
                scores[found >= 0],
            )
        costs = self._label_costs(words, heads)
        costs += gaps[:, None]
        return Choices(offsets_of(counts), heads, costs, costs.min(axis=1))

    def _label_costs(self, words: Array, heads: Array) -> Array:
        rules, steps = self._rules, (heads - self._numbers[words]) * (heads > 0)
        scores = self._predictor.label_scores(self._scores, self._batch.words[words], heads)
        scores -= scores.max(axis=1, keepdims=True)
        scores /= self._temperatures.labels
        costs = np.full((len(words), len(rules.shapes.spans)), np.inf, np.float32)
        np.subtract(np.log(np.exp(scores).sum(axis=1, keepdims=True)), scores, out=costs[:, :-1])
        if self._kept is not None:
            kept = np.flatnonzero(self._kept[words] != FREE)
            costs[kept] = np.inf
            costs[kept, self._kept[words[kept]]] = 0
        breaks = rules.by_tag[self._tag_rows[words]] | rules.directions[np.sign(steps)]
        costs += np.float32(_PENALTY) * breaks
        # Bayes' rule, as if the model had been sure of its own tag.
        for role, whose in enumerate([words, words + steps]):
            arcs = np.flatnonzero(self._is_corrected[whose] & (heads >= role))
            given, guessed = rules.surprises[role][self._coarse_tags[:, whose[arcs]]]
            costs[arcs] += _CORRECTION_WEIGHT * (given - guessed)
        return costs


@kernel
def _best_heads(
    arcs: Array, starts: Array, sizes: Array, numbers: Array, counts: Array,
    found: Array, scores: Array,
) -> None:  # fmt: skip
    """Fills each word's row of `found` and `scores` from column 1, best first."""
    for word in range(len(found)):
        for head in range(sizes[word] if counts[word] > 1 else 0):
            score, place = arcs[starts[word] + head], counts[word] - 1
            if score > scores[word, place] and head not in (found[word, 0], numbers[word]):
                while place > 1 and scores[word, place - 1] < score:
                    found[word, place] = found[word, place - 1]
                    scores[word, place] = scores[word, place - 1]
                    place -= 1
                found[word, place], scores[word, place] = head, score
