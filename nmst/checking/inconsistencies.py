"""The same words annotated in two ways: the variation n-grams of Dickinson and Meurers."""

from collections.abc import Callable, Iterator

import numpy as np

from nmst.checking.counts import combined, tally
from nmst.checking.words import ARC, LEMMA, TAG, TAG_NAMES, Doubts, Words
from nmst.core.arrays import Array

_WEIGHT = 2.0
_FAR = 2  # for a head that is neither of a word's neighbours

Text = Callable[[int], str]  # describes a word's context or annotation, for a message


def inconsistencies(words: Words) -> Iterator[Doubts]:
    yield from _tag_variations(words)
    yield _lemma_variation(words)
    yield _label_variation(words)
    yield from _head_variations(words)


def _tag_variations(words: Words) -> Iterator[Doubts]:
    """The context is the word with its two neighbours."""
    trigrams = _ngrams(words, 1)
    for column, name in TAG_NAMES.items():
        tags = words.hashes(column), _value_text(words, column, name)
        yield _variation(words, TAG, words.has("upos"), trigrams, tags)


def _lemma_variation(words: Words) -> Doubts:
    forms = words.sentences.column("form").composed().hashes()
    lemmas = words.sentences.column("lemma").composed().hashes()
    tagged_forms = combined(forms, *map(words.hashes, TAG_NAMES))
    contexts = tagged_forms, lambda word: "this form with these tags"
    outcomes = lemmas, _value_text(words, "lemma", "lemma")
    return _variation(words, LEMMA, words.has("lemma") & words.has("upos"), contexts, outcomes)


def _label_variation(words: Words) -> Doubts:
    """The context is both words, their distance, and the dependent's neighbour towards the head."""
    forms, heads = words.spellings, words.head_words
    distances = heads - np.arange(len(words))
    neighbours = np.where(distances > 0, _shifted(words, 1), _shifted(words, -1))
    pairs = combined(forms, forms[heads], distances, neighbours), lambda word: "this pair of words"
    labels = words.hashes("deprel"), _value_text(words, "deprel", "label")
    return _variation(words, ARC, words.has("deprel") & (words.heads > 0), pairs, labels)


def _head_variations(words: Words) -> Iterator[Doubts]:
    """Copies of a sentence can be compared on any head, and five-grams on an adjacent one."""
    forms, heads, has_head = words.spellings, words.head_words, words.heads >= 0
    distances = heads - np.arange(len(words))
    is_adjacent = abs(distances) == 1

    def head(word: int) -> str:
        return f'the head "{words.value("form", heads[word])}"' if distances[word] else "no head"

    def adjacent_head(word: int) -> str:
        return head(word) if is_adjacent[word] else "another head"

    sentence_of = np.arange(len(words.sentences)).repeat(words.sentences.lengths)
    sentence_keys = np.add.reduceat(combined(forms, words.ids, forms), words.sentences.offsets[:-1])
    copies = combined(sentence_keys[sentence_of], words.ids), lambda word: "the same sentence"
    in_copies = _variation(words, ARC, has_head, copies, (distances, head))
    yield in_copies
    outcomes = np.where(is_adjacent, distances, _FAR), adjacent_head
    yield _variation(words, ARC, has_head & ~in_copies.reportable, _ngrams(words, 2), outcomes)


def _value_text(words: Words, column: str, name: str) -> Text:
    return lambda word: f"the {name} {words.value(column, word)}"


def _shifted(words: Words, step: int) -> Array:
    """The spelling of the word so many places on, or 0 beyond the sentence."""
    places, lengths = words.ids + step, words.sentences.lengths
    return np.roll(words.spellings, -step) * ((places >= 1) & (places <= lengths.repeat(lengths)))


def _ngrams(words: Words, reach: int) -> tuple[Array, Text]:
    """Each word with `reach` words on either side."""
    columns = {step: _shifted(words, step) for step in range(-reach, reach + 1)}

    def text(word: int) -> str:
        forms = [words.value("form", word + step) for step in columns if columns[step][word]]
        return f'"{" ".join(forms)}"'

    return combined(*columns.values()), text


def _variation(
    words: Words, subject: str, applies: Array,
    contexts: tuple[Array, Text], outcomes: tuple[Array, Text],
) -> Doubts:  # fmt: skip
    """A word is doubted if another outcome is at least as common in its context."""
    (context_keys, context), (outcome_keys, outcome) = contexts, outcomes
    counts = tally(context_keys, outcome_keys, applies)
    is_minority = applies & (counts.usual >= counts.alike)
    weights = _WEIGHT * np.log1p(counts.usual / np.maximum(counts.alike, 1)) * is_minority

    def reason(word: int) -> str:
        example, more = counts.example[word], counts.usual[word] - 1
        is_same_file = words.source(example) == words.source(word)
        place = "line " if is_same_file else f"{words.source(example)}:"
        return (
            f"expected {outcome(example)}, as {context(word)} has at {place}{words.line(example)}"
            + (f" and in {more:,} more place(s)" if more else "")
        )

    return Doubts(subject, weights, is_minority, reason)
