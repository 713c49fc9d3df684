"""Score matrices that are hard in different ways, and batches of them."""

import numpy as np
import pytest

from nmst.core.arrays import offsets_of, square_offsets

SCORES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "peaked": lambda rng, shape: rng.normal(size=shape) * 30,
    "near underflow": lambda rng, shape: rng.normal(size=shape) * 300,
    "huge": lambda rng, shape: rng.uniform(-1e4, 1e4, shape),
    "equal": lambda rng, shape: np.zeros(shape),
    "ties": lambda rng, shape: rng.integers(3, size=shape),
    "huge ties": lambda rng, shape: rng.integers(-1, 2, shape) * 1e4,
    "tiers": lambda rng, shape: rng.integers(-3, 4, shape) * 240 + rng.normal(size=shape),
}

each_kind = pytest.mark.parametrize("kind", SCORES)
each_root_rule = pytest.mark.parametrize("single_root", [True, False])


def random_block(rng, words, kind="normal", forbidden=0.0, dtype=np.float64):
    """Row 0 and the diagonal hold junk."""
    m = words + 1
    block = SCORES[kind](rng, (m, m)).astype(dtype)
    block[rng.random((m, m)) < forbidden] = -np.inf
    junk = [np.nan, np.inf, -np.inf, 1e30, 0]
    block[0] = rng.choice(junk, m)
    np.fill_diagonal(block, rng.choice(junk, m))
    return block


def short_blocks(kind, dtype=np.float64, repeats=6):
    """Sentences of up to 6 words, with no, some and most arcs forbidden."""
    rng = np.random.default_rng(list(SCORES).index(kind))
    return [
        random_block(rng, words, kind, forbidden, dtype)
        for _ in range(repeats)
        for forbidden in (0, 0.3, 0.6)
        for words in rng.permutation(7)
    ]


def random_tree(rng, words):
    """Heads with a single root."""
    order = rng.permutation(words) + 1
    heads = np.full(words + 1, -1, np.int32)
    for placed, word in enumerate(order):
        heads[word] = order[rng.integers(placed)] if placed else 0
    return heads


def pack(blocks):
    offsets = offsets_of(np.array([len(block) for block in blocks]))
    return np.concatenate([block.ravel() for block in blocks]), offsets


def split_rows(values, offsets):
    return np.split(values, offsets[1:-1], axis=-1)


def split_blocks(values, offsets):
    parts = np.split(values, square_offsets(offsets)[1:-1])
    return [part.reshape(m, m) for part, m in zip(parts, np.diff(offsets), strict=True)]


def hide_heads(rng, heads, share):
    return np.where(rng.random(len(heads)) < share, -1, heads)
