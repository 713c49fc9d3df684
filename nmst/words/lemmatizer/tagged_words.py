"""Words as the lemmatiser reads them, and the changes of case that come before any edit."""

import re
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.spelling import fold
from nmst.core.strings import Strings
from nmst.words.lemmatizer.table import paired

CASINGS = KEEP, LOWER, CAPITALISE = range(3)
_SPACES = re.compile(r"[^\S\n]+")


@dataclass(frozen=True, eq=False)
class TaggedWords:
    forms: Strings
    tags: Array  # the hash of UPOS, or of XPOS where there is none
    analyses: Array  # the hash of all three tag columns
    is_first: Array  # in its sentence
    feats: Strings

    @classmethod
    def of(cls, sentences: Sentences) -> "TaggedWords":
        tags, feats = sentences.tags().hashes(), sentences.column("feats")
        analyses = paired(tags, paired(sentences.column("xpos").hashes(), feats.hashes()))
        is_first = np.zeros(sentences.word_count, bool)
        is_first[sentences.offsets[:-1]] = True
        return cls(sentences.column("form"), tags, analyses, is_first, feats)

    def __getitem__(self, rows: Array) -> "TaggedWords":
        return TaggedWords(
            self.forms[rows], self.tags[rows], self.analyses[rows], self.is_first[rows],
            self.feats[rows],
        )  # fmt: skip

    def normalised(self) -> "TaggedWords":
        forms = self.forms.map(normalise)
        return TaggedWords(forms, self.tags, self.analyses, self.is_first, self.feats)

    def contexts(self, detailed: bool) -> Array:
        """For `EditRules`. The details are what rare analyses share: FEATS' start and size."""
        columns, feats = [self.tags, self.analyses], self.feats
        if detailed:
            first_bytes = feats.trimmed(0, np.maximum(feats.sizes - 8, 0))
            columns += [first_bytes.hashes(), paired(self.tags, feats.sizes // 8)]
        return np.array(columns).T.copy()

    def case_keys(self, lower: Strings) -> Array:
        """What decides a word's casing: its tag, how it is written, and whether it comes first."""
        hashes = self.forms.hashes()
        is_lower = hashes == lower.hashes()
        is_upper = hashes == self.forms.map(str.upper).hashes()
        return paired(self.tags, 4 * is_lower + 2 * is_upper + self.is_first)


def normalise(lines: str) -> str:
    """Folded, with the spacing that a field may have: single spaces, and none at either end."""
    lines = fold(lines)
    if not _SPACES.search(lines):
        return lines
    return _SPACES.sub(" ", lines).replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")


def caseless_keys(lower_hashes: Array, tags: Array) -> Array:
    return paired(~lower_hashes, tags)


def best_casing(form: str, lemma: str) -> int:
    if lemma == lemma.lower():
        return LOWER
    is_capitalised = lemma == lemma.capitalize() and form != form.capitalize()
    return CAPITALISE if is_capitalised else KEEP


def recased(forms: Strings, lower: Strings, casings: Array) -> Strings:
    (to_capitalise,) = (casings == CAPITALISE).nonzero()
    if not len(to_capitalise):
        return forms.replaced(casings == LOWER, lower)
    capitalised = Strings.from_list(form.capitalize() for form in forms[to_capitalise].to_list())
    rows = np.arange(len(forms)) + len(forms) * (casings == LOWER)
    rows[to_capitalise] = 2 * len(forms) + np.arange(len(to_capitalise))
    return Strings.concatenate([forms, lower, capitalised])[rows]
