"""The same words annotated in two ways: the variation n-grams of Dickinson and Meurers."""

from collections.abc import Callable, Iterator

import numpy as np

from nmst.checking.counts import combined, tally
from nmst.checking.words import ARC, LEMMA, TAG, TAG_NAMES, Doubts, Words
from nmst.core.arrays import Array

_WEIGHT = 2.0
_FAR = 2  # for a head that is neither of a word's neighbours

Text = Callable[[int], str]


def inconsistencies(words: Words) -> Iterator[Doubts]:
    forms, heads = words.spellings, words.head_words
    steps, has_head = heads - np.arange(len(words)), words.heads >= 0

    def value_in(column: str, name: str) -> Text:
        return lambda word: f"the {name} {words.value(column, word)}"

    trigrams = _ngrams(words, 1)
    for column, name in TAG_NAMES.items():
        tags = words.hashes(column), value_in(column, name)
        yield _variation(words, TAG, words.has("upos"), trigrams, tags)

    form, lemma = (words.sentences.column(name).composed().hashes() for name in ("form", "lemma"))
    tagged = combined(form, *map(words.hashes, TAG_NAMES)), lambda word: "this form with these tags"
    has_lemma = words.has("lemma") & words.has("upos")
    yield _variation(words, LEMMA, has_lemma, tagged, (lemma, value_in("lemma", "lemma")))

    # The same two words, as far apart, and with the same word beside the dependent.
    inner = np.where(steps > 0, _shifted(words, 1), _shifted(words, -1))
    pairs = combined(forms, forms[heads], steps, inner), lambda word: "this pair of words"
    labels = words.hashes("deprel"), value_in("deprel", "label")
    yield _variation(words, ARC, words.has("deprel") & (words.heads > 0), pairs, labels)

    def head(word: int) -> str:
        return f'the head "{words.value("form", heads[word])}"' if steps[word] else "no head"

    # Within a whole sentence any head can be compared, and within five words a neighbour can.
    sentence_of = np.arange(len(words.sentences)).repeat(words.sentences.lengths)
    sentence_keys = np.add.reduceat(combined(forms, words.ids, forms), words.sentences.offsets[:-1])
    copies = combined(sentence_keys[sentence_of], words.ids), lambda word: "the same sentence"
    yield (in_copies := _variation(words, ARC, has_head, copies, (steps, head)))
    is_near = abs(steps) == 1
    near_heads = np.where(is_near, steps, _FAR), lambda w: head(w) if is_near[w] else "another head"
    yield _variation(words, ARC, has_head & ~in_copies.reportable, _ngrams(words, 2), near_heads)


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
