"""Compares a model's predictions with the treebank's annotation.

Throughout, `own` is what the model predicts, and `given` is what the treebank has.
"""

from collections.abc import Iterator
from typing import cast

import numpy as np

from nmst.bundles.bundle import Bundle
from nmst.checking.words import ARC, TAG, TAG_NAMES, Doubts, Words
from nmst.core.arrays import Array, gather_sequences, offsets_of
from nmst.core.minibatches import MAX_MATRIX_WORDS, minibatches
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.decoding.graph import GraphPredictor
from nmst.models.joint.model import Joint
from nmst.trees.arcs import arc_scores
from nmst.trees.chu_liu_edmonds import best_trees
from nmst.trees.matrix_tree import marginals
from nmst.words.cleaning import cleaned_columns

# A model is sure if it gives its own answer this much, and the treebank's no more than this.
_SURE_OF_OWN, _SURE_OF_GIVEN = 0.9, 0.01
_MIN_PROBABILITY = 1e-9
# These weights are from a logistic regression on errors planted in four treebanks.
_ARC_WEIGHT, _TAG_WEIGHT, _RARITY_WEIGHT, _UNSURE_WEIGHT = 2.3, 2.0, 0.5, 0.5
_USUAL_SHARE = 0.1  # of the words, for one label or tag


class _Opinion:
    """For one column: each word's predicted value, its probability, and the given value's."""

    def __init__(self, size: int):
        self.own = np.empty(size, object)
        self.own_probability, self.given_probability = np.ones((2, size), np.float32)

    def record(self, words: Array, shares: Array, values: Vocab, given: Strings) -> None:
        """`shares` (N, V) are the probabilities of `values`."""
        rows, own, given_ids = np.arange(len(words)), shares.argmax(axis=1), values.ids(given)
        # A model can say nothing against a value that it does not know.
        given_ids = np.where(given_ids >= 0, given_ids, own)
        self.own[words] = np.array(values.strings.to_list(), object)[own]
        self.own_probability[words] = shares[rows, own]
        self.given_probability[words] = shares[rows, given_ids]


class Opinions:
    """The predictions of one model, or of several that were each asked about other sentences."""

    def __init__(self, words: Words):
        self._words, size = words, len(words)
        self._heads = _Opinion(size)
        self._labels = _Opinion(size)  # with the treebank's head
        self._own_labels = _Opinion(size)  # with the model's head
        self._tags = {column: _Opinion(size) for column in TAG_NAMES}

    def ask(self, bundle: Bundle, chosen: Array) -> None:
        """Records what an MST model predicts for the `chosen` sentences."""
        everything = self._words.sentences
        chosen = chosen[everything.lengths[chosen] <= MAX_MATRIX_WORDS]
        if not len(chosen):
            return
        words, _ = gather_sequences(everything.offsets, chosen)
        sentences = everything.select(chosen)
        sentences = sentences.with_columns(cleaned_columns(sentences, "form"))
        model, predictor = bundle.model, cast(GraphPredictor, bundle.model.predictor())
        for minibatch in minibatches(sentences, model.word_cost):
            indices, words = words[: minibatch.word_count], words[minibatch.word_count :]
            self._ask_arcs(bundle, predictor, minibatch, indices)
            if isinstance(model, Joint) and len(model.tagset):
                self._ask_tags(model, minibatch, indices)

    def _ask_arcs(
        self, bundle: Bundle, predictor: GraphPredictor, minibatch: Sentences, words: Array
    ) -> None:
        batch = bundle.model.encode(minibatch, gold=False)
        scores = predictor.score(batch)
        offsets, temperatures = batch.offsets, bundle.temperatures
        single_root = predictor.labels.single_root
        _, shares = marginals(scores.arcs / np.float32(temperatures.arcs), offsets, single_root)
        own_heads = best_trees(scores.arcs, offsets, single_root)
        given, given_heads = self._words.heads[words], own_heads.copy()
        given_heads[batch.words[given >= 0]] = given[given >= 0]
        self._heads.own[words] = own_heads[batch.words]
        own_shares = arc_scores(shares, offsets, own_heads)
        given_shares = arc_scores(shares, offsets, given_heads)
        self._heads.own_probability[words] = own_shares[batch.words]
        self._heads.given_probability[words] = given_shares[batch.words]
        for opinion, heads in (self._labels, given_heads), (self._own_labels, own_heads):
            by_label = predictor.label_scores(scores, batch.words, heads[batch.words])
            label_shares = _softmax(by_label / np.float32(temperatures.labels))
            opinion.record(words, label_shares, predictor.labels.vocab, minibatch.column("deprel"))

    def _ask_tags(self, model: Joint, minibatch: Sentences, words: Array) -> None:
        # The tags are hidden, since a model that reads tags would copy them.
        blanks = Strings.repeated("_", minibatch.word_count)
        batch = model.encode(minibatch.with_columns(dict.fromkeys(TAG_NAMES, blanks)), gold=False)
        shares = _softmax(model.tag_scores(batch))
        for column in model.tagset.assigned:
            values, value_of_tag = model.tagset.columns[column].distinct()
            starts = offsets_of(np.bincount(value_of_tag))[:-1]
            by_value = np.add.reduceat(shares[:, value_of_tag.argsort()], starts, axis=1)
            self._tags[column].record(words, by_value, Vocab(values), minibatch.column(column))

    def doubts(self) -> Iterator[Doubts]:
        yield self._arc_doubts()
        # UPOS comes first. A word with a wrong one has a wrong XPOS and FEATS too.
        undoubted = self._words.has("upos") | self._words.has("xpos")
        for column in TAG_NAMES:
            yield (doubts := self._tag_doubts(column, undoubted))
            undoubted = undoubted & (doubts.weights == 0)

    def _arc_doubts(self) -> Doubts:
        words, heads, labels, own_labels = self._words, self._heads, self._labels, self._own_labels
        given_probability = heads.given_probability * labels.given_probability
        surprise = _surprise(heads.own_probability * labels.own_probability, given_probability)
        weights = _ARC_WEIGHT * np.sqrt(surprise) - self._rarity("deprel")
        weights += _UNSURE_WEIGHT * np.log(heads.own_probability.clip(min=0.05))
        own_probability = heads.own_probability * own_labels.own_probability

        def reason(word: int) -> str:
            expected = words.arc(word, heads.own[word], own_labels.own[word])
            return f"expected {expected} {_odds(own_probability[word], given_probability[word])}"

        is_doubted = (words.heads >= 0) & (own_probability > given_probability)
        is_sure = _is_sure(own_probability, given_probability)
        return Doubts(ARC, weights.clip(min=0) * is_doubted, is_sure & is_doubted, reason)

    def _tag_doubts(self, column: str, applies: Array) -> Doubts:
        tags = self._tags[column]
        applies = applies & (self._words.has(column) | (column == "feats"))
        surprise = _surprise(tags.own_probability, tags.given_probability)
        weights = _TAG_WEIGHT * np.sqrt(surprise) - self._rarity(column)
        weights *= tags.own_probability * applies

        def reason(word: int) -> str:
            odds = _odds(tags.own_probability[word], tags.given_probability[word])
            return f"expected the {TAG_NAMES[column]} {tags.own[word]} {odds}"

        is_sure = applies & _is_sure(tags.own_probability, tags.given_probability)
        return Doubts(TAG, weights.clip(min=0), is_sure & (column == "upos"), reason)

    def _rarity(self, column: str) -> Array:
        """Models doubt rare values even where they are right, so those count for less."""
        _, values = self._words.sentences.column(column).distinct()
        shares = np.bincount(values)[values] / len(values)
        return _RARITY_WEIGHT * np.log(_USUAL_SHARE / shares).clip(min=0)


def _softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def _is_sure(own_probability: Array, given_probability: Array) -> Array:
    return (own_probability >= _SURE_OF_OWN) & (given_probability <= _SURE_OF_GIVEN)


def _surprise(own_probability: Array, given_probability: Array) -> Array:
    """The log-odds of the model's answer against the treebank's."""
    odds = own_probability.clip(min=_MIN_PROBABILITY) / given_probability.clip(min=_MIN_PROBABILITY)
    return np.log(odds).clip(min=0)


def _odds(own_probability: float, given_probability: float) -> str:
    given = "under 0.1%" if given_probability < 0.001 else f"{given_probability:.1%}"
    return f"(model: {min(own_probability, 0.99):.0%} against {given})"
