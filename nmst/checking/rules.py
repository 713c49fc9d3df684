"""Annotations that break a rule which the rest of the treebank keeps.

No rule is written down. A rule is a context, such as the label `det`, in which nearly all words
agree in some outcome, such as the side that their head is on.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from nmst.checking.counts import combined, tally
from nmst.checking.typos import value_counts
from nmst.checking.words import ARC, CERTAIN, TAG, Doubts, Words
from nmst.core.arrays import Array
from nmst.core.hashing import distinct
from nmst.query.features import item_values
from nmst.trees.violations import SPANS, Constraints, find_violations

# An outcome is evidence of an error if it and all rarer ones together have under the first share
# of their context. Under the second, it can be reported with no other evidence.
_SUSPECT_SHARE, _REPORTED_SHARE = 0.05, 0.005
_RULE_SHARE = 0.9  # for that, this share of the context must also agree on one outcome
_MAX_ALIKE = 3  # an outcome with more uses than this is a convention, not an error
_MAX_FEATURES = 50
_RARE_ROOTS = 0.02  # the share of sentences up to which several roots are a slip
_SIDES = {1: "before their head", -1: "after their head", 0: "the root"}


class Trait(NamedTuple):
    """Something that words have, which can be a rule's context or its outcome."""

    keys: Array  # (W,) equal for the words that agree in it
    known: Array  # bool (W,)
    text: Callable[[int], str]  # of a word's value, to follow "words" or "they are"


def broken_rules(words: Words) -> Iterator[Doubts]:
    yield from _arc_rules(words)
    yield _further_roots(words)
    yield from _tag_rules(words)


def _arc_rules(words: Words) -> Iterator[Doubts]:
    """The weights are from a logistic regression on errors planted in four treebanks."""
    heads, tags = words.head_words, words.sentences.tags()
    has_arc, has_head_word = words.has("deprel") & (words.heads >= 0), words.heads > 0

    label = _column(words, "deprel", "labelled")._replace(known=has_arc)
    tag = Trait(tags.hashes(), ~tags.is_blank(), lambda word: f"tagged {tags.text(word)}")
    head_tag = _of_head(tag, words)
    head_label = _of_head(label, words)
    sides = np.sign(heads - np.arange(len(words)))
    side = Trait(sides, has_arc, lambda word: _SIDES[sides[word]])

    _, family = distinct(combined(words.first_words, words.heads, label.keys))
    has_same_sibling = np.bincount(family)[family] > 1
    same_sibling = _flag(
        has_same_sibling,
        has_head_word,
        "beside a sibling with that label",
        "without such a sibling",
    )
    crossing = _flag(*_non_projective(words), "on a non-projective arc", "on a projective arc")
    has_dependents = np.zeros(len(words), bool)
    has_dependents[heads[has_head_word]] = True
    dependents = _flag(has_dependents, has_arc, "heads themselves", "without dependents")
    all_words = _all(words)
    attached = _flag(has_arc, all_words.known, "attached", "without HEAD or DEPREL")

    yield _rule(ARC, 2.0, all_words, attached)
    yield _rule(ARC, 0.3, label, tag)
    yield _rule(ARC, 0.5, tag, label)
    yield _rule(ARC, 0.6, _form(words), label)
    yield _rule(ARC, 0.5, label, head_tag)
    yield _rule(ARC, 0.5, head_label, label)
    yield _rule(ARC, 0.9, label, side)
    yield _rule(ARC, 0.8, _together(label, tag, head_tag), side)
    yield _rule(ARC, 1.6, label, same_sibling)
    yield _rule(ARC, 2.2, label, crossing)
    yield _blaming_only_dependents(_rule(ARC, 0.7, label, dependents), words)


def _tag_rules(words: Words) -> Iterator[Doubts]:
    upos, feats = _column(words, "upos", "tagged"), words.sentences.column("feats")
    all_words = _all(words)
    yield _rule(TAG, 2.0, all_words, _flag(upos.known, all_words.known, "tagged", "without a UPOS"))
    yield _rule(TAG, 1.5, _form(words), upos)
    yield _rule(TAG, 1.0, _column(words, "xpos", "with the XPOS"), upos)
    features = value_counts(words.sentences, "feats").most_common()
    names = list(dict.fromkeys(feature.partition("=")[0] for feature, _ in features))
    for name in filter(None, names[:_MAX_FEATURES]):
        has_feature = item_values(feats, name).sizes > 0
        yield _rule(TAG, 0.7, _flag(has_feature, has_feature, f"with {name}", ""), upos)


def _rule(subject: str, weight: float, context: Trait, outcome: Trait) -> Doubts:
    applies = context.known & outcome.known
    counts = tally(combined(context.keys), outcome.keys, applies)
    shares = np.where(applies, counts.as_rare / np.maximum(counts.in_context, 1), 1)
    weights = weight * np.log(_SUSPECT_SHARE / shares).clip(min=0)

    def reason(word: int) -> str:
        others = counts.alike[word] - 1
        return (
            f"of the {counts.in_context[word] - 1:,} other words {context.text(word)}, "
            f"{counts.usual[word]:,} are {outcome.text(counts.example[word])} "
            f"and {others or 'none'} {'is' if others == 1 else 'are'} {outcome.text(word)}"
        )

    is_rule = counts.usual >= _RULE_SHARE * counts.in_context
    reportable = is_rule & (shares <= _REPORTED_SHARE) & (counts.alike <= _MAX_ALIKE)
    return Doubts(subject, weights, reportable, reason)


def _all(words: Words) -> Trait:
    everywhere = np.ones(len(words), bool)
    return Trait(everywhere, everywhere, lambda word: "in all")


def _form(words: Words) -> Trait:
    everywhere = np.ones(len(words), bool)
    return Trait(words.spellings, everywhere, lambda word: f'spelt "{words.value("form", word)}"')


def _column(words: Words, column: str, opening: str) -> Trait:
    value = partial(words.value, column)
    return Trait(words.hashes(column), words.has(column), lambda word: f"{opening} {value(word)}")


def _flag(flags: Array, known: Array, if_set: str, if_not: str) -> Trait:
    return Trait(flags, known, lambda word: if_set if flags[word] else if_not)


def _of_head(trait: Trait, words: Words) -> Trait:
    heads = words.head_words
    known = trait.known[heads] & (words.heads > 0)
    return Trait(trait.keys[heads], known, lambda word: f"under a word {trait.text(heads[word])}")


def _together(*traits: Trait) -> Trait:
    return Trait(
        combined(*(trait.keys for trait in traits)),
        np.logical_and.reduce([trait.known for trait in traits]),
        lambda word: " and ".join(trait.text(word) for trait in traits),
    )


def _blaming_only_dependents(doubts: Doubts, words: Words) -> Doubts:
    """If a word should have no dependents and has just one, it is that arc which is in doubt."""
    heads, has_head_word = words.head_words, words.heads > 0
    has_one = np.bincount(heads[has_head_word], minlength=len(words)) == 1
    is_only = has_head_word & has_one[heads]
    weights = doubts.weights * ~has_one + doubts.weights[heads] * is_only
    is_passed_on = is_only & (doubts.weights[heads] > 0)
    reportable = (doubts.reportable & ~has_one) | (doubts.reportable[heads] & is_only)
    return Doubts(
        ARC, weights, reportable, lambda w: doubts.reason(heads[w] if is_passed_on[w] else w)
    )


def _further_roots(words: Words) -> Doubts:
    """The other rules need hundreds of uses, which the roots of a small treebank lack."""
    is_root, sentences = words.heads == 0, words.sentences
    roots_before = is_root.cumsum() - is_root
    is_further = is_root & (roots_before > roots_before[words.first_words])
    with_several = len(np.unique(words.first_words[is_further]))
    is_further &= with_several <= 1 + _RARE_ROOTS * len(sentences)
    reason = f"expected one root, as {len(sentences) - with_several:,} other sentences have"
    return Doubts(ARC, CERTAIN * is_further, is_further, lambda word: reason)


def _non_projective(words: Words) -> tuple[Array, Array]:
    """Which words have such an arc, and for which it is known, since their tree is whole."""
    sentences = words.sentences
    is_whole = np.logical_and.reduceat(words.heads >= 0, sentences.offsets[:-1])
    is_known = is_whole.repeat(sentences.lengths) & (words.heads > 0)
    no_pair = np.zeros((1, 1), bool)
    only_spanning = Constraints(
        no_pair, no_pair, spans=np.ones(1, bool), intrudes=np.zeros(1, bool)
    )
    heads, labels = words.heads * is_known, np.zeros(len(words), np.int64)
    return find_violations(sentences.offsets, heads, labels, only_spanning)[0][:, SPANS], is_known
