"""A side task of training: each direction of the first layer guesses the word that it meets next.

It guesses that word's tag, and its label with the side of its head. A state that foresees these
knows what is still open in the sentence. Parsing needs none of it, so its weights are not saved.
"""

import numpy as np

from nmst.core.arrays import Array
from nmst.nn.losses import cross_entropy
from nmst.nn.param import Param

_CLASSES = 64  # of each of the two guesses; the last is for all rare values
OUTPUTS = 2 * _CLASSES


def _by_frequency(ids: Array) -> Array:
    """Ids of -1 stay so."""
    counts = np.bincount(ids[ids >= 0])
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.append(ranks.clip(max=_CLASSES - 1), -1)[ids]


def neighbour_classes(tags: Array, labels: Array, heads: Array, offsets: Array) -> Array:
    """(W, 2, 2): the two classes of the next word, and of the one before. -1 where unknown."""
    positions = np.arange(1, len(heads) + 1) - np.repeat(offsets[:-1], np.diff(offsets))
    arcs = np.where((labels >= 0) & (heads >= 0), 2 * labels + (heads > positions), -1)
    own = np.column_stack([_by_frequency(tags), _by_frequency(arcs)]).astype(np.int8)
    classes = np.stack([np.roll(own, -1, axis=0), np.roll(own, 1, axis=0)], axis=1)
    classes[offsets[1:] - 1, 0] = classes[offsets[:-1], 1] = -1
    return classes


def neighbour_loss(W: Param, states: Array, classes: Array, weight: float) -> tuple[float, Array]:
    """The loss and its gradient, for a BiLSTM's states (R, 2H) and W (2, H, OUTPUTS)."""
    by_side = states.reshape(len(states), 2, -1).swapaxes(0, 1)
    scores = (by_side @ W.value).reshape(-1, _CLASSES)
    loss, d_scores = cross_entropy(scores, classes.swapaxes(0, 1).ravel(), weight)
    d_scores = d_scores.reshape(2, len(states), OUTPUTS)
    W.grad += by_side.swapaxes(1, 2) @ d_scores
    return loss, np.hstack([*d_scores @ W.value.swapaxes(1, 2)])
