"""Gathers the lexicon of a script without spaces, from a treebank and from plain text."""

from collections.abc import Iterable

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import distinct
from nmst.words.tokenizer.atoms import WORD, Atoms, find_atoms
from nmst.words.tokenizer.characters import describe
from nmst.words.tokenizer.gold import GoldText
from nmst.words.tokenizer.key_set import KeySet
from nmst.words.tokenizer.lexicon import IS_WORD, MAX_LENGTH, Lexicon, ngram_keys

_COVERED_SHARE = 0.99  # of the treebank's words, by the longest entry
_MAX_LIKELY_WORDS = 45_000
_VARIETY_BOUNDS = [3, 5, 9, 17, 40]  # one for each of VARIETY_CLASSES
_MAX_CHARACTERS = 3_000_000  # of the plain text


def gather_lexicons(
    gold: GoldText, paragraphs: Iterable[str], split_kinds: Array
) -> tuple[Lexicon, Lexicon]:
    """One to train with, and the whole one.

    The first lacks the words that the treebank has only once. So the network meets unknown words
    about as often in training as it will later.
    """
    atoms = _atoms(gold.text, split_kinds)
    firsts = atoms.starts.searchsorted(gold.starts)
    lengths = atoms.starts.searchsorted(gold.ends) - firsts
    longest = int(np.clip(np.quantile(lengths, _COVERED_SHARE) + 1, 2, MAX_LENGTH))
    fits = (lengths >= 2) & (lengths <= longest)
    keys = ngram_keys(atoms, split_kinds, longest)[firsts[fits], lengths[fits] - 2]
    words, uses = np.unique(keys[keys != 0], return_counts=True)

    text = "\n".join([gold.text, *paragraphs])[:_MAX_CHARACTERS]
    likely_words, varieties = _likely_words(_atoms(text, split_kinds), split_kinds, longest)
    entries, _ = KeySet.of(np.append(words, likely_words))

    def lexicon(known_words: Array) -> Lexicon:
        classes = np.zeros(len(entries) + 1, np.uint8)
        classes[entries.find(likely_words)] = np.digitize(varieties, _VARIETY_BOUNDS)
        classes[entries.find(known_words)] |= IS_WORD
        return Lexicon(entries, classes[:-1], longest)

    return lexicon(words[uses > 1]), lexicon(words)


def _atoms(text: str, split_kinds: Array) -> Atoms:
    return find_atoms(describe(text), np.array([len(text)]), split_kinds)


def _likely_words(atoms: Atoms, split_kinds: Array, longest: int) -> tuple[Array, Array]:
    """The keys of the n-grams with the highest accessor variety, and those varieties."""
    hashes, all_keys = atoms.spellings[:, WORD], ngram_keys(atoms, split_kinds, longest)
    found_keys, found_varieties = [], []
    for length in range(2, longest + 1):
        firsts = np.flatnonzero(all_keys[:, length - 2])
        keys = all_keys[firsts, length - 2]
        type_firsts, types = distinct(keys)
        before, after = hashes[firsts - 1], hashes.take(firsts + length, mode="clip")
        varieties = np.minimum(*(
            np.bincount(types[distinct(keys ^ side)[0]], minlength=len(type_firsts))
            for side in (before, after)
        ))  # fmt: skip
        is_likely = varieties >= _VARIETY_BOUNDS[0]
        found_keys.append(keys[type_firsts[is_likely]])
        found_varieties.append(varieties[is_likely])
    keys, varieties = np.concatenate(found_keys), np.concatenate(found_varieties)
    best = np.argsort(-varieties, kind="stable")[:_MAX_LIKELY_WORDS]
    return keys[best], varieties[best]
