"""Fixed 64-bit hashes, and tables keyed by them. Model files depend on these values."""

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import inlined, int64, kernel

_FNV_START = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
# 2**64 over the golden ratio: multiplying by it spreads a key over all 64 bits.
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@inlined
def hash_span(data: Array, start: int, end: int) -> np.uint64:
    """FNV-1a of data[start:end]."""
    value = _FNV_START
    for position in range(start, end):  # unsigned, it needs no test for a negative index
        value = (value ^ np.uint64(data[np.uint64(position)])) * _FNV_PRIME
    return value


@kernel
def hash_spans(data: Array, starts: Array, ends: Array, hashes: Array) -> None:
    for i in range(len(starts)):
        hashes[i] = hash_span(data, starts[i], ends[i])


@inlined
def probe(slots: Array, keys: Array, key: np.uint64) -> int:
    """The slot that holds the index of `key` in `keys`, or else the free slot (-1) for it."""
    mask = len(slots) - 1
    slot = int64((key * HASH_MULTIPLIER) >> np.uint64(33)) & mask
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _insert_all(slots: Array, keys: Array, firsts: Array, numbers: Array) -> int:
    """Fills the two arrays of `distinct`, and gives the length of the first."""
    for slot in range(len(slots)):
        slots[slot] = -1
    count = 0
    for i in range(len(keys)):
        slot = probe(slots, keys, keys[i])
        if slots[slot] < 0:
            slots[slot], firsts[count], numbers[i] = i, i, count
            count += 1
        numbers[i] = numbers[slots[slot]]
    return count


def _indexed(keys: Array) -> tuple[Array, Array, Array]:
    slots = np.empty(2 << len(keys).bit_length(), np.int32)
    firsts, numbers = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)
    return slots, firsts[: _insert_all(slots, keys, firsts, numbers)], numbers


@kernel
def _find_all(slots: Array, keys: Array, wanted: Array, found: Array) -> None:
    for i in range(len(wanted)):
        found[i] = slots[probe(slots, keys, wanted[i])]


class HashIndex:
    """Finds where a uint64 key first occurs in a fixed array of keys."""

    def __init__(self, keys: Array):
        self.keys = np.ascontiguousarray(keys, np.uint64)
        self.slots = _indexed(self.keys)[0]

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, wanted: Array) -> Array:
        """Positions in the shape of `wanted`; -1 for a key that is absent."""
        found = np.empty(wanted.shape, np.int32)
        _find_all(self.slots, self.keys, wanted.ravel(), found.ravel())
        return found


def distinct(keys: Array) -> tuple[Array, Array]:
    """Where each distinct key first occurs, and for each key its number among those."""
    return _indexed(np.ascontiguousarray(keys, np.uint64))[1:]
