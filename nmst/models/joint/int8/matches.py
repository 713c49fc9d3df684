"""The dot products that a pretrained encoder's model adds to its arc scores."""

from nmst.core.arrays import Array
from nmst.machine.jit import kernel
from nmst.nn.simd.int8 import Activations, Affine, multiply, side_by_side
from nmst.nn.simd.lanes import LANES, broadcast, fma, load, reduce_sum
from nmst.nn.simd.tiling import aligned_empty


class DotProductScorer:
    """`matching.pair_products`."""

    def __init__(self, dependent: Affine, head: Affine):
        self._roles, width = side_by_side(dependent, head), len(head[1])
        self._width, self._scale = width + -width % LANES, width**-0.5

    def add(self, encoded: Activations, offsets: Array, scores: Array) -> None:
        roles = aligned_empty((len(encoded.rounded), len(self._roles.bias)))
        multiply(encoded.rounded, encoded.scales, self._roles, roles)
        _add_products(roles, self._width, self._scale, offsets, scores)


@kernel
def _add_products(roles: Array, width: int, scale: float, offsets: Array, scores: Array) -> None:
    at = 0
    for sentence in range(len(offsets) - 1):
        for d in range(offsets[sentence], offsets[sentence + 1]):
            for h in range(offsets[sentence], offsets[sentence + 1]):
                sums = broadcast(0)
                for k in range(0, width, LANES):
                    sums = fma(load(roles, d, k), load(roles, h, width + k), sums)
                scores[at] += scale * reduce_sum(sums)
                at += 1
