"""Deals samples into running text, anew for each epoch, and works out its features."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.words.tokenizer.atoms import SUFFIX_1, find_atoms
from nmst.words.tokenizer.characters import describe
from nmst.words.tokenizer.constraints import ANYTHING
from nmst.words.tokenizer.features import SPACED_WORD
from nmst.words.tokenizer.featurizer import Featurizer
from nmst.words.tokenizer.links import merge_links
from nmst.words.tokenizer.training.augmentation import Augmenter
from nmst.words.tokenizer.training.samples import TAG_UNIT, Sample

_SPLIT_SHARE = 0.15  # of the sentences, which start a passage though no paragraph starts there
_MERGE_SHARE = 0.3  # of the passages, which are joined to the one before
_PLAIN_PASSAGE_SENTENCES = 8


class Examples(NamedTuple):
    type_features: Array  # uint64 keys
    types: Array  # (N,) each atom's row of those
    place_features: Array
    decisions: Array  # (N,) the set of those that are right after each atom
    tags: Array  # (N,) -1 where it is not known
    passages: Array  # (N,)


def epochs(
    gold: list[Sample], opens_paragraph: Array, plain: list[Sample], plain_per_epoch: int,
    augmenter: Augmenter | None, featurizer: Featurizer, rng: np.random.Generator,
) -> Iterator[Examples]:  # fmt: skip
    """Without end: all the `gold` samples, mixed with so many of the `plain` ones."""
    plain_order = np.empty(0, np.int64)
    while True:
        firsts = np.flatnonzero(opens_paragraph | (rng.random(len(gold)) < _SPLIT_SHARE))
        passages = [gold[start:end] for start, end in pairwise([*firsts, len(gold)])]
        while len(plain_order) < plain_per_epoch:
            plain_order = np.append(plain_order, rng.permutation(len(plain)))
        drawn = [plain[i] for i in plain_order[:plain_per_epoch].tolist()]
        drawn = list(map(augmenter.unstopped, drawn)) if augmenter else drawn
        plain_order = plain_order[plain_per_epoch:]
        for start in range(0, len(drawn), _PLAIN_PASSAGE_SENTENCES):
            passages.append(drawn[start : start + _PLAIN_PASSAGE_SENTENCES])
        passages = [passages[i] for i in rng.permutation(len(passages))]
        if augmenter:
            passages = [list(map(augmenter, passage)) for passage in passages]
        yield _examples(passages, featurizer, rng)


def _examples(
    passages: list[list[Sample]], featurizer: Featurizer, rng: np.random.Generator
) -> Examples:
    texts, labels = [], []
    for passage in passages:
        last_gap = "" if passage[-1].gap else " "
        texts.append("".join(sample.text + sample.gap for sample in passage) + last_gap)
        labels.append("".join(sample.labels + sample.gap for sample in passage) + last_gap)
    is_end = np.append(rng.random(len(texts) - 1) >= _MERGE_SHARE, True)
    passage_ends = np.cumsum(list(map(len, texts)))[is_end]

    characters = describe("".join(texts))
    merge_links(characters, featurizer.short_words)
    atoms = find_atoms(characters, passage_ends, featurizer.split_kinds)
    line_ends = np.flatnonzero(characters.codes[atoms.ends] == ord("\n"))
    features, allowed = featurizer(atoms, line_ends)
    type_features = features.types.all_features(featurizer.word_classes)
    # For a single character these repeat its WORD feature, and would waste embeddings.
    repeats = features.type_ids[featurizer.split_kinds[atoms.kinds]]
    type_features[repeats, SUFFIX_1] = type_features[repeats, SPACED_WORD] = 0

    atom_labels = np.frombuffer("".join(labels).encode("latin-1"), np.uint8)[atoms.ends - 1]
    decisions = atom_labels % TAG_UNIT
    # Nothing is learned where the constraints overrule the label, or at the end of a passage.
    decisions[(decisions & allowed == 0) | (np.diff(atoms.passages, append=-1) != 0)] = ANYTHING
    tags = atom_labels.astype(np.int64) // TAG_UNIT - 1
    return Examples(
        type_features, features.type_ids, features.of_places, decisions, tags, atoms.passages
    )
