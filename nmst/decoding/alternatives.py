"""Labelled trees from scores: within the rules, round kept arcs, the K best, with probabilities."""

import numpy as np

from nmst.core.arrays import Array, gather_sequences
from nmst.core.batch import Batch
from nmst.core.hashing import distinct
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.predictions import Predictions
from nmst.core.sentences import Columns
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


def find_trees(
    tagged: Predictions,
    tags: Columns,
    batch: Batch,
    scores: Scores,
    predictor: GraphPredictor,
    temperatures: Temperatures,
    rules: TreeRules | None,
    *,
    keep_arcs: bool,
    confidence: bool,
    kbest: int | None,
) -> Predictions:
    """Probabilities are among the trees that hold the kept arcs, but for those arcs' own.

    `tags` are those that the rules go by.
    """
    sentences, labels, offsets = tagged.sentences, predictor.labels, batch.offsets
    kept = KeptArcs.of(sentences, labels) if keep_arcs else None
    arcs = scores.arcs if kept is None else kept.restrict(scores.arcs, batch)
    given, repairer = None, None
    if kept is not None:
        ids = labels.vocab.ids(sentences.column("deprel"))
        given = np.where(kept.has_label, np.where(ids < 0, len(labels), ids), FREE)
    if rules is not None:
        repairer = Repairer(rules, tags, batch, scores, predictor, temperatures, given)

    def best_labels(words: Array, heads: Array) -> Array:
        best = labels.best(scores.labels(batch.words[words], heads), heads)
        return best if given is None else np.where(given[words] == FREE, best, given[words])

    plain, words = best_trees(arcs, offsets, labels.single_root), np.arange(sentences.word_count)
    heads = plain[batch.words]
    best = Trees(sentences.offsets, words, heads, best_labels(words, heads))
    best = repairer.repaired(best, arcs) if repairer else best
    by_rank, copies, columns = plain[None].copy(), sentences, tagged.columns
    by_rank[0, batch.words] = best.heads
    chosen, ranks = np.arange(len(batch)), np.zeros(len(batch), np.int64)

    feasible = sentences.lengths.max() <= MAX_MATRIX_WORDS
    if kbest and feasible:
        by_rank, totals, counts = _ranked(
            arcs, offsets, labels.single_root, kbest, plain, by_rank[0]
        )
        chosen = chosen.repeat(counts)
        ranks = np.arange(len(chosen)) - (counts.cumsum() - counts).repeat(counts)
        words, word_offsets = gather_sequences(sentences.offsets, chosen)
        word_ranks = ranks.repeat(sentences.lengths[chosen])
        heads, ids = by_rank[word_ranks, batch.words[words]], best.labels[words]
        # Lower ranks repeat most arcs of the first, so only their other arcs are labelled anew.
        changed = np.flatnonzero(heads != best.heads[words])
        ids[changed] = best_labels(words[changed], heads[changed])
        best = Trees(word_offsets, words, heads, ids)
        if repairer:
            best.labels[word_ranks > 0] = repairer.repaired(best, None).labels[word_ranks > 0]
        copies = sentences.select(chosen)
        columns = {name: column[words] for name, column in columns.items()}
    elif confidence:
        totals = tree_scores(arcs, offsets, by_rank[0])[None]

    is_known = best.labels < len(labels)
    new = labels.columns(best.heads, best.labels * is_known)
    if not is_known.all():  # the input's DEPREL stands, though it is new to the model
        new["deprel"] = new["deprel"].replaced(~is_known, copies.column("deprel"))
    trees = Predictions(copies, columns | new, ranks if kbest else None)
    if not ((confidence or kbest) and feasible):
        return trees

    temperature = np.float32(temperatures.arcs)
    log_totals, shares = marginals(arcs / temperature, offsets, labels.single_root)
    trees.tree_probabilities = np.exp(totals[ranks, chosen] / temperature - log_totals[chosen])
    if confidence:
        by_arc = np.stack([arc_scores(shares, offsets, tree) for tree in by_rank])
        if kept is not None:
            _, shares = marginals(scores.arcs / temperature, offsets, labels.single_root)
            fixed = batch.words[kept.heads >= 0]
            by_arc[:, fixed] = arc_scores(shares, offsets, by_rank[0])[fixed]
        rows = batch.words[words]
        trees.head_probabilities = by_arc[ranks.repeat(copies.lengths), rows]
        firsts, arc_of = distinct(
            ((rows << 32) + (best.heads << 16) + best.labels).astype(np.uint64)
        )
        by_label = predictor.label_scores(scores, rows[firsts], best.heads[firsts])
        written = np.where(is_known, best.labels, -1)[firsts]
        by_label = label_probabilities(by_label, written, temperatures.labels)
        trees.label_probabilities = by_label[arc_of]
    return trees


def _ranked(
    arcs: Array, offsets: Array, single_root: bool, k: int, plain: Array, first: Array
) -> tuple[Array, Array, Array]:
    """As `kbest_trees`, but led by `first`, the repaired `plain`, with none that outscore it."""
    if (first == plain).all():
        return kbest_trees(arcs, offsets, single_root, k)
    # The heads that a word passed over would make the same fault again.
    limits = np.where(first != plain, arc_scores(arcs, offsets, first), np.inf)
    allowed = np.where(arcs > limits.repeat(row_widths(offsets)), -np.inf, arcs).astype(arcs.dtype)
    by_rank, totals, _ = kbest_trees(allowed, offsets, single_root, k + _SPARE_TREES)
    best = tree_scores(arcs, offsets, first)
    differs = np.logical_or.reduceat(by_rank != first, offsets[:-1], axis=1)
    usable = differs & (totals <= best) & (totals > -np.inf)
    order = np.argsort(~usable, axis=0, kind="stable")[: k - 1]
    others = np.take_along_axis(by_rank, order.repeat(np.diff(offsets), axis=1), axis=0)
    totals = np.vstack([best, np.take_along_axis(totals, order, axis=0)])
    return np.vstack([first, others]), totals, np.minimum(1 + usable.sum(axis=0), k)
