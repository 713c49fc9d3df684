"""Sentences to train on, with a label for each character."""

import re
from typing import NamedTuple

import numpy as np

from nmst.words.tokenizer.constraints import INSIDE, NO_SENTENCE_END, SENTENCE_END, TOKEN_END
from nmst.words.tokenizer.gold import GoldText

# A label is the set of decisions that are right after a character, plus TAG_UNIT times the
# number of its token's tag, which is 0 if that is not known.
TAG_UNIT = 8
MAX_TAGS = 31


class Span(NamedTuple):
    """Labelled text to put into a sentence."""

    text: str
    labels: str  # a character for each of the text's

    @classmethod
    def token(cls, text: str) -> "Span":
        return cls(text, chr(INSIDE) * (len(text) - 1) + chr(TOKEN_END))

    @classmethod
    def signs(cls, text: str) -> "Span":
        """Each character is a token."""
        return cls(text, chr(TOKEN_END) * len(text))

    @classmethod
    def phrase(cls, text: str) -> "Span":
        """No sentence ends inside it, and its tokens are left open."""
        return cls(text, chr(NO_SENTENCE_END) * (len(text) - 1) + chr(TOKEN_END))

    @classmethod
    def joined(cls, *spans: "Span") -> "Span":
        return cls("".join(span.text for span in spans), "".join(span.labels for span in spans))


SPACE = Span.signs(" ")


class Sample(NamedTuple):
    """A sentence, and the white space after it. A line break is one that the writer meant."""

    text: str
    labels: str
    gap: str = " "

    def replaced(self, start: int, end: int, span: Span) -> "Sample":
        """Whatever then comes last takes over the end of the sentence."""
        text = self.text[:start] + span.text + self.text[end:]
        labels = _relabelled_last(self.labels, TOKEN_END)
        labels = labels[:start] + span.labels + labels[end:]
        return Sample(text, _relabelled_last(labels, ord(self.labels[-1]) % TAG_UNIT), self.gap)

    def inserted(self, position: int, span: Span) -> "Sample":
        return self.replaced(position, position, span)

    def extended(self, span: Span) -> "Sample":
        return self.inserted(len(self.text), span)

    def token_ends(self, pattern: re.Pattern[str]) -> list[int]:
        """Where the pattern matches after a token."""
        positions = (match.start() for match in pattern.finditer(self.text))
        return [at for at in positions if ord(self.labels[at - 1]) % TAG_UNIT == TOKEN_END]


def _relabelled_last(labels: str, decisions: int) -> str:
    last = ord(labels[-1])
    return labels[:-1] + chr(last - last % TAG_UNIT + decisions)


def gold_samples(gold: GoldText) -> list[Sample]:
    ranks = np.argsort(np.argsort(-np.bincount(gold.tags), kind="stable"))
    tags = 1 + np.minimum(ranks, MAX_TAGS - 1)[gold.tags]
    by_character = (tags * TAG_UNIT + INSIDE).repeat(np.diff(gold.starts, append=len(gold.text)))
    by_character[gold.ends - 1] += TOKEN_END - INSIDE
    starts, ends = gold.starts[gold.offsets[:-1]], gold.ends[gold.offsets[1:] - 1]
    by_character[ends - 1] += SENTENCE_END - TOKEN_END
    text, labels = gold.text, by_character.astype(np.uint8).tobytes().decode("latin-1")
    spans = zip(starts.tolist(), ends.tolist(), [*starts[1:].tolist(), len(text)], strict=True)
    return [
        Sample(text[start:end], labels[start:end], text[end:after]) for start, end, after in spans
    ]
