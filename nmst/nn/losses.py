"""Classification loss."""

import numpy as np

from nmst.core.arrays import Array


def cross_entropy(
    logits: Array, targets: Array, weight: float = 1.0, smoothing: float = 0.0
) -> tuple[float, Array]:
    """The summed loss of logits (N, C), and its gradient.

    Rows whose target is -1 do not count. A logit of -inf rules its class out.
    `smoothing` is the share of a target that is spread over all classes, none ruled out.
    """
    rows = np.flatnonzero(targets >= 0)
    gradient = logits - logits.max(axis=1, keepdims=True)
    gold = gradient[rows, targets[rows]]
    if smoothing:
        gold += smoothing * (gradient.mean(axis=1)[rows] - gold)
    np.exp(gradient, out=gradient)
    totals = gradient.sum(axis=1)
    gradient *= ((targets >= 0) / totals * weight)[:, None]
    gradient[rows, targets[rows]] -= weight * (1 - smoothing)
    if smoothing:
        share = gradient.dtype.type(weight * smoothing / logits.shape[1])
        gradient -= (targets >= 0)[:, None] * share
    return weight * float((np.log(totals[rows]) - gold).sum()), gradient
