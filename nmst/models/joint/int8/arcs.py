"""A score for every arc."""

import numpy as np

from nmst.core.arrays import Array, Arrays, lengths_of, square_offsets
from nmst.machine.jit import int64, kernel
from nmst.models.joint.heads import DISTANCES
from nmst.nn.simd.int8 import (
    Activations,
    Affine,
    Weights,
    multiply,
    padded,
    side_by_side,
)
from nmst.nn.simd.lanes import LANES, broadcast, fma, load, maximum, reduce_sum, reduce_sums, store
from nmst.nn.simd.tiling import aligned_empty

_ROWS = 96


class ArcScorer:
    """The ReLU scorer of `pairs.score_pairs`."""

    def __init__(self, dependent: Affine, head: Affine, distances: Array, w: Array):
        self._roles = side_by_side((-dependent[0], -dependent[1]), head)
        self._distances, self._w = padded(distances, LANES), padded(w[None], LANES)

    def __call__(self, encoded: Activations, offsets: Array) -> Array:
        scores = np.zeros(square_offsets(offsets)[-1], np.float32)
        longest = lengths_of(offsets).max()
        buckets = DISTANCES.of(np.array(longest), np.arange(2 * longest))
        roles = aligned_empty((_ROWS + longest, len(self._roles.bias)))
        scorer, scratch = (
            (self._distances, self._w, buckets),
            (roles, aligned_empty((longest, LANES))),
        )
        _arcs(encoded, offsets, self._roles, scorer, scores, scratch)
        return scores


@kernel
def _arcs(
    encoded: Activations,
    offsets: Array,
    weights: Weights,
    scorer: Arrays,
    scores: Array,
    scratch: Arrays,
) -> None:
    """relu(d + h + r) = max(h + r, -d) + d, which is an addition less for each arc.

    So `weights` give -d, and `own_sums` hold w * d.
    Loads are the limit, so arcs go two dependents by two heads, which share some of theirs.
    `buckets` has distance 0 in its middle. Unsigned indices spare the test for negative ones.
    """
    (distances, w, buckets), (roles, own_sums) = scorer, scratch
    width, midpoint = w.shape[1], len(buckets) // 2
    first_row = ready = at = int64(0)
    for sentence in range(len(offsets) - 1):
        if sentence == ready:
            first_row = offsets[sentence]
            while ready < len(offsets) - 1 and offsets[ready] < first_row + _ROWS:
                ready += 1
            span = slice(first_row, offsets[ready])
            multiply(encoded.rounded[span], encoded.scales[span], weights, roles)
        root, size = offsets[sentence] - first_row, offsets[sentence + 1] - offsets[sentence]
        for d in range(1, size):
            own = from_root = broadcast(0)
            for k in range(0, width, LANES):
                by_d, wk = load(roles, root + d, k), load(w, 0, k)
                own = fma(wk, by_d, own)
                by_root = load(roles, root, width + k) + load(distances, 0, k)
                from_root = fma(wk, maximum(by_root - by_d, 0), from_root)
            store(own_sums, d, 0, 0 - own)
            scores[at + d * size] = reduce_sum(from_root)
        for pair in range(1, size if size > 2 else 0, 2):  # a lone word has no head but ROOT
            d = min(pair, size - 2)  # an odd one out overlaps the pair before it
            for other in range(1, size, 2):
                h = min(other, size - 2)
                level = buckets[np.uintp(midpoint + h - d)]
                before = buckets[np.uintp(midpoint + h - d - 1)]
                after = buckets[np.uintp(midpoint + h - d + 1)]
                to_dh = to_di = load(own_sums, d, 0)
                to_eh = to_ei = load(own_sums, d + 1, 0)
                for k in range(0, width, LANES):
                    by_d, by_e = load(roles, root + d, k), load(roles, root + d + 1, k)
                    by_h = load(roles, root + h, width + k)
                    by_i = load(roles, root + h + 1, width + k)
                    wk, by_level = load(w, 0, k), load(distances, level, k)
                    to_dh = fma(wk, maximum(by_h + by_level, by_d), to_dh)
                    to_di = fma(wk, maximum(by_i + load(distances, after, k), by_d), to_di)
                    to_eh = fma(wk, maximum(by_h + load(distances, before, k), by_e), to_eh)
                    to_ei = fma(wk, maximum(by_i + by_level, by_e), to_ei)
                of_d, of_e = at + d * size + h, at + (d + 1) * size + h
                scores[np.uintp(of_d)], scores[np.uintp(of_d + 1)] = reduce_sums(to_dh, to_di)
                scores[np.uintp(of_e)], scores[np.uintp(of_e + 1)] = reduce_sums(to_eh, to_ei)
        at += size * size
