"""A cache of results for recent words, since most words come again."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER


class Memo:
    """A direct-mapped cache of 2**bits entries. Threads may share it.

    An entry is a row of each of some arrays, and its key is any uint64 but 0.
    """

    def __init__(self, bits: int):
        self._shift, self._keys = np.uint64(64 - bits), np.zeros(1 << bits, np.uint64)
        self._tables: list[Array] = []
        self._lock = threading.Lock()

    def rows(self, keys: Array, make: Callable[[Array], Sequence[Array]]) -> list[Array]:
        """`make` computes the missing ones, from their indices in `keys`."""
        places = ((keys * HASH_MULTIPLIER) >> self._shift).view(np.int64)
        with self._lock:
            (missing,) = (self._keys.take(places) != keys).nonzero()
            found = [table.take(places, axis=0) for table in self._tables]
        if found and not len(missing):
            return found
        made, places = make(missing), places[missing]
        with self._lock:
            if not self._tables:
                self._tables = [np.zeros((len(self._keys), *a.shape[1:]), a.dtype) for a in made]
            self._keys[places] = keys[missing]
            for table, rows in zip(self._tables, made, strict=True):
                table[places] = rows
        for old, rows in zip(found, made, strict=False):
            old[missing] = rows
        return found or list(made)
