"""All that a treebank teaches about cutting text."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.words.tokenizer.gold import GoldText
from nmst.words.tokenizer.multiword import Expander
from nmst.words.tokenizer.segmenter import Segmenter
from nmst.words.tokenizer.training.multiword import train_expander
from nmst.words.tokenizer.training.recipe import train_segmenter

log = logging.getLogger(__name__)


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
        gold = GoldText.of(train)
        expander = train_expander(train, old.expander if old else None, paragraphs)
        segmenter = old.segmenter if old else None
        if not gold.has_spacing or gold.text.isspace():
            if segmenter is None:
                log.info(
                    "the treebank has no spacing information (`# text` or SpaceAfter), so no "
                    "tokenizer is trained: the model will read --from tokens, but not text or lines"
                )
            return cls(segmenter, expander) if segmenter or expander else None
        segmenter = train_segmenter(gold, seed, stop or Event(), segmenter, paragraphs)
        dev_gold = None if dev is None else GoldText.of(dev)
        if dev_gold and dev_gold.has_spacing and not dev_gold.text.isspace():
            tokens, sentences = segmentation_scores(segmenter, dev_gold)
            log.info(f"tokenizer: dev F1 {tokens:.2f} on tokens, {sentences:.2f} on sentences")
        return cls(segmenter, expander)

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


def segmentation_scores(segmenter: Segmenter, gold: GoldText) -> tuple[float, float]:
    """The F1 of tokens and of sentences, in per cent."""
    found = segmenter.segment(gold.text, gold.paragraph_ends(), by_line=False)
    tokens, sentences = [], []
    for side in (gold, found):
        starts = side.starts * (len(gold.text) + 1)
        tokens.append(starts + side.ends)
        sentences.append(starts[side.offsets[:-1]] + side.ends[side.offsets[1:] - 1])
    return _f1(*tokens), _f1(*sentences)


def _f1(gold: Array, found: Array) -> float:
    return 200 * len(np.intersect1d(gold, found)) / (len(gold) + len(found))
