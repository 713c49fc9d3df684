"""The likeliest heads and labels of one sentence's words, for a person to choose among."""

from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.decoding.graph import GraphPredictor
from nmst.decoding.probabilities import Temperatures
from nmst.trees.arcs import keep_arcs
from nmst.trees.matrix_tree import marginals

_OTHER_HEADS = 4


@dataclass(frozen=True, eq=False)
class Choices:
    """For W words, H heads each: first the word's own, then the likeliest others."""

    heads: Array  # (W, H)
    head_probabilities: Array  # (W, H)
    label_probabilities: Array  # (W, H, L), given that head


def find_choices(
    batch: Batch, predictor: GraphPredictor, temperatures: Temperatures, heads: Array, kept: Array
) -> Choices:
    """Probabilities are among the trees that hold the `kept` arcs, except for those arcs' own."""
    scores, count = predictor.score(batch), len(heads)

    def head_marginals(arcs: Array) -> Array:
        """(W, W + 1): the probability of each head of each word."""
        tempered = arcs / np.float32(temperatures.arcs)
        _, flat = marginals(tempered, batch.offsets, predictor.labels.single_root)
        return flat.reshape(count + 1, -1)[1:]

    probabilities, words = head_marginals(scores.arcs), np.arange(count)
    if kept.any():
        fixed = np.append(-1, np.where(kept, heads, -1)).astype(np.int32)
        probabilities[~kept] = head_marginals(keep_arcs(scores.arcs, batch.offsets, fixed))[~kept]

    ranking = probabilities.copy()
    ranking[words, words + 1] = -1  # no word is its own head
    ranking[words, heads] = 2  # above any probability, so that the present head comes first
    listed = np.argsort(-ranking, axis=1)[:, : min(1 + _OTHER_HEADS, count)].astype(np.int32)
    by_label = predictor.label_scores(scores, batch.words.repeat(listed.shape[1]), listed.ravel())
    weights = np.exp((by_label - by_label.max(axis=1, keepdims=True)) / temperatures.labels)
    weights /= weights.sum(axis=1, keepdims=True)
    head_probabilities = probabilities[words[:, None], listed]
    return Choices(listed, head_probabilities, weights.reshape(*listed.shape, -1))
