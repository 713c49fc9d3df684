"""What a model predicts for a batch of sentences. Each output is written from this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array, gather_sequences, offsets_of
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings


@dataclass(eq=False)
class Predictions:
    """B trees of W words in all. Ranks and probabilities are None unless they were asked for."""

    sentences: Sentences  # as they were read, but repeated for each of their K best trees
    columns: dict[str, Strings]  # (W,) each: those that change
    ranks: Array | None = None  # (B,) from 0
    tree_probabilities: Array | None = None  # (B,)
    head_probabilities: Array | None = None  # (W,)
    label_probabilities: Array | None = None  # (W,)
    has_new_deps: Array | None = None  # (B,) bool; the input's empty nodes go with its old DEPS
    added_comments: Strings | None = None  # (B,) whole lines, to follow the sentence's own

    @property
    def sentence_of_tree(self) -> Array:
        """For each tree, which of the sentences that were read it is of."""
        if self.ranks is None:
            return np.arange(len(self.sentences))
        return np.cumsum(self.ranks == 0) - 1

    @property
    def drops_empty_nodes(self) -> Array:
        """(B,) which trees lose them."""
        if self.has_new_deps is None:
            return np.zeros(len(self.sentences), bool)
        return self.has_new_deps

    @classmethod
    def merged(
        cls, sentences: Sentences, groups: Sequence[Array], found: Sequence["Predictions"]
    ) -> "Predictions":
        """In the order of `sentences`, from what was found for each group of their indices."""
        owners = np.concatenate([g[f.sentence_of_tree] for g, f in zip(groups, found, strict=True)])
        trees = owners.argsort(kind="stable")
        offsets = offsets_of(np.concatenate([each.sentences.lengths for each in found]))
        words, _ = gather_sequences(offsets, trees)

        def strings(name: str) -> Strings:
            pieces = [each.columns.get(name) or each.sentences.column(name) for each in found]
            # Packed first, since a column may point into a model's whole table of lemmas.
            return Strings.concatenate([Strings.joined(piece) for piece in pieces])[words]

        def numbers(name: str, order: Array) -> Array | None:
            pieces = [getattr(each, name) for each in found]
            return None if pieces[0] is None else np.concatenate(pieces)[order]

        names = dict.fromkeys(name for each in found for name in each.columns)
        return cls(
            sentences if len(trees) == len(sentences) else sentences.select(owners[trees]),
            {name: strings(name) for name in names},
            numbers("ranks", trees),
            numbers("tree_probabilities", trees),
            numbers("head_probabilities", words),
            numbers("label_probabilities", words),
            np.concatenate([each.drops_empty_nodes for each in found])[trees],
        )
