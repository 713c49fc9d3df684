"""Trains the parts of a tokenizer that a treebank can teach, and scores them."""

import logging
from collections.abc import Sequence
from threading import Event

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.words.tokenizer.gold import GoldText
from nmst.words.tokenizer.multiword import Expander
from nmst.words.tokenizer.segmenter import Segmenter
from nmst.words.tokenizer.training.multiword import train_expander
from nmst.words.tokenizer.training.recipe import train_segmenter

log = logging.getLogger(__name__)


def train_parts(
    train: Sentences, dev: Sentences | None, seed: int, stop: Event, segmenter: Segmenter | None,
    expander: Expander | None, paragraphs: Sequence[str],
) -> tuple[Segmenter | None, Expander | None]:  # fmt: skip
    """Each goes on from the one that is given, if any."""
    gold, expander = GoldText.of(train), train_expander(train, expander, paragraphs)
    if not gold.has_spacing or gold.text.isspace():
        if segmenter is None:
            log.info(
                "the treebank has no spacing information (`# text` or SpaceAfter), so no "
                "tokenizer is trained: the model will read --from tokens, but not text or lines"
            )
        return segmenter, expander
    segmenter = train_segmenter(gold, seed, stop, segmenter, paragraphs)
    dev_gold = None if dev is None else GoldText.of(dev)
    if dev_gold and dev_gold.has_spacing and not dev_gold.text.isspace():
        tokens, sentences = segmentation_scores(segmenter, dev_gold)
        log.info(f"tokenizer: dev F1 {tokens:.2f} on tokens, {sentences:.2f} on sentences")
    return segmenter, expander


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
