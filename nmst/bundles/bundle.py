"""A Bundle is everything in a model file: the network, and the components around it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from io import BufferedIOBase
from typing import TYPE_CHECKING, Any

from nmst import archive
from nmst.bundles.names import model_path
from nmst.bundles.record import checked_record
from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.decoding.probabilities import Temperatures
from nmst.decoding.rules import TreeRules
from nmst.embeddings.vectors import Vectors
from nmst.errors import InputError
from nmst.machine.files import PathName
from nmst.models import ARCHITECTURES, model_class
from nmst.models.base import Model
from nmst.words.lemmatizer import Lemmatizer
from nmst.words.tokenizer import Tokenizer

if TYPE_CHECKING:
    from nmst.enhanced import Enhancer

KIND = "model"


@dataclass(frozen=True, eq=False)
class Bundle:
    architecture: str
    model: Model
    words: Vocab  # the FORMs of the training data, in NFC
    record: dict[str, Any]  # how it was trained, for `info`
    temperatures: Temperatures = field(default_factory=Temperatures)
    tokenizer: Tokenizer | None = None
    lemmatizer: Lemmatizer | None = None
    rules: TreeRules | None = None
    cleans_words: bool = False  # before it looks them up; see words/cleaning.py
    enhancer_state: State | None = None  # a plain parse need not even import the enhancer

    @cached_property
    def enhancer(self) -> "Enhancer | None":
        if self.enhancer_state is None:
            return None
        from nmst.enhanced import Enhancer

        with archive.reporting_damage("the model"):
            return Enhancer.from_state(self.enhancer_state)

    @property
    def vectors(self) -> Vectors | None:
        return self.model.vectors

    def knows(self, forms: Strings) -> Array:
        """Which forms occur in the training data."""
        return self.words.ids(forms.composed()) >= 0

    def write(self, stream: BufferedIOBase) -> None:
        state = State({"architecture": self.architecture, "settings": self.model.config.shape()})
        state.meta.update(record=self.record, temperatures=asdict(self.temperatures))
        state.meta["cleans_words"] = self.cleans_words
        state.put_strings("words", self.words.strings)
        state.put_part("model", self.model.state())
        if self.vectors is not None:
            state.put_part("vectors", self.vectors.state(compact=True))
        for name in ("tokenizer", "lemmatizer", "rules"):
            if (part := getattr(self, name)) is not None:
                state.put_part(name, part.state())
        if self.enhancer_state is not None:
            state.put_part("enhancer", self.enhancer_state)
        archive.write(stream, KIND, state)

    @classmethod
    def load(cls, name: PathName | None) -> "Bundle":
        return archive.load(model_path(name), KIND, cls.from_state)

    @classmethod
    def from_state(cls, saved: archive.SavedState) -> "Bundle":
        architecture = saved.meta["architecture"]
        if architecture not in ARCHITECTURES:
            raise InputError(f"written by a newer nmst: no architecture {architecture!r} here")
        state: State = saved
        if saved.format_version < archive.FORMAT_VERSION:
            from nmst.bundles.migrations import migrated

            state = migrated(saved)
        model_type = model_class(architecture, state.meta["settings"])
        config = model_type.Config.from_saved(state.meta["settings"])
        if int(state.meta["settings"].get("layers", 0)) > len(state.arrays):
            raise ValueError("it has fewer arrays than layers")
        vectors = Vectors.from_state(state.part("vectors")) if "vectors" in state.meta else None
        model = model_type.from_state(config, vectors, state.part("model"))

        def optional(name: str, read: Callable[[State], Any]) -> Any:
            return read(state.part(name)) if name in state.meta else None

        return cls(
            architecture,
            model,
            words=state.vocab("words"),
            record=checked_record(state.meta["record"]),
            temperatures=Temperatures(**state.meta.get("temperatures", {})),
            tokenizer=optional("tokenizer", Tokenizer.from_state),
            lemmatizer=optional("lemmatizer", Lemmatizer.from_state),
            rules=optional("rules", lambda part: TreeRules.from_state(part, model.labels)),
            cleans_words=bool(state.meta["cleans_words"]),
            enhancer_state=optional("enhancer", lambda part: part),
        )
