"""The labels of a treebank, and the rules that its trees follow."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import MAX_WORDS, Sentences
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.core.type_counts import TypeCounts
from nmst.core.vocab import Vocab


@dataclass(frozen=True, eq=False)
class Labels:
    vocab: Vocab
    allowed: Array  # bool (2, L): seen on an arc from a word, and on an arc from ROOT
    single_root: bool

    @classmethod
    def empty(cls) -> "Labels":
        return cls(Vocab.empty(), np.zeros((2, 0), bool), True)

    def extended(self, train: TypeCounts) -> "Labels":
        """With what `train` adds. Old labels keep their ids."""
        deprels = train.column("deprel")
        # `_` is a label only for a model that has no other.
        counted = ~deprels.is_blank() | (not len(self) and deprels.is_blank().all())
        vocab = self.vocab.extended(Vocab.count(deprels, train.counts * counted))
        allowed = np.pad(self.allowed, [(0, 0), (0, len(vocab) - len(self))])
        seen = counted & (train.sides >= 0)
        allowed[(train.sides[seen] == 0).astype(int), vocab.ids(deprels)[seen]] = True
        allowed[~allowed.any(axis=1)] = True
        return Labels(vocab, allowed, self.single_root and train.single_root)

    def __len__(self) -> int:
        return len(self.vocab)

    def gold(self, sentences: Sentences) -> dict[str, Array]:
        """The features "head" and "label": int32, and -1 where not annotated."""
        heads = sentences.column("head").numbers()
        return {"head": heads, "label": self.vocab.ids(sentences.column("deprel"))}

    def penalties(self, heads: Array) -> Array:
        """To add to label scores (N, L): -inf for the labels that such an arc never had."""
        penalties = np.where(self.allowed, np.float32(0), np.float32(-np.inf))
        return penalties[(heads == 0).astype(np.intp)]

    def best(self, scores: Array, heads: Array) -> Array:
        """Each arc's best label under `penalties`."""
        if scores.shape != (len(heads), len(self)):
            raise ValueError("the scores do not match the arcs and labels")
        labels: Array = scores.argmax(axis=1)
        (barred,) = (~self.allowed[(heads == 0).view(np.uint8), labels]).nonzero()
        if len(barred):  # which is seldom
            is_allowed = self.allowed[(heads[barred] == 0).view(np.uint8)]
            lowest = np.finfo(scores.dtype).min
            allowed_scores = np.where(is_allowed, np.fmax(scores[barred], lowest), -np.inf)
            labels[barred] = allowed_scores.argmax(axis=1)
        return labels

    def columns(self, heads: Array, labels: Array) -> dict[str, Strings]:
        """HEAD and DEPREL, from each word's head and label id."""
        return {"head": _numerals()[heads], "deprel": self.vocab.strings[labels]}

    def state(self) -> State:
        state = State({"single_root": self.single_root}, {"allowed": self.allowed})
        state.put_strings("names", self.vocab.strings)
        return state

    @classmethod
    def from_state(cls, state: State) -> "Labels":
        vocab = Vocab(state.fields("names"))
        allowed = state.array("allowed", bool, (2, len(vocab)))
        if not allowed.any(axis=1).all():
            raise ValueError("no label is allowed")
        return cls(vocab, allowed, bool(state.meta["single_root"]))


@cache
def _numerals() -> Strings:
    return Strings.from_list(map(str, range(MAX_WORDS + 1)))
