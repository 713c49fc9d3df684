"""Applies a model to sentences, and decides which of their fields it may overwrite."""

from dataclasses import dataclass

import numpy as np

from nmst.core.errors import UsageError
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.formats.conll.writer import write
from nmst.models.base import Predictor
from nmst.models.batching import bounded_runs
from nmst.models.bundle import Bundle

_TAG_COLUMNS = ("upos", "xpos", "feats")


@dataclass(frozen=True)
class Options:
    retag: bool = False
    tag_only: bool = False


class Annotator:
    """Threads may share it."""

    def __init__(self, bundle: Bundle, predictor: Predictor, options: Options):
        if (options.retag or options.tag_only) and bundle.architecture != "joint":
            raise UsageError(f"{bundle.architecture} models do not tag; joint models do")
        self._bundle, self._predictor, self._options = bundle, predictor, options

    def __call__(self, sentences: Sentences) -> bytes:
        return b"".join(map(self._annotate, bounded_runs(sentences)))

    def _annotate(self, sentences: Sentences) -> bytes:
        predicted = self._predictor.predict(self._bundle.model.encode(sentences, gold=False))
        columns = self._tags(sentences, predicted)
        if not self._options.tag_only:
            columns |= {name: predicted[name] for name in ("head", "deprel")}
        return write(sentences, columns)

    def _tags(self, sentences: Sentences, predicted: dict[str, Strings]) -> dict[str, Strings]:
        untagged = sentences.column("upos").is_blank()
        columns = {}
        for name in _TAG_COLUMNS:
            if name in predicted:
                given = sentences.column(name)
                fill = np.logical_or(self._options.retag, untagged & given.is_blank())
                if fill.any():
                    columns[name] = given.replaced(fill, predicted[name])
        return columns
