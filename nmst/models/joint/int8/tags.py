"""The best tag of each word."""

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.machine.jit import kernel
from nmst.nn.simd.int8 import (
    Activations,
    Affine,
    Weights,
    multiply,
    padded,
    product_scratch,
    quantise,
    quantise_rows,
)
from nmst.nn.simd.int8_tiles import PANEL
from nmst.nn.simd.lanes import LANES, broadcast, load, maximum, reduce_max, where_greater

_ROWS = 48
_LOWEST = np.finfo(np.float32).min


class Tagger:
    def __init__(self, role: Affine, W: Array):
        self._role = quantise(*role)
        self._output = quantise(padded(W, PANEL, 1))
        self._output.bias[W.shape[1] :] = _LOWEST

    def __call__(self, encoded: Activations) -> Array:
        """The best tag of each row."""
        tags = np.empty(len(encoded.rounded), np.int64)
        scratch = *product_scratch(_ROWS, self._output), np.arange(LANES, dtype=np.float32)[None]
        _tags(encoded, self._role, self._output, tags, scratch)
        return tags


@kernel
def _tags(
    encoded: Activations, role: Weights, output: Weights, tags: Array, scratch: Arrays
) -> None:
    hidden, rounded, scales, scores, lane_numbers = scratch
    for first in range(0, len(tags), _ROWS):
        count = min(_ROWS, len(tags) - first)
        multiply(encoded.rounded[first : first + count], encoded.scales[first:], role, hidden)
        quantise_rows(hidden[:count], rounded, scales)
        multiply(rounded[:count], scales, output, scores)
        for i in range(count):
            best, places = broadcast(_LOWEST), broadcast(0)
            place = 0 - load(lane_numbers, 0, 0)  # negated, so that the first is the largest
            for k in range(0, scores.shape[1], LANES):
                places = where_greater(load(scores, i, k), best, place, places)
                best, place = maximum(load(scores, i, k), best), place - LANES
            tags[first + i] = -reduce_max(where_greater(reduce_max(best), best, _LOWEST, places))
