"""What a system got right in one window, and the counts behind the official scores."""

import numpy as np

from nmst.core.arrays import Array
from nmst.evaluation.align import UNALIGNED, align
from nmst.evaluation.words import ROOT, Words, arc_keys, hash_function_children

METRICS = (
    "Tokens", "Sentences", "Words", "UPOS", "XPOS", "UFeats", "AllTags", "Lemmas",
    "UAS", "LAS", "CLAS", "MLAS", "BLEX",
)  # fmt: skip
ENHANCED_METRICS = ("ELAS", "EULAS")  # only where both files have DEPS
ATTACHMENT_METRICS = ("UAS", "LAS")


def f1(correct: int, words: int) -> float:
    """In per cent. `words` counts those of gold and of the system together."""
    return 100 * (2 * correct / words) if words else 0.0


class Matches:
    """Where a system agrees with gold. Masks are over the gold words, unless named `system_`.

    `partners` has the index of the system's word that each gold word aligns with.
    """

    def __init__(self, gold: Words, system: Words):
        self.gold, self.system = gold, system
        self.partners = align(gold, system)
        self.aligned = self.partners != UNALIGNED

        self.scored = ~gold.left_out
        self.system_scored = ~system.left_out
        self.system_scored[self.partners[self.aligned]] = self.scored[self.aligned]

        # An unaligned word gets an index that is neither a word's nor ROOT.
        self._system_indices = np.where(self.aligned, system.index[self.partners], ROOT - 1)
        self._heads = np.where(gold.head == ROOT, ROOT, gold.head - gold.index[0])
        expected_heads = np.where(gold.head == ROOT, ROOT, self._system_indices[self._heads])
        right_head = self._agree(expected_heads, system.head)
        self._right_arc = right_head & self._agree(gold.relation, system.relation)
        self.uas = right_head & self.scored
        self.las = self._right_arc & self.scored
        self.whole_label_las = self.uas & self._agree(gold.label, system.label)

    def counts(self) -> Array:
        """For each of METRICS: how many are right, and gold's total plus the system's."""
        gold, system = self.gold, self.system
        upos, xpos = self._agree(gold.upos, system.upos), self._agree(gold.xpos, system.xpos)
        feats = self._agree(gold.feats, system.feats)
        lemma = self._agree(gold.lemma, system.lemma) | (self.aligned & gold.lacks_lemma)
        content = self._right_arc & gold.is_content
        children = self._agree(
            hash_function_children(self._heads, gold.function_hash, self._system_indices),
            system.function_children,
        )
        words = len(gold) + len(system)
        scored = self.scored.sum() + self.system_scored.sum()
        content_words = gold.is_content.sum() + system.is_content.sum()
        counts = {
            "Tokens": _equal_spans(_token_spans(gold), _token_spans(system)),
            "Sentences": _equal_spans(_sentence_spans(gold), _sentence_spans(system)),
            "Words": (self.aligned.sum(), words),
            "UPOS": (upos.sum(), words),
            "XPOS": (xpos.sum(), words),
            "UFeats": (feats.sum(), words),
            "AllTags": ((upos & xpos & feats).sum(), words),
            "Lemmas": (lemma.sum(), words),
            "UAS": (self.uas.sum(), scored),
            "LAS": (self.las.sum(), scored),
            "CLAS": (content.sum(), content_words),
            "MLAS": ((content & upos & feats & children).sum(), content_words),
            "BLEX": ((content & lemma).sum(), content_words),
        }
        return np.array([counts[name] for name in METRICS], np.int64)

    def enhanced_counts(self) -> Array:
        """The arcs in DEPS that are right for ELAS, and for EULAS; gold's total; the system's."""
        gold, system, first = self.gold.enhanced, self.system.enhanced, self.gold.index[0]
        dependents = self._system_indices[gold["dependent"] - first]
        heads = self._system_indices[np.maximum(gold["head"] - first, 0)]
        heads[gold["head"] == ROOT] = ROOT
        right = []
        for label in ("label", "relation"):
            expected = arc_keys(dependents, heads, gold[label])
            found = np.sort(arc_keys(system["dependent"], system["head"], system[label]))
            # Officially every matching pair counts, also where two arcs join the same words.
            right.append(
                (found.searchsorted(expected, "right") - found.searchsorted(expected)).sum()
            )
        return np.array([*right, len(gold), len(system)], np.int64)

    def sentence_counts(self) -> Array:
        """For each gold sentence: words right for UAS, for LAS, and scored on both sides."""
        firsts = np.flatnonzero(self.gold.opens_sentence)
        sentence_of = np.cumsum(self.gold.opens_sentence) - 1
        system_sentence_of = (
            np.searchsorted(self.gold.start[firsts], self.system.start, "right") - 1
        )
        system_sentence_of[self.partners[self.aligned]] = sentence_of[self.aligned]
        masks = np.stack([self.uas, self.las, self.scored], axis=1)
        counts = np.add.reduceat(masks, firsts, dtype=np.int32)
        counts[:, -1] += np.bincount(system_sentence_of[self.system_scored], minlength=len(firsts))
        return counts

    def _agree(self, gold_values: Array, system_values: Array) -> Array:
        return self.aligned & (gold_values == system_values[self.partners])


def _token_spans(words: Words) -> tuple[Array, Array]:
    return words.start[words.opens_token], words.end[words.opens_token]


def _sentence_spans(words: Words) -> tuple[Array, Array]:
    return words.start[words.opens_sentence], words.sentence_end[words.opens_sentence]


def _equal_spans(gold: tuple[Array, Array], system: tuple[Array, Array]) -> tuple[int, int]:
    """From each side's starts and ends: the number of spans that both have, and of all spans."""
    (starts, ends), (other_starts, other_ends) = gold, system
    _, i, j = np.intersect1d(starts, other_starts, assume_unique=True, return_indices=True)
    return int((ends[i] == other_ends[j]).sum()), len(starts) + len(other_starts)
