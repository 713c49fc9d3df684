"""Unicode properties for kernels, which cannot ask `unicodedata` themselves."""

import sys
from collections.abc import Callable

import numpy as np

from nmst.core.arrays import Array


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


class CharacterClasses:
    """Gives each character a class from 1 to 255, asking `classify` when it first meets it.

    Threads may share one: at worst two of them store the same answer.
    """

    def __init__(self, classify: Callable[[str], int]):
        self._classify = classify
        self._table = np.zeros(sys.maxunicode + 1, np.uint8)

    def of(self, text: str) -> Array:
        codes = code_points(text)
        classes = self._table.take(codes)
        if b"\0" in classes.tobytes():  # a fraction of the overhead of `all`
            for code in np.unique(codes[classes == 0]).tolist():
                self._table[code] = self._classify(chr(code))
            classes = self._table.take(codes)
        return classes
