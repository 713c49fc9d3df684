"""The basic trees of some sentences, as linked arrays that kernels can walk."""

import re
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.machine.jit import kernel

NO_NODE = -1
_CASE = re.compile(r"(?:^|\|)Case=([^|]*)")


class Forest(NamedTuple):
    """A node for each of the W words, and then one for each sentence's ROOT."""

    parents: Array
    first_children: Array
    next_siblings: Array  # from left to right
    ids: Array  # in the sentence; 0 for ROOT
    labels: Array  # of the arc from the parent. Labels that are unknown share the last id
    lemmas: Array  # hashes, like the next three
    tags: Array
    feats: Array
    cases: Array  # of the feature Case alone; 0 where there is none

    @classmethod
    def of(cls, sentences: Sentences, basic_labels: Vocab, *, with_cases: bool) -> "Forest":
        """Every word must have a head."""
        offsets, lengths, words = sentences.offsets, sentences.lengths, sentences.word_count
        heads = sentences.column("head").numbers()
        if ((heads < 0) | (heads > lengths.repeat(lengths))).any():
            raise ValueError("a word has no head")
        nodes = words + len(sentences)
        parents, first_children, next_siblings, ids = np.full((4, nodes), NO_NODE, np.int32)
        _link(offsets, heads, parents, first_children, next_siblings, ids)

        labels = np.full(nodes, len(basic_labels), np.int32)
        known = basic_labels.ids(sentences.column("deprel"))
        np.copyto(labels[:words], known, where=known >= 0)
        hashes = np.zeros((4, nodes), np.uint64)
        lemmas, tags, feats, cases = hashes
        lemmas[:words] = lemmas_or_forms(sentences).hashes()
        tags[:words] = sentences.tags().hashes()
        feats[:words] = sentences.column("feats").hashes()
        if with_cases:
            cases[:words] = _case_hashes(sentences.column("feats"))
        return cls(parents, first_children, next_siblings, ids, labels, lemmas, tags, feats, cases)

    def children(self, node: int) -> list[int]:
        found, child = [], int(self.first_children[node])
        while child != NO_NODE:
            found.append(child)
            child = int(self.next_siblings[child])
        return found


def lemmas_or_forms(sentences: Sentences) -> Strings:
    lemmas = sentences.column("lemma")
    return lemmas.replaced(lemmas.is_blank(), sentences.column("form"))


def _case_hashes(feats: Strings) -> Array:
    types, type_ids = feats.distinct()
    cases = Strings.from_list("".join(_CASE.findall(value)) for value in types.to_list())
    return np.where(cases.sizes > 0, cases.hashes(), np.uint64(0))[type_ids]


@kernel
def _link(
    offsets: Array, heads: Array, parents: Array, first_children: Array, next_siblings: Array,
    ids: Array,
) -> None:  # fmt: skip
    for sentence in range(len(offsets) - 1):
        start, root = offsets[sentence], len(heads) + sentence
        ids[root] = 0
        for word in range(offsets[sentence + 1] - 1, start - 1, -1):
            parent = start + heads[word] - 1 if heads[word] else root
            parents[word], ids[word] = parent, word - start + 1
            next_siblings[word], first_children[parent] = first_children[parent], word
