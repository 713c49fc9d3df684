"""How many wrong arcs the model expects in each sentence, worked out a little at a time."""

import re

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.minibatches import minibatches
from nmst.core.sentences import Sentences
from nmst.decoding.kept_arcs import KeptArcs
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.options import Options
from nmst.web.editor.documents import Documents
from nmst.web.editor.sentence import KEEP
from nmst.web.editor.treebank import OpenedFile

_WORDS_AT_ONCE = 1000  # an edit may have to wait for this many
_KEEP = re.compile(KEEP.encode())
_OPTIONS = Options(keep_arcs=True, confidence=True)


class ExpectedErrors:
    """Of the file as it was opened, so that the order holds still while a person works."""

    def __init__(self, file: OpenedFile, documents: Documents):
        self._file, self._documents, self._offsets = file, documents, offsets_of(file.lengths)
        self.values = np.full(len(file), -1.0)  # negative until it is known
        self.done = 0

    @property
    def is_complete(self) -> bool:
        return self.done == len(self.values)

    def advance(self) -> None:
        start, document = self.done, self._documents.of(self.done)
        enough = int(self._offsets.searchsorted(self._offsets[start] + _WORDS_AT_ONCE))
        stop = min(enough, document.stop)
        batches = minibatches(self._file.read(start, stop))
        values = [_expected_errors(batch, document.parser.annotator) for batch in batches]
        self.values[start:stop], self.done = np.concatenate(values), stop


def _expected_errors(sentences: Sentences, annotator: Annotator) -> Array:
    """A sentence that is no tree, or too long for probabilities, counts as all wrong."""
    labels = annotator.bundle.model.labels
    errors = sentences.lengths.astype(float)
    faults = KeptArcs.of(sentences, labels).faults(sentences, labels)
    sound = np.delete(np.arange(len(sentences)), list(faults))
    if not len(sound):
        return errors
    chosen = sentences.select(sound)
    found = annotator.annotate(chosen, _OPTIONS)
    if found.head_probabilities is not None and found.label_probabilities is not None:
        wrong = 1 - found.head_probabilities * found.label_probabilities
        wrong[chosen.column("misc").holding(_KEEP)] = 0
        errors[sound] = np.add.reduceat(wrong.clip(0), chosen.offsets[:-1])
    return errors
