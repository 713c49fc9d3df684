"""Decides whether sentences with several roots are a treebank's convention, or errors."""

import logging

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences

_RARE_SHARE = 0.02  # one sentence plus this share of all may be errors
_MIN_SENTENCES = 10  # with fewer, nothing is rare
_LISTED_SENTENCES = 10

log = logging.getLogger(__name__)


class RootCount:
    def __init__(self) -> None:
        self._several: list[Array] = []
        self._places: list[str] = []

    def add(self, chunk: Sentences) -> None:
        is_root = chunk.column("head").numbers() == 0
        self._several.append(np.add.reduceat(is_root, chunk.offsets[:-1]) > 1)
        room = _LISTED_SENTENCES - len(self._places)
        for sentence in np.flatnonzero(self._several[-1])[:room].tolist():
            first, sent_id = chunk.offsets[sentence], chunk.comment(sentence, "sent_id")
            line = chunk.lines[first + np.flatnonzero(is_root[first:])[1]]
            cause = f"a second root in sentence {sent_id!r}" if sent_id else "a second root"
            self._places.append(f"{chunk.source}:{line}: {cause}")

    def sentences_to_drop(self) -> Array:
        """Those with several roots, unless they are common. Warns the user either way."""
        several = np.concatenate(self._several)
        count, total = int(several.sum()), len(several)
        share = f"{count:,} of {total:,} sentences have several roots"
        if count > 1 + _RARE_SHARE * total or (count and total < _MIN_SENTENCES):
            log.warning(f"{share}, so the model may give several too; see {self._places[0]}")
            return np.zeros(0, int)
        if count:
            for place in self._places:
                log.warning(place)
            log.warning(f"{share}: they are left out, and the model keeps to one root")
        return np.flatnonzero(several)
