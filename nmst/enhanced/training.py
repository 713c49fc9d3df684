"""Learns an Enhancer: which paths give arcs, with what labels, and when."""

from collections import Counter
from dataclasses import replace

import numpy as np

from nmst.core.arrays import Array
from nmst.core.deps import read_deps
from nmst.core.hashing import HashIndex
from nmst.core.sentences import Sentences
from nmst.core.vocab import Vocab
from nmst.enhanced.classifier import train_weights
from nmst.enhanced.forest import Forest
from nmst.enhanced.labels import (
    IMPOSSIBLE,
    MAX_OUTCOMES,
    NO_ARC,
    NO_MARKER,
    Labeller,
    MarkerKind,
    marker_keys,
)
from nmst.enhanced.markers import learn_labeller
from nmst.enhanced.model import Enhancer
from nmst.enhanced.paths import Candidates, Paths, path_between

_MIN_PATH_USES = 2
_MIN_ARC_SHARE = 0.02  # of the pairs of words that a path joins; rarer paths cost time for nothing
_MIN_OUTCOME_USES, _MIN_OUTCOME_SHARE = 2, 0.002  # of its path's candidates
_HELD_OUT_STRIDE = 5

Outcome = tuple[int, int]  # see `Labeller.labels`


def train_enhancer(sentences: Sentences, old: Enhancer | None) -> Enhancer | None:
    arcs = read_deps(sentences)
    has_arc = np.bincount(arcs.dependents, minlength=sentences.word_count) > 0
    is_annotated = arcs.has_empty_head | has_arc
    is_annotated &= ~arcs.is_malformed
    is_annotated &= ~sentences.column("head").is_blank() & ~sentences.column("deprel").is_blank()
    whole = np.flatnonzero(np.logical_and.reduceat(is_annotated, sentences.offsets[:-1]))
    if not len(whole):
        return old
    if old is not None:
        # Keep `old`, unless a new model beats it on held-out sentences.
        held_out, others = whole[::_HELD_OUT_STRIDE], np.delete(whole, np.s_[::_HELD_OUT_STRIDE])
        if not len(others):
            return old
        trial, test = _train(sentences.select(others)), sentences.select(held_out)
        if _right_words(old, test) >= _right_words(trial, test):
            return old
    return _train(sentences.select(whole))


def _right_words(enhancer: Enhancer, gold: Sentences) -> int:
    return int((enhancer.deps(gold).hashes() == gold.column("deps").hashes()).sum())


class _GoldArcs:
    """The enhanced arcs between the nodes of a Forest. Of two for one pair, the first counts."""

    def __init__(self, sentences: Sentences, basic_labels: Vocab):
        arcs = read_deps(sentences)
        self.names = basic_labels.extended(Vocab.count(arcs.labels))
        sentence_ids = sentences.offsets.searchsorted(arcs.dependents, "right") - 1
        roots = sentences.word_count + sentence_ids
        self.dependents = arcs.dependents
        self.heads = np.where(
            arcs.heads > 0, sentences.offsets[sentence_ids] + arcs.heads - 1, roots
        )
        self.has_empty_head = arcs.has_empty_head
        self._index = HashIndex(_pair_keys(self.dependents, self.heads))
        self._labels = np.append(self.names.ids(arcs.labels), NO_ARC)

    def labels(self, dependents: Array, heads: Array) -> Array:
        return self._labels[self._index.find(_pair_keys(dependents, heads))]


def _pair_keys(dependents: Array, heads: Array) -> Array:
    return dependents.astype(np.uint64) << np.uint64(32) | heads.astype(np.uint64)


def _train(sentences: Sentences) -> Enhancer:
    basic_labels, words = Vocab.count(sentences.column("deprel")), np.arange(sentences.word_count)
    forest = Forest.of(sentences, basic_labels, with_cases=True)
    gold = _GoldArcs(sentences, basic_labels)
    labeller, singletons = learn_labeller(
        sentences, forest, len(basic_labels), gold.names, gold.labels(words, forest.parents[words])
    )
    paths, is_wanted = _useful_paths(forest, gold, len(basic_labels) + 1)
    candidates = paths.candidates(forest, len(words), is_wanted)
    # No empty nodes are predicted, so the words that hang from them would only mislead.
    candidates = candidates.select(~gold.has_empty_head[candidates.dependents])
    golds = gold.labels(candidates.dependents, candidates.heads)

    outcomes = _outcomes(forest, paths, candidates, golds, labeller, singletons)
    labeller, outcomes = _without_unused_markers(forest, candidates, labeller, outcomes)
    labels = labeller.labels(forest, candidates, outcomes)
    weights = train_weights(forest, candidates, labels, paths.end_steps, labels == golds[:, None])
    return Enhancer(basic_labels, paths, outcomes, labeller, weights)


def _useful_paths(forest: Forest, gold: _GoldArcs, label_count: int) -> tuple[Paths, Array]:
    """A trie of the paths that often give an arc, and which of its paths those are."""
    is_added = gold.heads != forest.parents[gold.dependents]
    pairs = zip(gold.dependents[is_added].tolist(), gold.heads[is_added].tolist(), strict=True)
    uses = Counter(path_between(forest, *pair) for pair in pairs)
    common = [path for path, count in uses.most_common() if path and count >= _MIN_PATH_USES]
    paths = Paths.of(common, label_count)
    found = paths.candidates(forest, len(gold.has_empty_head), np.arange(len(paths)) > 0)
    counts = np.bincount(found.paths, minlength=len(paths))
    pair_counts = dict(zip(paths.steps, counts, strict=True))
    useful = [path for path in common if uses[path] >= _MIN_ARC_SHARE * pair_counts[path]]
    paths, wanted = Paths.of(useful, label_count), set(useful)
    return paths, np.array([path in wanted for path in paths.steps])


def _outcomes(
    forest: Forest, paths: Paths, candidates: Candidates, golds: Array, labeller: Labeller,
    singletons: Array,
) -> Array:  # fmt: skip
    """For each path, the few outcomes that cover most of its gold labels."""
    # Which kinds of marker give each candidate's suffix. One that was seen once proves nothing.
    suffixed = np.flatnonzero((golds >= 0) & (labeller.suffixes[golds] >= 0))
    arcs, marker_suffixes = candidates.select(suffixed), np.append(labeller.marker_suffixes, -1)
    explains = np.zeros((len(golds), len(labeller.kinds)), bool)
    for number, kind in enumerate(labeller.kinds):
        keys = marker_keys(forest, arcs, MarkerKind(*kind), labeller.continuing)
        is_right = (
            marker_suffixes[labeller.markers.find(keys)] == labeller.suffixes[golds[suffixed]]
        )
        explains[suffixed, number] = is_right & ~np.isin(keys, singletons)

    outcomes = np.full((len(paths), MAX_OUTCOMES, 2), (IMPOSSIBLE, NO_MARKER), np.int32)
    for path in np.unique(candidates.paths).tolist():
        rows = np.flatnonzero(candidates.paths == path)
        # A basic arc can always keep its label, and any other arc can be left out.
        default = path - 1 if path <= paths.label_count else NO_ARC
        chosen = _greedy_cover(golds[rows], explains[rows], labeller.bases, default)
        outcomes[path, : len(chosen)] = chosen
    return outcomes


def _greedy_cover(golds: Array, explains: Array, bases: Array, default: int) -> list[Outcome]:
    """Keeps adding the outcome that covers the most gold labels that are not covered yet."""
    chosen = [(default, NO_MARKER)]
    min_uses = max(_MIN_OUTCOME_USES, _MIN_OUTCOME_SHARE * len(golds))
    missing = golds != default
    while missing.any() and len(chosen) < MAX_OUTCOMES:
        options: dict[Outcome, Array] = {}  # on a tie the first wins, so markers come first
        for base in np.unique(bases[golds[missing & explains.any(axis=1)]]).tolist():
            made = explains & (bases[golds] == base)[:, None]
            kind = int(made[missing].sum(axis=0).argmax())
            options[base, kind] = made[:, kind]
        labels, counts = np.unique(golds[missing], return_counts=True)
        commonest = int(labels[counts.argmax()])
        options[commonest, NO_MARKER] = golds == commonest
        best = max(options, key=lambda outcome: (options[outcome] & missing).sum())
        if (options[best] & missing).sum() < min_uses:
            break
        chosen.append(best)
        missing &= ~options[best]
    return chosen


def _without_unused_markers(
    forest: Forest, candidates: Candidates, labeller: Labeller, outcomes: Array
) -> tuple[Labeller, Array]:
    outcomes, kinds = outcomes.copy(), outcomes[..., 1]
    used = np.unique(kinds[kinds != NO_MARKER])
    outcomes[..., 1] = np.where(kinds == NO_MARKER, NO_MARKER, used.searchsorted(kinds))
    is_used = np.zeros(len(labeller.markers) + 1, bool)
    for kind in labeller.kinds[used]:
        keys = marker_keys(forest, candidates, MarkerKind(*kind), labeller.continuing)
        is_used[labeller.markers.find(keys)] = True
    markers, suffixes = labeller.markers.keys[is_used[:-1]], labeller.marker_suffixes[is_used[:-1]]
    labeller = replace(
        labeller, kinds=labeller.kinds[used], markers=HashIndex(markers), marker_suffixes=suffixes
    )
    return labeller, outcomes
