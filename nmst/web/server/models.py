"""The models that the server offers, and which of them a request gets."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nmst import archive
from nmst.bundles import names
from nmst.bundles.bundle import KIND
from nmst.bundles.record import language_in
from nmst.errors import InputError, UsageError
from nmst.languages import catalogue
from nmst.languages.codes import language_code
from nmst.machine.files import PathName
from nmst.models import model_class
from nmst.models.base import Can
from nmst.pipeline.models import ModelCache, Models

MAX_LOADED = 8  # models, unless the server is started with more
_RELEASE = re.compile(r"-ud-\d.*")  # as in english-ewt-ud-2.15-241121


@dataclass(frozen=True, eq=False)
class OfferedModel:
    """What is known of a model file before it is loaded."""

    path: str
    name: str
    aliases: tuple[str, ...]
    language: str | None
    abilities: tuple[str, ...]  # in UDPipe's words
    gives_confidence: bool
    acknowledgements: tuple[str, ...]

    def can_replace(self, other: "OfferedModel") -> bool:
        has_abilities = set(self.abilities) >= set(other.abilities)
        return has_abilities and self.gives_confidence >= other.gives_confidence


@dataclass(frozen=True, eq=False)
class Selection:
    """What may parse a request: one model, or several of which the language picks one."""

    offered: list[OfferedModel]
    models: Models  # the same, for the pipeline


class Offer:
    """The models that `-m` names or, with no names, one for each language that has one."""

    def __init__(self, given: Sequence[str] = ()):
        cache = ModelCache(max(MAX_LOADED, len(given)))
        if given:
            self.models = [_describe(names.model_path(name)) for name in given]
            # Detection must not take away an ability that the default model is listed with.
            detected = [model for model in self.models if model.can_replace(self.models[0])]
            self.default = Selection(detected, Models([model.path for model in detected], cache))
        else:
            by_language = names.language_models()
            self.models = [_describe(path, code) for code, path in by_language.items()]
            self.default = Selection(self.models, Models((), cache))
        self._by_name: dict[str, Selection] = {}
        for model in self.models:
            if model.name in self._by_name:
                cause = f"two models would be called {model.name}; rename one of the files"
                raise UsageError(cause)
            self._by_name[model.name] = Selection([model], Models([model.path], cache))

    @property
    def detects_language(self) -> bool:
        return len(self.default.offered) > 1

    def select(self, asked: str) -> Selection:
        """By a model's name, the first words of a name or alias, or a language's code."""
        if not asked:
            return self.default
        if asked in self._by_name:
            return self._by_name[asked]
        words = _words(_RELEASE.sub("", asked))
        for model in self.models:
            if any(_words(name)[: len(words)] == words for name in (model.name, *model.aliases)):
                return self._by_name[model.name]
        # Several words name a treebank, and a model of another treebank must not stand in for it.
        if len(words) == 1 and (found := self.for_language(language_code(words[0]))):
            return self._by_name[found.name]
        listed = ", ".join(self._by_name)
        raise InputError(f"unknown model {asked[:80]!r}; this server has {listed}")

    def for_language(self, code: str | None) -> OfferedModel | None:
        return next((model for model in self.models if code and model.language == code), None)


def _words(name: str) -> list[str]:
    return re.split("[-_]", name.lower())


def _describe(path: PathName, language: str | None = None) -> OfferedModel:
    """`language` is given for a model that is offered as that language's own."""
    return archive.load(path, KIND, partial(_from_state, os.path.abspath(path), language))


def _from_state(path: str, language: str | None, state: archive.SavedState) -> OfferedModel:
    record, stem = state.meta["record"], Path(path).name.removesuffix(".nmst")
    is_bundled = path == os.path.abspath(names.BUNDLED_MODEL)
    treebank = names.BUNDLED_TREEBANK if is_bundled else str(record.get("treebank", stem))
    name, code = stem, language or language_in(record)
    aliases: tuple[str, ...] = ()
    if found := catalogue.find(treebank):
        entry = found[1]
        udpipe_name = entry.repository.partition("/UD_")[2].lower()  # such as french-gsd
        name = udpipe_name if language or is_bundled else stem
        aliases, code = (udpipe_name, entry.name), code or entry.code
    can = model_class(state.meta["architecture"], state.meta["settings"]).can
    abilities = {
        "tokenizer": "segmenter" in state.meta.get("tokenizer", {}),
        "tagger": Can.TAG in can,
        "parser": True,
    }
    return OfferedModel(
        path,
        name,
        aliases,
        code,
        abilities=tuple(ability for ability, has_it in abilities.items() if has_it),
        gives_confidence=Can.GIVE_MARGINALS in can,
        acknowledgements=tuple(re.findall(r"https?://\S*[\w/]", str(record.get("credit", "")))),
    )
