"""Decides between the tags that the input gives and those that the model predicts."""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings

TAG_COLUMNS = ("upos", "xpos", "feats")


def filled_tags(sentences: Sentences, predicted: dict[str, Strings]) -> dict[str, Strings]:
    """The columns that change if the blank tags of words with no UPOS are filled in."""
    is_untagged, columns = sentences.column("upos").is_blank(), {}
    for name, tags in predicted.items():
        given = sentences.column(name)
        if (is_open := is_untagged & given.is_blank()).any():
            columns[name] = given.replaced(is_open, tags)
    return columns


def with_predicted_tags(
    sentences: Sentences, predicted: dict[str, Strings], except_for: Array | None
) -> Sentences:
    """The words that `except_for` marks keep their tags."""
    columns = {}
    for name in TAG_COLUMNS:
        own = predicted[name] if name in predicted else Strings.repeated("_", sentences.word_count)
        columns[name] = (
            own if except_for is None else own.replaced(except_for, sentences.column(name))
        )
    return sentences.with_columns(columns)


def has_plausible_tags(sentences: Sentences, predicted: dict[str, Strings]) -> Array:
    """For each word, whether at least half of its sentence has the UPOS that the model predicts.

    That holds for gold tags and for another tagger's, but not for placeholders or another tagset.
    """
    if "upos" not in predicted:
        return np.ones(sentences.word_count, bool)
    agrees = sentences.column("upos").hashes() == predicted["upos"].hashes()
    agreements = np.add.reduceat(agrees, sentences.offsets[:-1], dtype=np.int64)
    return np.repeat(2 * agreements >= sentences.lengths, sentences.lengths)
