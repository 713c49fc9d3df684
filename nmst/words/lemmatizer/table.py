"""A table from hashes to the value seen most often with each."""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex
from nmst.core.state import State

_SHIFT = np.uint64(31)


def paired(first: Array, second: Array) -> Array:
    """One uint64 key for each pair of keys or small numbers."""
    return (first ^ (first >> _SHIFT)) * HASH_MULTIPLIER + second.astype(np.uint64, copy=False)


class MajorityTable:
    def __init__(self, keys: Array, values: Array):
        self._index = HashIndex(keys)
        self._values = np.append(values, -1).astype(np.int32)

    @classmethod
    def count(cls, keys: Array, values: Array, defaults: Array | None = None) -> "MajorityTable":
        """Leaves out a key whose value is the one that `defaults` gives it anyway."""
        _, firsts, counts = np.unique(paired(keys, values), return_index=True, return_counts=True)
        ranked = firsts[np.lexsort((firsts, -counts))]
        winners = ranked[np.unique(keys[ranked], return_index=True)[1]]
        if defaults is not None:
            winners = winners[values[winners] != defaults[winners]]
        return cls(keys[winners], values[winners])

    def over(self, other: "MajorityTable") -> "MajorityTable":
        """With the entries of `other` for the keys that are absent here."""
        kept = self.get(other._index.keys) < 0
        return MajorityTable(
            np.concatenate([self._index.keys, other._index.keys[kept]]),
            np.concatenate([self._values[:-1], other._values[:-1][kept]]),
        )

    def get(self, keys: Array) -> Array:
        """-1 for a key that is absent."""
        return self._values.take(self._index.find(keys))

    def state(self) -> State:
        return State({}, {"keys": self._index.keys, "values": self._values[:-1]})

    @classmethod
    def from_state(cls, state: State, value_count: int) -> "MajorityTable":
        keys = state.array("keys", np.uint64, (None,))
        return cls(keys, state.indices("values", keys.shape, 0, value_count))
