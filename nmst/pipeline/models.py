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
from nmst.core.predictions import Predictions
from nmst.formats.documents import Part
from nmst.languages.detection import SAMPLE_CHARACTERS, detect_languages
from nmst.machine.files import PathName
from nmst.machine.forks import delays_forks
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.options import Options


class ModelCache:
    """Loads a model file on first use. Threads may share it.

    With a `limit`, it keeps only that many, and drops the one that was used least recently.
    """

    def __init__(self, limit: int | None = None):
        self._limit, self._lock = limit, threading.Lock()
        self._loaded: OrderedDict[str, Annotator] = OrderedDict()

    @delays_forks
    def annotator(self, path: PathName, data: bytes | None = None) -> Annotator:
        """`data` stands for the file, if it has been read already."""
        key = os.path.abspath(path)
        with self._lock:
            if key not in self._loaded:
                self._loaded[key] = Annotator(data, key) if data else Annotator.load(path)
            self._loaded.move_to_end(key)
            if self._limit is not None and len(self._loaded) > self._limit:
                self._loaded.popitem(last=False)
            return self._loaded[key]


class Models:
    """The models that `-m` names, or with no names one for each language that has one.

    A document goes to the first, unless it is clearly in the language of another. Threads may
    share this, and it can be pickled.
    """

    def __init__(self, names: Sequence[PathName] = (), cache: ModelCache | None = None):
        """With a `cache`, that alone holds the loaded models, so that it can limit their number."""
        self._cache = cache or ModelCache()
        self._held: dict[int, Annotator] = {}
        self._data: dict[int, bytes] = {}  # the files that came in a pickle
        self.chooses = len(names) != 1  # by each document's language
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
        self._cache, self._held, self._data, self.paths = ModelCache(), {}, {}, []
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
        found = [
            self.annotator(model).annotate(sentences.select(chosen), options)
            for model, chosen in groups.items()
        ]
        return Predictions.merged(sentences, list(groups.values()), found)


def _likely_language(annotator: Annotator) -> str | None:
    """For a model that does not record its language: that of its commonest words."""
    words = annotator.bundle.words.strings[:SAMPLE_CHARACTERS].to_list()
    return detect_languages([" ".join(words)], [""])[0] or None
