"""All that a treebank teaches about cutting text."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.words.tokenizer.multiword import Expander
from nmst.words.tokenizer.segmenter import Segmenter


@dataclass(frozen=True)
class Tokenizer:
    """Threads may share it."""

    segmenter: Segmenter | None  # None if the treebank had no spacing information
    expander: Expander | None  # None if it had no multiword tokens

    @classmethod
    def train(
        cls, train: Sentences, dev: Sentences | None, seed: int, stop: Event | None = None,
        old: "Tokenizer | None" = None, paragraphs: Sequence[str] = (),
    ) -> "Tokenizer | None":  # fmt: skip
        """Goes on from `old`, and learns from `paragraphs` of plain text too.

        None if the treebank teaches neither part. Raises CancelledError once `stop` is set.
        """
        from nmst.words.tokenizer.training.parts import train_parts  # parsing starts sooner without

        parts = (old.segmenter, old.expander) if old else (None, None)
        segmenter, expander = train_parts(train, dev, seed, stop or Event(), *parts, paragraphs)
        return cls(segmenter, expander) if segmenter or expander else None

    def state(self) -> State:
        state = State()
        for name in ("segmenter", "expander"):
            if part := getattr(self, name):
                state.put_part(name, part.state())
        return state

    @classmethod
    def from_state(cls, state: State) -> "Tokenizer":
        return cls(
            Segmenter.from_state(state.part("segmenter")) if "segmenter" in state.meta else None,
            Expander.from_state(state.part("expander")) if "expander" in state.meta else None,
        )
