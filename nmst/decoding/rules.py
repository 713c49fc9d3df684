"""Rules for well-formed trees: what a treebank had many chances to do, and almost never did."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex, distinct
from nmst.core.sentences import Columns, Sentences
from nmst.core.state import State
from nmst.decoding.labels import Labels
from nmst.trees.violations import INTRUDES, SPANS, Constraints, find_violations

# A pattern is forbidden if chance would give it this often, and it has at most this share of that.
_MIN_EXPECTED, _TOLERANCE = 20.0, 0.01
# If the Good-Turing estimate of a label's unseen contexts is below this, they are all forbidden.
_MAX_UNSEEN_MASS = 0.005
_PRIOR_WORDS = 10
_CROSSING_CHANCE = 0.02  # of an arc, in languages with free word order
_UNTAGGED = 0


def tag_keys(sentences: Columns) -> tuple[Array, Array]:
    """For each word, a key for its UPOS (or else XPOS), and one for its whole tag."""
    coarse = sentences.tags().hashes()
    xpos, feats = (sentences.column(name).hashes() for name in ("xpos", "feats"))
    return coarse, (coarse * HASH_MULTIPLIER + xpos) * HASH_MULTIPLIER + feats


@dataclass(frozen=True, eq=False)
class TreeRules:
    """Every table of labels has a last column, which no rule touches, for any unknown label."""

    shapes: Constraints
    directions: Array  # bool (3, L + 1), by the sign of the step to the head, which is 0 to ROOT
    tags: HashIndex  # (T,) the C coarse tags, then the whole tags whose rules differ from theirs
    by_tag: Array  # bool (T + 1, L + 1): never on such a word. The last row is for unknown tags
    counts: Array  # (2, C, L + 1): each label on the words with a coarse tag, and on their children

    @classmethod
    def learn(
        cls, chunks: Iterable[Sentences], labels: Labels, old: "TreeRules | None" = None
    ) -> "TreeRules | None":
        """From the whole trees. With `old`, its rules less those that the new trees break."""
        seen = _Counts(len(labels) + 1)
        for chunk in chunks:
            seen.add(chunk, labels)
        if old is not None:
            return seen.relaxed(old)
        return seen.rules() if seen.shapes["labels"].any() else None

    def tag_rows(self, sentences: Columns) -> tuple[Array, Array]:
        """Each word's row of `counts` and of `by_tag`; -1 if its tag is unknown."""
        coarse, whole = map(self.tags.find, tag_keys(sentences))
        return coarse, np.where(whole >= 0, whole, coarse)

    @cached_property
    def label_surprisals(self) -> Array:
        """`counts` as negative log rates, smoothed towards the share that each label has."""
        own = self.counts[0]
        prior = (own.sum(axis=0) + 1) / (own.sum() + 1)
        rates = (self.counts + _PRIOR_WORDS * prior) / (
            own.sum(axis=1, keepdims=True) + _PRIOR_WORDS
        )
        return np.asarray(-np.log(rates), np.float32)

    def state(self) -> State:
        arrays = {"directions": self.directions, "tags": self.tags.keys, "by_tag": self.by_tag}
        arrays["counts"] = self.counts.astype(np.int32)
        return State({}, arrays | self.shapes._asdict())

    @classmethod
    def from_state(cls, state: State, labels: Labels) -> "TreeRules":
        size, keys = len(labels) + 1, state.array("tags", np.uint64, (None,))
        pairs = [state.array(name, bool, (size, size)) for name in Constraints._fields[:2]]
        singles = [state.array(name, bool, (size,)) for name in Constraints._fields[2:]]
        counts = state.indices("counts", (2, None, size), 0, 2**31)
        if counts.shape[1] > len(keys) or (pairs[1] != pairs[1].T).any():
            raise ValueError("the rules for trees do not match one another")
        directions = state.array("directions", bool, (3, size))
        by_tag = state.array("by_tag", bool, (len(keys) + 1, size))
        return cls(Constraints(*pairs, *singles), directions, HashIndex(keys), by_tag, counts)


def _almost_never(seen: Array, expected: Array) -> Array:
    return (expected >= _MIN_EXPECTED) & (seen <= _TOLERANCE * expected)


def _unlikely_ever(seen: Array, uses: Array) -> Array:
    """The zeros of each row, if the Good-Turing estimate leaves them almost no probability."""
    seen_once = (seen == 1).sum(axis=1)
    return (seen == 0) & (seen_once + 1 <= _MAX_UNSEEN_MASS * uses)[:, None]


def _widened(array: Array, size: int, axes: int = 1) -> Array:
    """With zeros for new labels, on the last `axes`."""
    return np.pad(array, [(0, 0)] * (array.ndim - axes) + [(0, size - array.shape[-1])] * axes)


class _Counts:
    """What trees do, by label."""

    def __init__(self, size: int):
        self.size = size
        sizes = {"under": (size, size), "beside": (size, size), "directions": (3, size)}
        names = (*Constraints._fields, "directions", "labels")
        self.shapes = {name: np.zeros(sizes.get(name, size), np.int64) for name in names}
        # By the key of a tag: the labels of its words and of their children.
        self.tags: dict[int, Array] = defaultdict(lambda: np.zeros((2, size), np.int64))
        self.coarse_of: dict[int, int] = {}

    def add(self, chunk: Sentences, known: Labels) -> None:
        gold = known.gold(chunk)
        is_given = (gold["head"] >= 0) & (gold["label"] >= 0) & ~chunk.column("deprel").is_blank()
        whole = np.flatnonzero(np.logical_and.reduceat(is_given, chunk.offsets[:-1]))
        if not len(whole):
            return
        trees, size, counts = chunk.select(whole), self.size, self.shapes
        heads, labels = known.gold(trees).values()
        parents = trees.offsets[:-1].repeat(trees.lengths) + heads - 1
        children = np.flatnonzero(heads > 0)
        parents, child_labels = parents[children], labels[children]
        np.add.at(counts["labels"], labels, 1)
        np.add.at(counts["under"], (labels[parents], child_labels), 1)
        np.add.at(counts["directions"], (np.sign(parents - children), child_labels), 1)

        firsts, families = distinct(parents.astype(np.uint64))
        members = np.zeros((len(firsts), size), np.float32)
        np.add.at(members, (families, child_labels), 1)
        present = np.minimum(members, 1)
        together = (present.T @ present).astype(np.int64)
        np.fill_diagonal(together, (members > 1).sum(axis=0))
        counts["beside"] += together

        no_pair, every = np.zeros((size, size), bool), np.ones(size, bool)
        violations, _ = find_violations(
            trees.offsets, heads, labels, Constraints(no_pair, no_pair, every, every)
        )
        np.add.at(counts["spans"], labels[violations[:, SPANS]], 1)
        np.add.at(counts["intrudes"], labels[violations[:, INTRUDES]], 1)

        coarse, fine = tag_keys(trees)
        is_tagged = ~trees.tags().is_blank()
        for keys in (coarse, np.where(is_tagged, fine, _UNTAGGED)):
            firsts, ids = distinct(keys)
            by_tag = np.zeros((len(firsts), 2, size), np.int64)
            np.add.at(by_tag[:, 0], (ids, labels), 1)
            np.add.at(by_tag[:, 1], (ids[parents], child_labels), 1)
            for word in firsts.tolist():
                self.tags[int(keys[word])] += by_tag[ids[word]]
                if is_tagged[word]:
                    self.coarse_of[int(keys[word])] = int(coarse[word])

    def rules(self) -> TreeRules:
        counts, labels = self.shapes, self.shapes["labels"]
        label_shares = labels / labels.sum()
        non_roots = counts["directions"].sum(axis=0)  # each label's uses under a word
        # Chance would put half on each side, but a strong leaning is common, and no rule.
        directions = _almost_never(counts["directions"], non_roots / 10)
        directions[0] = False
        keys, by_tag, totals = self._tag_rules(label_shares)
        by_tag[:, non_roots == 0] = False  # any word may be all there is of a sentence
        shapes = self._shape_rules(label_shares, non_roots)
        return TreeRules(shapes, directions, keys, by_tag, totals)

    def _shape_rules(self, label_shares: Array, non_roots: Array) -> Constraints:
        counts = self.shapes
        # Siblings by chance: the children of all words with one tag, dealt out among those words.
        whole_tags = [key for key, coarse in self.coarse_of.items() if key != coarse]
        words, children = self._by_tag([*whole_tags, _UNTAGGED])
        rates = children / np.maximum(words.sum(axis=1, keepdims=True), 1)
        siblings = children.T @ rates - np.diag(rates.sum(axis=0))
        crossings = _CROSSING_CHANCE * non_roots
        shapes = Constraints(
            _almost_never(counts["under"], np.outer(label_shares, non_roots)),
            _almost_never(counts["beside"], siblings / (1 + np.eye(self.size))),
            _almost_never(counts["spans"], crossings),
            _almost_never(counts["intrudes"], crossings),
        )
        shapes.under[:, :-1] |= _unlikely_ever(counts["under"], counts["labels"])[:, :-1]
        shapes.beside[:] &= shapes.beside.T  # symmetric, whatever the rounding
        return shapes

    def _tag_rules(self, label_shares: Array) -> tuple[HashIndex, Array, Array]:
        """`tags`, `by_tag` and `counts` of the rules."""
        seen = {key: by_label[0] for key, by_label in self.tags.items()}
        barred = {key: _almost_never(own, own.sum() * label_shares) for key, own in seen.items()}
        coarse_tags = list(dict.fromkeys(self.coarse_of.values()))
        totals = self._by_tag(coarse_tags)
        tags_by_label = totals[0].T
        unlikely = _unlikely_ever(tags_by_label, tags_by_label.sum(axis=1)).T
        rows = {key: barred[key] | row for key, row in zip(coarse_tags, unlikely, strict=True)}
        # A whole tag inherits the bars of its coarse tag, but for labels that it was seen with.
        for key, coarse in self.coarse_of.items():
            row = barred[key] | (rows[coarse] & (seen[key] == 0))
            if key != coarse and (row != rows[coarse]).any():
                rows[key] = row
        by_tag = np.array([*rows.values(), np.zeros(self.size, bool)])
        return HashIndex(np.array(list(rows), np.uint64)), by_tag, totals

    def relaxed(self, old: TreeRules) -> TreeRules:
        counts, size, keys = self.shapes, self.size, old.tags.keys.tolist()
        pairs = zip(Constraints._fields, old.shapes, strict=True)
        shapes = Constraints(
            *(_widened(rule, size, rule.ndim) & ~counts[n].astype(bool) for n, rule in pairs)
        )
        directions = _widened(old.directions, size) & (counts["directions"] == 0)
        by_tag, seen = _widened(old.by_tag, size), self._by_tag(keys)
        by_tag[:-1] &= seen[0] == 0
        totals = _widened(old.counts, size) + seen[:, : old.counts.shape[1]]
        return TreeRules(shapes, directions, old.tags, by_tag, totals)

    def _by_tag(self, keys: list[int]) -> Array:
        rows = np.array([self.tags[key] for key in keys], np.int64)
        return np.ascontiguousarray(rows.reshape(-1, 2, self.size).swapaxes(0, 1))
