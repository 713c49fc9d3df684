"""A Bloom filter: a set of keys in a few bits each, with a few false positives."""

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import inlined
from nmst.words.edit_rules.keys import Keys

_BITS_PER_KEY = 8  # about 4% of other keys then seem present
_ONE, _BIT_INDEX = np.uint64(1), np.uint64(63)


def bloom_filter(keys: Array) -> Array:
    """Each key sets three bits of one uint64, so a look-up reads memory once."""
    blocks = np.zeros(len(keys) * _BITS_PER_KEY // 64 + 1, np.uint64)
    np.bitwise_or.at(blocks, _block(keys, len(blocks)), _bits(keys))
    return blocks


@inlined
def bloom_has(blocks: Array, key: np.uint64) -> bool:
    bits = _bits(key)
    return bool(blocks[_block(key, len(blocks))] & bits == bits)


@inlined
def _block(key: Keys, count: int) -> Keys:
    return ((key >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)


@inlined
def _bits(key: Keys) -> Keys:
    first, second, third = key, key >> np.uint64(6), key >> np.uint64(12)
    return (
        _ONE << (first & _BIT_INDEX) | _ONE << (second & _BIT_INDEX) | _ONE << (third & _BIT_INDEX)
    )
