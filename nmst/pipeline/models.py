"""The models that a run may use. Each is loaded when a document first needs it."""

import os
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from nmst import archive
from nmst.bundles.bundle import KIND
from nmst.bundles.names import built_in, language_models, model_path
from nmst.core.minibatches import minibatches
from nmst.core.predictions import Predictions
from nmst.formats.documents import Part
from nmst.languages.detection import SAMPLE_CHARACTERS, detect_languages
from nmst.machine.files import PathName
from nmst.machine.forks import delays_forks
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.options import Options

_USUALLY_LOADED = 12  # models


class ModelCache:
    """Loads a model file on first use, and keeps the `limit` that were used last.

    One that `grows` makes room for any model that it has to load again. So input that is sorted by
    language takes little memory, and mixed input is not slowed by loading. Threads may share it.
    """

    def __init__(self, limit: int = _USUALLY_LOADED, *, grows: bool = False):
        self._limit, self._grows, self._lock = limit, grows, threading.Lock()
        self._loaded: OrderedDict[str, Annotator] = OrderedDict()
        self._dropped: set[str] = set()
        self._latest: tuple[PathName, Annotator | None] = "", None  # to skip the lock

    def annotator(self, path: PathName, data: bytes | None = None) -> Annotator:
        """`data` stands for the file, if it has been read already."""
        latest_path, latest = self._latest
        if latest is None or path != latest_path:
            latest = self._find(path, data)
            self._latest = path, latest
        return latest

    @delays_forks
    def _find(self, path: PathName, data: bytes | None) -> Annotator:
        key = os.path.abspath(path)
        with self._lock:
            if key not in self._loaded:
                self._loaded[key] = Annotator(data, key) if data else Annotator.load(path)
                if self._grows and key in self._dropped:
                    self._limit += 1
            self._loaded.move_to_end(key)
            if len(self._loaded) > self._limit:
                self._dropped.add(self._loaded.popitem(last=False)[0])
            return self._loaded[key]


class Models:
    """The models that `-m` names, or with no names one for each language that has one.

    A document goes to the first, unless it is clearly in the language of another. Threads may
    share this, and it can be pickled.
    """

    def __init__(self, names: Sequence[PathName] = (), cache: ModelCache | None = None):
        """Named models are loaded at once and kept, unless a `cache` is given to limit them."""
        self._cache = cache or ModelCache(grows=True)
        self._held: dict[int, Annotator] = {}
        self._data: dict[int, bytes] = {}  # the files that came in a pickle
        self.chooses = len(names) != 1  # whether each document's language picks its model
        if not names:
            by_language = language_models()
            self.paths = [os.path.abspath(path) for path in by_language.values()]
            self.languages = list(by_language)
            return
        paths = [model_path(name) for name in names]
        self.paths = [os.path.abspath(path) for path in paths]
        if cache is None:
            self._held = dict(enumerate(map(Annotator.load, paths)))

    @classmethod
    def only(cls, annotator: Annotator) -> "Models":
        """One model that is loaded already, for every document."""
        models = cls.__new__(cls)
        models.paths, models.chooses = [annotator.file[1]], False
        models._held, models._data = {0: annotator}, {}
        return models

    def __getstate__(self) -> dict[str, Any]:
        """Another machine has the built-in models too, but needs the bytes of any other."""
        codes = {os.path.abspath(path): code for code, path in built_in().items()}
        files: list[str | tuple[str, bytes]] = []
        for model, path in enumerate(self.paths):
            if model in self._held:
                files.append((path, self._held[model].file[0]))
            elif model in self._data:
                files.append((path, self._data[model]))
            else:
                files.append(codes.get(path) or (path, archive.read(path, KIND)))
        return {"files": files, "languages": self.languages, "chooses": self.chooses}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._cache, self._held, self._data, self.paths = ModelCache(grows=True), {}, {}, []
        self.languages, self.chooses = state["languages"], state["chooses"]
        for model, file in enumerate(state["files"]):
            if isinstance(file, str):
                self.paths.append(os.path.abspath(built_in()[file]))
            else:
                self.paths.append(file[0])
                self._data[model] = file[1]

    @cached_property
    def languages(self) -> list[str | None]:
        """The code of each model's language, if it is known."""
        if not self.chooses:
            return [self.first.language]
        annotators = map(self.annotator, range(len(self.paths)))
        return [annotator.language or _likely_language(annotator) for annotator in annotators]

    @property
    def first(self) -> Annotator:
        return self.annotator(0)

    def index_of(self, language: str | None) -> int | None:
        """The first model for this language."""
        return self.languages.index(language) if language in self.languages else None

    def annotator(self, model: int) -> Annotator:
        """The one that a document's `Record.model` names."""
        return self._held.get(model) or self._cache.annotator(
            self.paths[model], self._data.get(model)
        )

    @delays_forks
    def annotate(self, part: Part, options: Options) -> Predictions:
        """For a part from a `Reader` that has sentences. Each goes to its document's model."""
        sentences, groups = part.sentences, part.by_model()
        assert sentences is not None
        if len(groups) == 1:
            return self.annotator(*groups).annotate(sentences, options)
        indices, found = [], []
        for model, chosen in groups.items():
            annotator, start = self.annotator(model), 0
            word_cost, copies = annotator.bundle.model.word_cost, options.kbest or 1
            for batch in minibatches(sentences.select(chosen), word_cost, copies):
                indices.append(chosen[start : start + len(batch)])
                found.append(annotator.annotate(batch, options))
                start += len(batch)
        return Predictions.merged(sentences, indices, found)


def _likely_language(annotator: Annotator) -> str | None:
    """For a model that does not record its language: that of its commonest words."""
    words = annotator.bundle.words.strings[:SAMPLE_CHARACTERS].to_list()
    return detect_languages([" ".join(words)], [""])[0] or None
