"""Which words each punctuation rule leaves out of UAS and LAS."""

import unicodedata

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings

_PTB_TAGS = ("``", "''", ".", ",", ":")


def left_out(sentences: Sentences, rule: str) -> Array:
    if rule == "conllx":
        forms, indices = sentences.column("form").distinct()
        return np.array([_is_punctuation(form) for form in forms.to_list()])[indices]
    if rule == "ptb":
        # Conversions of the Penn Treebank put its tags in either column.
        tags = Strings.from_list(_PTB_TAGS).hashes()
        upos, xpos = (sentences.column(name).hashes() for name in ("upos", "xpos"))
        return np.isin(upos, tags) | np.isin(xpos, tags)
    return np.zeros(sentences.word_count, bool)


def _is_punctuation(form: str) -> bool:
    return all(unicodedata.category(character)[0] == "P" for character in form)
