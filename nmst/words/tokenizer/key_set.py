"""A set of hash keys that takes about two bytes for each in a compressed file."""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex
from nmst.core.state import State

KEY_BITS = 27  # with 25,000 keys, one absent key in 5,000 is then taken for a present one


def shortened(keys: Array, bits: int) -> Array:
    return (keys * HASH_MULTIPLIER) >> np.uint64(64 - bits)


class KeySet:
    """Keeps only some `bits` of each uint64 key. They are sorted, and saved as differences."""

    def __init__(self, short_keys: Array, bits: int):
        self.short_keys, self.bits = short_keys, bits
        self._index = HashIndex(short_keys)

    @classmethod
    def of(cls, keys: Array, bits: int = KEY_BITS) -> tuple["KeySet", Array]:
        """The set, and for each of its members the first place in `keys` that has it."""
        short_keys, places = np.unique(shortened(keys, bits), return_index=True)
        is_usable = short_keys != 0  # callers use the key 0 for "none"
        return cls(short_keys[is_usable], bits), places[is_usable]

    def __len__(self) -> int:
        return len(self.short_keys)

    def find(self, keys: Array) -> Array:
        """The number of each key in the set, or -1."""
        return self._index.find(shortened(keys, self.bits))

    def state(self) -> State:
        differences = np.diff(self.short_keys, prepend=np.uint64(0)).astype("<u8")
        # With all first bytes together, then all second ones, the zeros compress to nothing.
        planes = differences.view(np.uint8).reshape(-1, 8).T[: -(-self.bits // 8)]
        return State({"bits": self.bits}, {"differences": np.ascontiguousarray(planes)})

    @classmethod
    def from_state(cls, state: State) -> "KeySet":
        bits = int(state.meta["bits"])
        if not 0 < bits <= 64:
            raise ValueError(f"keys cannot have {bits} bits")
        planes = state.array("differences", np.uint8, (-(-bits // 8), None))
        differences = np.zeros((planes.shape[1], 8), np.uint8)
        differences[:, : len(planes)] = planes.T
        return cls(differences.view("<u8").ravel().cumsum(dtype=np.uint64), bits)
