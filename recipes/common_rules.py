"""Rules for well-formed trees that hold across treebanks, for a model whose own is small."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.core.type_counts import TypeCounts
from nmst.decoding.labels import Labels
from nmst.decoding.rules import TreeRules
from nmst.training.dev import without_subtypes
from nmst.trees.violations import Constraints


class CommonRules:
    """Learned from all the treebanks together, by UPOS and by relation without its subtype."""

    def __init__(self, treebanks: Iterable[Sentences]):
        trees = [_universal(sentences) for sentences in treebanks]
        self._labels = Labels.empty().extended(TypeCounts.of(trees))
        rules = TreeRules.learn(trees, self._labels)
        assert rules is not None
        self._rules = rules

    def added_to(self, own: TreeRules, labels: Labels, train: Sentences) -> TreeRules:
        """`own`, and each common rule that no tree of `train` breaks."""
        kept = TreeRules.learn([train], labels, self._translated(own, labels, train))
        assert kept is not None
        return replace(
            own,
            shapes=Constraints(*map(np.logical_or, own.shapes, kept.shapes)),
            directions=own.directions | kept.directions,
            by_tag=own.by_tag | kept.by_tag,
        )

    def _translated(self, own: TreeRules, labels: Labels, train: Sentences) -> TreeRules:
        """The common rules, for the labels and the tags of `own`."""
        common = self._rules
        # An unknown label or tag gets -1, and so the last column or row, which has no rules.
        ids = np.append(self._labels.vocab.ids(without_subtypes(labels.vocab.strings)), -1)
        rows, common_rows = np.full(len(own.by_tag), -1), common.tag_rows(train)[0]
        for own_rows in own.tag_rows(train):
            rows[own_rows] = common_rows
        rows[-1] = -1
        return replace(
            own,
            shapes=Constraints(*(rule[np.ix_(*[ids] * rule.ndim)] for rule in common.shapes)),
            directions=common.directions[:, ids],
            by_tag=common.by_tag[np.ix_(rows, ids)],
        )


def _universal(sentences: Sentences) -> Sentences:
    blanks = Strings.repeated("_", sentences.word_count)
    deprels = without_subtypes(sentences.column("deprel"))
    return sentences.with_columns({"deprel": deprels, "xpos": blanks, "feats": blanks})
