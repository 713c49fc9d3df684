"""How many wrong arcs the model expects in each sentence, worked out a little at a time."""

import re

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.minibatches import minibatches
from nmst.core.sentences import Sentences
from nmst.decoding.kept_arcs import KeptArcs
from nmst.formats.conll.reader import read_bytes
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.options import Options
from nmst.web.editor.sentence import KEEP
from nmst.web.editor.treebank import Treebank

_WORDS_AT_ONCE = 1000  # an edit may have to wait for this many
_KEEP = re.compile(KEEP.encode())
_OPTIONS = Options(keep_arcs=True, confidence=True)


class ExpectedErrors:
    """Of the file as it was opened, so that the order holds still while a person works."""

    def __init__(self, treebank: Treebank, annotator: Annotator):
        self._spans, self._header = treebank.spans, treebank.layout.header
        self._offsets, self._annotator = offsets_of(treebank.lengths), annotator
        self.values = np.full(len(treebank), -1.0)
        self.done = 0
        self._order: Array | None = None

    @property
    def is_complete(self) -> bool:
        return self.done == len(self.values)

    def advance(self) -> None:
        start = self.done
        stop = min(
            int(self._offsets.searchsorted(self._offsets[start] + _WORDS_AT_ONCE)), len(self.values)
        )
        header = self._header if start else b""  # the first span has it
        chunk = read_bytes(header + "".join(self._spans[start:stop]).encode())
        self.values[start:stop] = np.concatenate([*map(self._of_run, minibatches(chunk))])
        self.done, self._order = stop, None

    def order(self) -> Array:
        """The most doubtful first, and those not yet reached last."""
        if self._order is None:
            self._order = np.argsort(-self.values, kind="stable")
        return self._order

    def _of_run(self, run: Sentences) -> Array:
        """A sentence that is no tree, or too long for probabilities, counts as all wrong."""
        labels = self._annotator.bundle.model.labels
        doubts = run.lengths.astype(float)
        sound = np.delete(np.arange(len(run)), list(KeptArcs.of(run, labels).faults(run, labels)))
        if len(sound):
            chosen = run.select(sound)
            found = self._annotator.annotate(chosen, _OPTIONS)
            if found.head_probabilities is not None and found.label_probabilities is not None:
                wrong = 1 - found.head_probabilities * found.label_probabilities
                wrong[chosen.column("misc").holding(_KEEP)] = 0
                doubts[sound] = np.add.reduceat(wrong.clip(0), chosen.offsets[:-1])
        return doubts
