"""Repairs trees that break the treebank's rules, or that disagree with trusted tags.

A choice of head and label costs its negative log-probability, plus penalties for those two things.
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
# How many heads a word may choose from, its own included. Other words keep theirs at first.
_HEADS_FOR_PARENT = 3  # of a word that is in a violation
_HEADS_FOR_SUSPECT = 5  # a word that is in a violation
_HEADS_FOR_CROSSING = 8  # a word whose arc crosses another
_MAX_SEARCH_NODES = 100


@dataclass(frozen=True, eq=False)
class Trees:
    """B trees of W words in all. Several may be of one sentence."""

    offsets: Array  # (B + 1,)
    words: Array  # (W,) which word of the input each is
    heads: Array
    labels: Array  # past the model's last for a kept label that it lacks


class Repairer:
    """For the trees of one batch. A word is *corrected* if its trusted tag is not the model's."""

    def __init__(
        self, rules: TreeRules, tagged: Columns, batch: Batch, scores: Scores,
        predictor: GraphPredictor, temperatures: Temperatures, kept_labels: Array | None = None,
    ):  # fmt: skip
        """`tagged` has the tags to go by. `kept_labels` are FREE where not given."""
        self._rules, self._batch, self._scores = rules, batch, scores
        self._predictor, self._temperatures, self._kept = predictor, temperatures, kept_labels
        self._word_ids = batch.words - batch.roots[batch.words]
        self._given_tags, self._tag_rows = rules.tag_rows(tagged)
        self._own_tags, self._is_corrected = self._given_tags, None
        column = "upos" if "upos" in scores.tags else "xpos"
        if column in scores.tags and tagged.column(column) is not scores.tags[column]:
            self._own_tags = rules.tags.find(scores.tags[column].hashes())
            both = np.array([self._given_tags, self._own_tags])
            is_known = ((both >= 0) & (both < rules.counts.shape[1])).all(axis=0)
            self._is_corrected = is_known & (self._given_tags != self._own_tags)

    def repaired(self, trees: Trees, arcs: Array | None) -> Trees:
        """Without `arcs`, the scores of the batch, only labels change."""
        lengths = lengths_of(trees.offsets)
        if lengths.min() > MAX_MATRIX_WORDS:
            return trees
        violations, is_violating = find_violations(
            trees.offsets, trees.heads, trees.labels, self._rules.shapes
        )
        head_offsets = self._head_offsets(trees.words, trees.heads)
        is_penalised = self._is_penalised(trees, head_offsets)
        (suspects,) = (is_violating | is_penalised).nonzero()
        if not len(suspects):
            return trees
        chosen = np.unique(trees.offsets.searchsorted(suspects, "right") - 1)
        chosen = chosen[lengths[chosen] <= MAX_MATRIX_WORDS]
        if not len(chosen):
            return trees

        head_counts = np.zeros(len(trees.words), np.int64)
        head_counts[suspects + head_offsets[suspects]] = _HEADS_FOR_PARENT
        head_counts[suspects] = _HEADS_FOR_SUSPECT
        crosses = violations[suspects, SPANS] | violations[suspects, INTRUDES]
        head_counts[suspects[crosses]] = _HEADS_FOR_CROSSING
        trees = replace(trees, heads=trees.heads.copy(), labels=trees.labels.copy())
        unrepaired = self._repair(trees, chosen, violations, is_penalised, head_counts, arcs)
        if len(unrepaired) and arcs is not None:  # which is seldom, so now any word may move
            head_counts[:], is_penalised[:] = _HEADS_FOR_CROSSING, False
            self._repair(trees, unrepaired, violations, is_penalised, head_counts, arcs)
        return trees

    def _head_offsets(self, words: Array, heads: Array) -> Array:
        """From each word to its head, and 0 for a root."""
        return (heads - self._word_ids[words]) * (heads > 0)

    def _is_penalised(self, trees: Trees, head_offsets: Array) -> Array:
        """The words whose label does not suit their tag or direction, or is near a correction."""
        rules, words = self._rules, trees.words
        width = rules.by_tag.shape[1]  # flat indices are several times as fast
        is_penalised = rules.by_tag.take(self._tag_rows[words] * width + trees.labels)
        is_penalised |= rules.directions.take(np.sign(head_offsets) * width + trees.labels)
        if self._is_corrected is not None:
            is_penalised |= self._is_corrected[words] | self._is_corrected[words + head_offsets]
        return is_penalised

    def _repair(
        self, trees: Trees, chosen: Array, violations: Array, is_penalised: Array,
        head_counts: Array, arcs: Array | None,
    ) -> Array:  # fmt: skip
        """Updates `trees` and `violations`. Gives the chosen trees that still break a rule."""
        rows, offsets = gather_sequences(trees.offsets, chosen)
        heads, labels = trees.heads[rows].astype(np.int64), trees.labels[rows].astype(np.int64)
        choices = self._choices(trees.words[rows], heads, head_counts[rows], arcs)
        remaining = repair_trees(
            offsets, heads, labels, violations[rows], is_penalised[rows], choices,
            self._rules.shapes, self._predictor.labels.single_root, _PENALTY, _MAX_SEARCH_NODES,
        )  # fmt: skip
        trees.heads[rows], trees.labels[rows], violations[rows] = heads, labels, remaining
        violating_words = np.flatnonzero(remaining) // KINDS
        return chosen[np.unique(offsets.searchsorted(violating_words, "right") - 1)]

    def _choices(self, words: Array, heads: Array, counts: Array, arcs: Array | None) -> Choices:
        """For each word its own arc, and then its best others, to make `counts` of them."""
        movable = np.flatnonzero(counts)
        words, heads = words[movable], heads[movable]
        if arcs is None:
            counts, head_costs = np.minimum(counts, 1), np.zeros(len(movable), np.float32)
        else:
            candidates, costs = self._candidate_heads(words, heads, counts[movable], arcs)
            exists = candidates >= 0
            counts[movable] = exists.sum(axis=1)
            words, heads, head_costs = (
                words.repeat(counts[movable]),
                candidates[exists],
                costs[exists],
            )
        costs = self._label_costs(words, heads)
        costs += head_costs[:, None]
        return Choices(offsets_of(counts), heads, costs, costs.min(axis=1))

    def _candidate_heads(
        self, words: Array, heads: Array, counts: Array, arcs: Array
    ) -> tuple[Array, Array]:
        """A row of heads for each word, padded with -1, and what each costs more than its own."""
        offsets, word_ids = self._batch.offsets, self._word_ids[words]
        sentences = offsets.searchsorted(self._batch.words[words]) - 1
        widths = lengths_of(offsets)[sentences]
        row_starts = square_offsets(offsets)[sentences] + word_ids * widths
        candidates = np.full((len(words), _HEADS_FOR_CROSSING), -1)
        candidates[:, 0] = heads
        scores = np.full(candidates.shape, -np.inf, np.float32)
        _best_heads(arcs, row_starts, widths, word_ids, counts, candidates, scores)
        with np.errstate(invalid="ignore"):  # a kept arc may score -inf
            costs = (arcs[row_starts + heads][:, None] - scores) / self._temperatures.arcs
        costs[:, 0] = 0
        return candidates, costs

    def _label_costs(self, words: Array, heads: Array) -> Array:
        """(N, L + 1) for these arcs. The last column is for a kept label that the model lacks."""
        rules, head_offsets = self._rules, self._head_offsets(words, heads)
        scores = self._predictor.label_scores(self._scores, self._batch.words[words], heads)
        scores -= scores.max(axis=1, keepdims=True)
        scores /= self._temperatures.labels
        log_totals = np.log(np.exp(scores).sum(axis=1, keepdims=True))
        costs = np.full((len(words), len(rules.shapes.spans)), np.inf, np.float32)
        np.subtract(log_totals, scores, out=costs[:, :-1])
        if self._kept is not None:
            kept = np.flatnonzero(self._kept[words] != FREE)
            costs[kept] = np.inf
            costs[kept, self._kept[words[kept]]] = 0
        breaks_rule = rules.by_tag[self._tag_rows[words]] | rules.directions[np.sign(head_offsets)]
        costs += np.float32(_PENALTY) * breaks_rule
        if self._is_corrected is not None:
            of_word, of_child = rules.label_surprisals
            self._add_corrections(costs, self._is_corrected[words], words, of_word)
            head_words = words + head_offsets
            has_corrected_head = self._is_corrected[head_words] & (heads > 0)
            self._add_corrections(costs, has_corrected_head, head_words, of_child)
        return costs

    def _add_corrections(
        self, costs: Array, is_affected: Array, words: Array, surprisals: Array
    ) -> None:
        """By Bayes' rule, as if the model had been sure of its own tag for these words."""
        words = words[is_affected]
        change = surprisals[self._given_tags[words]] - surprisals[self._own_tags[words]]
        costs[is_affected] += _CORRECTION_WEIGHT * change


@kernel
def _best_heads(
    arcs: Array, row_starts: Array, widths: Array, word_ids: Array, counts: Array,
    found: Array, scores: Array,
) -> None:  # fmt: skip
    """Fills each word's row of `found` and `scores` from column 1, best first, by insertion."""
    for word in range(len(found)):
        if counts[word] < 2:
            continue
        for head in range(widths[word]):
            score, place = arcs[row_starts[word] + head], counts[word] - 1
            if score > scores[word, place] and head not in (found[word, 0], word_ids[word]):
                while place > 1 and scores[word, place - 1] < score:
                    found[word, place] = found[word, place - 1]
                    scores[word, place] = scores[word, place - 1]
                    place -= 1
                found[word, place], scores[word, place] = head, score
