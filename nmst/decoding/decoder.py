"""Labelled trees from scores: within the rules, round kept arcs, the K best, with probabilities."""

import numpy as np

from nmst.core.arrays import Array, gather_sequences, offsets_of
from nmst.core.batch import Batch
from nmst.core.hashing import distinct
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.predictions import Predictions
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.decoding.graph import GraphPredictor, Scores
from nmst.decoding.kept_arcs import KeptArcs
from nmst.decoding.probabilities import Temperatures, label_probabilities
from nmst.decoding.repair import FREE, Repairer, Trees
from nmst.decoding.rules import TreeRules
from nmst.trees.arcs import arc_scores, row_widths, tree_scores
from nmst.trees.chu_liu_edmonds import best_trees
from nmst.trees.kbest import kbest_trees
from nmst.trees.matrix_tree import marginals

_SPARE_TREES = 2  # in case some outscore a repaired first tree


class TreeDecoder:
    """For one batch. Arrays named `by_rank` are (K, ...), with the best tree first."""

    def __init__(
        self, sentences: Sentences, tagged: Sentences, batch: Batch, scores: Scores,
        predictor: GraphPredictor, temperatures: Temperatures, rules: TreeRules | None,
        *, keep_arcs: bool,
    ):  # fmt: skip
        """`tagged` are the sentences with the tags that the rules go by."""
        self._sentences, self._batch, self._scores = sentences, batch, scores
        self._predictor, self._labels = predictor, predictor.labels
        self._temperatures = temperatures
        self._arcs = scores.arcs
        self._kept = self._kept_labels = self._repairer = None
        if keep_arcs:
            self._kept = KeptArcs.of(sentences, self._labels)
            self._arcs = self._kept.restrict(scores.arcs, batch)
            ids = self._labels.vocab.ids(sentences.column("deprel"))
            ids[ids < 0] = len(self._labels)  # which stands for any label that the model lacks
            self._kept_labels = np.where(self._kept.has_label, ids, FREE)
        if rules is not None:
            self._repairer = Repairer(
                rules, tagged, batch, scores, predictor, temperatures, self._kept_labels
            )

    def predictions(
        self, columns: dict[str, Strings], *, confidence: bool, kbest: int | None
    ) -> Predictions:
        """The trees, beside the other new `columns`.

        Probabilities are among the trees that hold the kept arcs, but for those arcs' own.
        """
        sentences, batch = self._sentences, self._batch
        unrepaired = best_trees(self._arcs, batch.offsets, self._labels.single_root)
        trees = self._labelled(unrepaired[batch.words])
        if not (confidence or kbest) or sentences.lengths.max() > MAX_MATRIX_WORDS:
            ranks = np.zeros(len(batch), np.int64) if kbest else None
            return Predictions(sentences, columns | self._columns(trees), ranks)

        best_heads = unrepaired.copy()
        best_heads[batch.words] = trees.heads
        if kbest:
            heads_by_rank, scores_by_rank, counts = self._k_best(kbest, unrepaired, best_heads)
        else:
            heads_by_rank, counts = best_heads[None], np.ones(len(batch), np.int64)
            scores_by_rank = tree_scores(self._arcs, batch.offsets, best_heads)[None]
        sentence_of_tree = np.arange(len(batch)).repeat(counts)
        ranks = np.arange(len(sentence_of_tree)) - offsets_of(counts)[sentence_of_tree]
        rank_of_word = ranks.repeat(sentences.lengths[sentence_of_tree])
        if kbest:
            trees = self._with_lower_ranks(trees, heads_by_rank, sentence_of_tree, rank_of_word)
            sentences = sentences.select(sentence_of_tree)
            columns = {name: column[trees.words] for name, column in columns.items()}
        found = Predictions(sentences, columns | self._columns(trees), ranks if kbest else None)

        log_partitions, arc_marginals = self._marginals(self._arcs)
        tempered = scores_by_rank[ranks, sentence_of_tree] / np.float32(self._temperatures.arcs)
        found.tree_probabilities = np.exp(tempered - log_partitions[sentence_of_tree])
        if confidence:
            by_rank = self._head_probabilities(arc_marginals, heads_by_rank)
            found.head_probabilities = by_rank[rank_of_word, batch.words[trees.words]]
            found.label_probabilities = self._label_probabilities(trees)
        return found

    def _labelled(self, heads: Array) -> Trees:
        """One tree for each sentence, repaired where it breaks a rule."""
        words = np.arange(len(heads))
        trees = Trees(self._sentences.offsets, words, heads, self._best_labels(words, heads))
        return self._repairer.repaired(trees, self._arcs) if self._repairer else trees

    def _best_labels(self, words: Array, heads: Array) -> Array:
        best = self._labels.best(self._scores.labels(self._batch.words[words], heads), heads)
        if self._kept_labels is None:
            return best
        kept = self._kept_labels[words]
        return np.where(kept == FREE, best, kept)

    def _columns(self, trees: Trees) -> dict[str, Strings]:
        """HEAD and DEPREL. A kept label stays as it is written, even if the model lacks it."""
        if self._kept is None:
            return self._labels.columns(trees.heads, trees.labels)
        is_unknown = trees.labels == len(self._labels)
        columns = self._labels.columns(trees.heads, np.where(is_unknown, 0, trees.labels))
        given = self._sentences.column("deprel")[trees.words]
        return columns | {"deprel": columns["deprel"].replaced(is_unknown, given)}

    def _k_best(self, k: int, unrepaired: Array, first: Array) -> tuple[Array, Array, Array]:
        """As `kbest_trees`, but led by `first`, the repaired tree, with none that outscore it."""
        arcs, offsets, single_root = self._arcs, self._batch.offsets, self._labels.single_root
        if (first == unrepaired).all():
            return kbest_trees(arcs, offsets, single_root, k)
        # The better heads that a repaired word passed over would make the same fault again.
        limits = np.where(first != unrepaired, arc_scores(arcs, offsets, first), np.inf)
        is_passed_over = arcs > limits.repeat(row_widths(offsets))
        allowed = np.where(is_passed_over, -np.inf, arcs).astype(arcs.dtype)
        heads, scores, _ = kbest_trees(allowed, offsets, single_root, k + _SPARE_TREES)

        first_scores = tree_scores(arcs, offsets, first)
        differs = np.logical_or.reduceat(heads != first, offsets[:-1], axis=1)
        is_usable = differs & (scores <= first_scores) & (scores > -np.inf)
        order = np.argsort(~is_usable, axis=0, kind="stable")[: k - 1]
        other_heads = np.take_along_axis(heads, order.repeat(np.diff(offsets), axis=1), axis=0)
        other_scores = np.take_along_axis(scores, order, axis=0)
        counts = np.minimum(1 + is_usable.sum(axis=0), k)
        return np.vstack([first, other_heads]), np.vstack([first_scores, other_scores]), counts

    def _with_lower_ranks(
        self, best: Trees, heads_by_rank: Array, sentence_of_tree: Array, rank_of_word: Array
    ) -> Trees:
        words, offsets = gather_sequences(self._sentences.offsets, sentence_of_tree)
        heads, labels = heads_by_rank[rank_of_word, self._batch.words[words]], best.labels[words]
        # Lower ranks repeat most arcs of the first, so only their other arcs are labelled anew.
        changed = np.flatnonzero(heads != best.heads[words])
        labels[changed] = self._best_labels(words[changed], heads[changed])
        trees = Trees(offsets, words, heads, labels)
        if self._repairer:
            is_lower = rank_of_word > 0
            labels[is_lower] = self._repairer.repaired(trees, None).labels[is_lower]
        return trees

    def _marginals(self, arcs: Array) -> tuple[Array, Array]:
        tempered = arcs / np.float32(self._temperatures.arcs)
        return marginals(tempered, self._batch.offsets, self._labels.single_root)

    def _head_probabilities(self, arc_marginals: Array, heads_by_rank: Array) -> Array:
        offsets = self._batch.offsets
        by_rank = np.stack([arc_scores(arc_marginals, offsets, heads) for heads in heads_by_rank])
        if self._kept is not None:  # among the trees that hold it, a kept arc would be certain
            _, unrestricted = self._marginals(self._scores.arcs)
            kept_rows = self._batch.words[self._kept.heads >= 0]
            by_rank[:, kept_rows] = arc_scores(unrestricted, offsets, heads_by_rank[0])[kept_rows]
        return by_rank

    def _label_probabilities(self, trees: Trees) -> Array:
        """A labelled arc that several trees share is scored once."""
        rows = self._batch.words[trees.words]
        keys = (rows << 32) + (trees.heads << 16) + trees.labels
        firsts, arc_of_word = distinct(keys.astype(np.uint64))
        scores = self._predictor.label_scores(self._scores, rows[firsts], trees.heads[firsts])
        labels = np.where(trees.labels < len(self._labels), trees.labels, -1)[firsts]
        return label_probabilities(scores, labels, self._temperatures.labels)[arc_of_word]
