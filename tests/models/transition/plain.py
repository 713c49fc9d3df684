"""An arc-standard parser in plain Python, and scores in plain numpy, to check the kernels by."""

from itertools import combinations

import numpy as np

from nmst.models.transition import arc_standard
from nmst.models.transition.dense import normalised_words
from nmst.models.transition.feature_table import feature_keys


def is_projective(heads):
    """heads[0] belongs to ROOT and is ignored."""
    spans = sorted(sorted((word, head)) for word, head in enumerate(heads) if word)
    return not any(a < c < b < d for (a, b), (c, d) in combinations(spans, 2))


class Machine:
    def __init__(self, length):
        self.stack, self.buffer = [0], list(range(1, length + 1))
        self.heads, self.labels = [-1] * (length + 1), [-1] * (length + 1)

    @property
    def finished(self):
        return self.stack == [0] and not self.buffer

    def apply(self, action):
        if action == 0:
            self.stack.append(self.buffer.pop(0))
        else:
            child = self.stack.pop(-2 if action % 2 else -1)
            self.heads[child], self.labels[child] = self.stack[-1], (action - 1) // 2

    def legal(self, labels):
        actions = [0] if self.buffer else []
        from_word, from_root = map(np.flatnonzero, labels.allowed)
        if len(self.stack) > 2:
            actions += [*(1 + 2 * from_word), *(2 + 2 * from_word)]
        elif len(self.stack) == 2 and not (self.buffer and labels.single_root):
            actions += [*(2 + 2 * from_root)]
        return sorted(actions)

    def children(self, word, side):
        """Outermost first."""
        found = [child for child, head in enumerate(self.heads) if head == word >= 0]
        return (
            [c for c in found if c < word] if side == "l" else [c for c in found if c > word][::-1]
        )

    def word_at(self, place):
        word = _nth(self.stack[::-1] if place[0] == "s" else self.buffer, int(place[1]))
        if place[3:] == "2":
            return _nth(self.children(word, place[2]), 1)
        for side in place[2:]:
            word = _nth(self.children(word, side), 0)
        return word

    def measure(self, name):
        if name == "distance":
            buckets = [None, 1, 2, 3, 4, 5, 5, 5, 5, 5, 6]
            return buckets[min(self.stack[-1] - self.stack[-2], 10)] if self.stack[2:] else -1
        word = self.word_at(name[:2])
        if word < 0:
            return -1
        labels = [self.labels[child] for child in self.children(word, name[-1])]
        return len(labels) if name[-2] == "v" else sum(1 << label for label in set(labels))

    def view(self):
        words = [self.word_at(place) for place in arc_standard.POSITIONS]
        labels = [self.labels[word] if word >= 0 else -1 for word in words[6:]]
        return [*words, *labels, *map(self.measure, arc_standard.MEASURES)]


def _nth(words, index):
    return words[index] if index < len(words) else -1


class Scorer:
    """The paper's formulas, for the states of one sentence."""

    def __init__(self, model, sentence):
        self.model, self.values = model, {name: p.value for name, p in model.params.items()}
        self.attributes = model.encode(sentence, gold=False)["attributes"]
        if model.dense is None:
            return
        forms, tags = sentence.column("form"), model.tags.ids(sentence.tags())
        words = np.zeros((len(forms), self.values["word_weights"].shape[1]))
        if model.vectors is not None:
            words += model.config.vector_scale * model.vectors.embed(forms)
        if "words" in self.values:
            words += self.values["words"][1 + model.dense.words.ids(normalised_words(forms))]
        tags = np.where(tags[:, None] >= 0, self.values["tags"][1 + tags], 0)
        # ROOT comes first, and the last row serves for the empty places.
        self.embeddings = [
            np.vstack([0 * words[0], words, 0 * words[0]]),
            np.vstack([self.values["tags"][0], tags, 0 * tags[0]]),
            np.vstack([self.values["labels"], 0 * tags[0]]),
        ]

    def __call__(self, view):
        scores = np.zeros(1 + 2 * len(self.model.labels))
        if self.model.sparse is not None:
            scores += self._sparse(view, len(scores))
        if self.model.dense is not None:
            scores += self._dense(view)
        return scores

    def _sparse(self, view, width):
        sparse, scores = self.model.sparse, np.zeros(width)
        keys = np.empty((1, len(sparse.templates)), np.uint64)
        roots = np.zeros(1, np.int64)
        feature_keys(np.array([view]), self.attributes, roots, sparse.templates, keys)
        for feature in np.flatnonzero(np.isin(sparse.keys, keys)):
            pairs = slice(*sparse.starts[feature : feature + 2])
            scores[sparse.actions[pairs]] += self.values["sparse"].ravel()[pairs]
        return scores

    def _dense(self, view):
        words, tags, labels = self.embeddings
        x = np.concatenate([words[view[:18]], tags[view[:18]], labels[view[18:30]]], axis=None)
        W = np.vstack([np.vstack(self.values[f"{k}_weights"]) for k in ("word", "tag", "label")])
        z = x @ W + self.values["bias"]
        return z**3 @ self.values["output"] if "output" in self.values else z


def parse(model, sentence):
    """The finished machine, and the least lead that a chosen action had."""
    state, scorer, least_lead = Machine(sentence.word_count), Scorer(model, sentence), np.inf
    while not state.finished:
        legal = state.legal(model.labels)
        scores = scorer(state.view())[legal]
        least_lead = np.diff(np.sort(scores)[-2:]).min(initial=least_lead)
        state.apply(legal[scores.argmax()])
    return state, least_lead
