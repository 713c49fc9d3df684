"""Classification loss."""

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import fast_kernel
from nmst.nn.activations import exp, larger
from nmst.nn.simd.emit import use_widest_vectors


def cross_entropy(
    logits: Array, targets: Array, weight: float = 1.0, smoothing: float = 0.0
) -> tuple[float, Array]:
    """The summed loss of logits (N, C), and its gradient.

    Rows whose target is -1 do not count. A logit of -inf rules its class out.
    `smoothing` is the share of a target that is spread over all classes, none ruled out.
    """
    gradient = np.empty(logits.shape, logits.dtype)
    logits, targets = np.ascontiguousarray(logits), targets.astype(np.int64)
    loss = _cross_entropy(logits, targets, float(weight), float(smoothing), gradient)
    return weight * loss, gradient


@fast_kernel
def _cross_entropy(
    logits: Array, targets: Array, weight: float, smoothing: float, gradient: Array
) -> float:
    use_widest_vectors()
    loss, classes, real = 0.0, logits.shape[1], logits.dtype.type
    for row in range(len(logits)):
        target = targets[row]
        if target < 0:
            for k in range(classes):
                gradient[row, k] = 0
            continue
        peak, logit_sum, total = logits[row, 0], real(0), real(0)
        for k in range(classes):
            peak = larger(peak, logits[row, k])
            logit_sum += logits[row, k]
        for k in range(classes):
            gradient[row, k] = exp(logits[row, k] - peak)
            total += gradient[row, k]
        factor, uniform_share = real(weight / total), real(weight * smoothing / classes)
        for k in range(classes):
            gradient[row, k] = gradient[row, k] * factor - uniform_share
        gradient[row, target] -= weight * (1 - smoothing)
        loss += np.log(total) + peak - (1 - smoothing) * logits[row, target]
        if smoothing:
            loss -= smoothing * logit_sum / classes
    return loss
