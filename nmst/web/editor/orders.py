"""The orders in which a person can go through the file."""

import numpy as np

from nmst.core.arrays import Array
from nmst.web.editor.expected_errors import ExpectedErrors
from nmst.web.editor.likely_errors import LikelyErrors
from nmst.web.editor.working_copy import WorkingCopy


class Orders:
    """A sentence that was split or joined ranks as the one that it stems from."""

    def __init__(self, copy: WorkingCopy, expected: ExpectedErrors, likely: LikelyErrors):
        self._copy, self._expected, self._likely = copy, expected, likely
        self._scores: Array = np.zeros(0)
        self._positions: Array = np.zeros(0, np.int64)

    def positions(self, name: str) -> Array:
        """All sentences, by "doubt", as `nmst check` lists them ("check"), or as in the "file"."""
        if name == "file":
            return np.arange(len(self._copy))
        if name == "check":
            self._likely.start()
        scores = (self._likely if name == "check" else self._expected).values[self._copy.origins]
        if not np.array_equal(scores, self._scores):  # sorting a large file takes a while
            self._scores, self._positions = scores, np.argsort(-scores, kind="stable")
        return self._positions
