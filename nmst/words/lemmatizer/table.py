"""A table from hashes to small numbers, such as the lemma seen most often with each form."""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex, probe
from nmst.core.state import State
from nmst.machine.jit import inlined, kernel
from nmst.words.edit_rules.keys import Keys

_SHIFT = np.uint64(31)
_NO_ENTRIES = np.empty(0, np.uint64), np.empty(0, np.int32)


def paired(first: Array, second: Array) -> Array:
    """One uint64 key for each pair of keys or small numbers."""
    return np.asarray(pair_key(first, second.astype(np.uint64, copy=False)))


@inlined
def pair_key(first: Keys, second: Keys) -> Keys:
    """`paired`, for uint64 alone, and so for kernels too."""
    return (first ^ (first >> _SHIFT)) * HASH_MULTIPLIER + second


@kernel
def _fill_missing(
    slots: Array, keys: Array, values: Array, firsts: Array, seconds: Array, found: Array
) -> None:
    for i in range(len(found)):
        if found[i] < 0:
            found[i] = values[slots[probe(slots, keys, pair_key(firsts[i], seconds[i]))]]


class HashTable:
    def __init__(self, keys: Array, values: Array):
        self._index = HashIndex(keys)
        self._values = np.append(values, -1).astype(np.int32)  # an absent key finds the last

    @classmethod
    def of_commonest(cls, keys: Array, values: Array, defaults: Array | None = None) -> "HashTable":
        """Each key's commonest value, unless that is the one that `defaults` gives it anyway."""
        _, firsts, counts = np.unique(paired(keys, values), return_index=True, return_counts=True)
        ranked = firsts[np.lexsort((firsts, -counts))]
        winners = ranked[np.unique(keys[ranked], return_index=True)[1]]
        if defaults is not None:
            winners = winners[values[winners] != defaults[winners]]
        return cls(keys[winners], values[winners])

    @property
    def keys(self) -> Array:
        return self._index.keys

    @property
    def values(self) -> Array:
        return self._values[:-1]

    def over(self, other: "HashTable") -> "HashTable":
        """With the entries of `other` for the keys that are absent here."""
        kept = self.get(other.keys) < 0
        return HashTable(
            np.concatenate([self.keys, other.keys[kept]]),
            np.concatenate([self.values, other.values[kept]]),
        )

    def get(self, keys: Array) -> Array:
        """-1 for a key that is absent."""
        return self._values.take(self._index.find(keys))

    def fill_missing(self, found: Array, firsts: Array, seconds: Array) -> None:
        """Wherever `found` is -1, puts the value of the `paired` keys there."""
        _fill_missing(self._index.slots, self._index.keys, self._values, firsts, seconds, found)

    def state(self, likely: tuple[Array, Array] = _NO_ENTRIES) -> State:
        """Saves only a flag for each entry that is among the `likely` keys and values.

        The caller must rebuild those on loading. This saves room, since hashes do not compress.
        """
        keys, values = likely
        is_entry = self.get(keys) == values
        others = HashIndex(keys[is_entry]).find(self.keys) < 0
        arrays = {"is_entry": is_entry, "keys": self.keys[others], "values": self.values[others]}
        return State({}, arrays)

    @classmethod
    def from_state(
        cls, state: State, value_count: int, likely: tuple[Array, Array] = _NO_ENTRIES
    ) -> "HashTable":
        is_entry = state.array("is_entry", bool, likely[0].shape)
        keys = state.array("keys", np.uint64, (None,))
        values = state.indices("values", keys.shape, 0, value_count)
        return cls(np.append(likely[0][is_entry], keys), np.append(likely[1][is_entry], values))
