"""Learns how a treebank extends its labels with lemmas and cases, as in `obl:v:loc`."""

import re
from collections import Counter

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HashIndex
from nmst.core.sentences import Sentences
from nmst.core.vocab import Vocab
from nmst.enhanced.forest import Forest, lemmas_or_forms
from nmst.enhanced.labels import DEPENDENT, OWNERS, Labeller, MarkerKind, marker_keys
from nmst.enhanced.paths import Candidates

# A label marks function words if their lemmas start this many suffixes, and this share of all.
_MIN_USES, _MIN_SHARE = 2, 0.005


def learn_labeller(
    sentences: Sentences, forest: Forest, basic_count: int, names: Vocab, labels: Array
) -> tuple[Labeller, Array]:
    """`labels` has the enhanced label of each word's basic arc, or -1.

    Also gives the keys of the markers that were seen only once.
    """
    bases, suffixes, suffix_texts = _split_labels(names.strings.to_list(), basic_count)
    words = np.flatnonzero((labels >= 0) & (suffixes[labels] >= 0)).astype(np.int32)
    word_suffixes = suffixes[labels[words]]
    function_labels, continuing = _function_word_labels(
        sentences, forest, basic_count, words, [suffix_texts[suffix] for suffix in word_suffixes]
    )
    kinds = [
        MarkerKind(owner, label, last_only, with_case)
        for with_case in (0, 1)
        for owner in OWNERS
        for label in function_labels
        for last_only in (1, 0)
    ]
    kinds += [MarkerKind(owner, -1, 0, 1) for owner in OWNERS[:2]]

    # A marker's key does not depend on its owner, so the dependents' own markers teach them all.
    arcs = Candidates(words, words, words, words)  # only `dependents` is read
    uses: Counter[tuple[int, int]] = Counter()
    own_keys = [
        marker_keys(forest, arcs, kind, continuing) for kind in kinds if kind.owner == DEPENDENT
    ]
    keys_by_word = np.column_stack(own_keys).tolist()
    for keys, suffix in zip(keys_by_word, word_suffixes.tolist(), strict=True):
        uses.update((key, suffix) for key in set(keys) if key)
    commonest: dict[int, int] = {}
    for (key, suffix), _ in uses.most_common():
        commonest.setdefault(key, suffix)
    labeller = Labeller(
        names.strings, bases, suffixes, np.array(kinds, np.int32), continuing,
        HashIndex(np.array([*commonest], np.uint64)), np.array([*commonest.values()], np.int32),
    )  # fmt: skip
    singletons = [key for key, suffix in commonest.items() if uses[key, suffix] == 1]
    return labeller, np.array(singletons, np.uint64)


def _split_labels(names: list[str], basic_count: int) -> tuple[Array, Array, list[str]]:
    """Each label's base, which is the longest basic label that it extends, and its suffix."""
    bases, suffixes = np.arange(len(names), dtype=np.int32), np.full(len(names), -1, np.int32)
    numbers: dict[str, int] = {}
    for label, name in enumerate(names[basic_count:], basic_count):
        fitting = [base for base in range(basic_count) if name.startswith(f"{names[base]}:")]
        if fitting:
            bases[label] = base = max(fitting, key=lambda base: len(names[base]))
            suffixes[label] = numbers.setdefault(name[len(names[base]) + 1 :], len(numbers))
    return bases, suffixes, list(numbers)


def _function_word_labels(
    sentences: Sentences, forest: Forest, basic_count: int, words: Array, suffixes: list[str]
) -> tuple[list[int], Array]:
    """Gives the labels of the children whose lemmas start the words' suffixes, such as `case`.

    Also gives a mask of the labels, such as `fixed`, whose words continue such a suffix.
    """
    lemmas = lemmas_or_forms(sentences).lower().to_list()
    starting, continuing = np.zeros((2, basic_count + 1), int)
    for word, suffix in zip(words.tolist(), suffixes, strict=True):
        first, *others = re.split("[:_]", suffix)
        for child in forest.children(word):
            if lemmas[child] == first:
                starting[forest.labels[child]] += 1
                for part in forest.children(child):
                    continuing[forest.labels[part]] += lemmas[part] in others
    function_labels = np.flatnonzero(starting >= max(_MIN_USES, _MIN_SHARE * len(words)))
    return function_labels.tolist(), continuing >= max(1, continuing.max() / 10)
