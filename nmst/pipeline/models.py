"""The models that a run may use. Each is loaded when a document first needs it."""

import os
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from nmst.bundles.names import model_path
from nmst.core.predictions import Predictions
from nmst.formats.documents import Part
from nmst.machine.files import PathName
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.options import Options


class ModelCache:
    """Loads a model file on first use. Threads may share it.

    With a `limit`, it keeps only that many, and drops the one that was used least recently.
    """

    def __init__(self, limit: int | None = None):
        self._limit, self._lock = limit, threading.Lock()
        self._loaded: OrderedDict[str, Annotator] = OrderedDict()

    def annotator(self, path: PathName) -> Annotator:
        key = os.path.abspath(path)
        with self._lock:
            if key not in self._loaded:
                self._loaded[key] = Annotator.load(path)
            self._loaded.move_to_end(key)
            if self._limit is not None and len(self._loaded) > self._limit:
                self._loaded.popitem(last=False)
            return self._loaded[key]


class Models:
    """The models that `-m` names, in order. Threads may share it, and it can be pickled."""

    def __init__(self, names: Sequence[PathName] = (), cache: ModelCache | None = None):
        self.paths = [model_path(name) for name in names] or [model_path(None)]
        self._cache = cache or ModelCache()
        self._given: dict[int, Annotator] = {}

    @classmethod
    def only(cls, annotator: Annotator) -> "Models":
        """One model that is loaded already, for every document."""
        models = cls.__new__(cls)
        models.paths, models._given = [], {0: annotator}
        return models

    def __reduce__(self) -> tuple[Any, ...]:
        return Models.only, (self.first,)

    @property
    def first(self) -> Annotator:
        """The model of every document that is not clearly in another model's language."""
        return self.annotator(0)

    def annotator(self, model: int) -> Annotator:
        """The one that a document's `Record.model` names."""
        return self._given.get(model) or self._cache.annotator(self.paths[model])

    def annotate(self, part: Part, options: Options) -> Predictions:
        """For a part from a `Reader` that has sentences."""
        assert part.sentences is not None
        return self.first.annotate(part.sentences, options)
