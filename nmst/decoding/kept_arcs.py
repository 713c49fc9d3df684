"""The arcs that `--keep-arcs` holds fixed."""

import re
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.sentences import Sentences
from nmst.core.strings import BLANK
from nmst.decoding.labels import Labels
from nmst.errors import InputError
from nmst.formats.conll.heads import head_faults
from nmst.trees.arcs import arc_positions, keep_arcs

_KEEP = re.compile(rb"Keep=Yes(?<![^|\n]Keep=Yes)(?=[|\n])")


@dataclass(frozen=True, eq=False)
class KeptArcs:
    """A value for each word."""

    heads: Array  # BLANK where the parser chooses
    has_label: Array
    below_a_word: Array  # only the label is given, and it is never that of a root

    @classmethod
    def of(cls, sentences: Sentences, labels: Labels) -> "KeptArcs":
        misc, marked = sentences.column("misc"), np.zeros(sentences.word_count, bool)
        marked[misc.holding(_KEEP)] = True
        # In a sentence where no word is marked, all given arcs are kept.
        kept = marked | ~sentences.any_word(marked).repeat(sentences.lengths)

        heads, deprels = sentences.column("head").numbers(), sentences.column("deprel")
        heads[~kept] = BLANK
        has_label, ids = kept & ~deprels.is_blank(), labels.vocab.ids(deprels)
        label_only = has_label & (heads == BLANK) & (ids >= 0)
        from_word, from_root = labels.allowed[:, ids]
        heads[label_only & from_root & ~from_word] = 0
        return cls(heads, has_label, label_only & from_word & ~from_root)

    def faults(self, sentences: Sentences, labels: Labels) -> dict[int, InputError]:
        """By sentence, in order: why no tree holds these arcs."""
        faults = head_faults(sentences, self.heads, partial=True, single_root=labels.single_root)
        may_be_root = (self.heads <= 0) & ~self.below_a_word
        for sentence in np.flatnonzero(~sentences.any_word(may_be_root)).tolist():
            cause = "no word can be the root: each has a head, or a label that a root never has"
            line = int(sentences.lines[sentences.offsets[sentence]])
            faults.setdefault(sentence, InputError(cause, sentences.source, line))
        return dict(sorted(faults.items()))

    def restrict(self, arcs: Array, batch: Batch) -> Array:
        """Scores that forbid every other choice."""
        heads = np.full(batch.rows, BLANK, np.int32)
        heads[batch.words] = self.heads
        restricted = keep_arcs(arcs, batch.offsets, heads)
        heads[batch.words] = np.where(self.below_a_word, 0, BLANK)
        restricted[arc_positions(batch.offsets, heads)] = -np.inf
        return restricted
