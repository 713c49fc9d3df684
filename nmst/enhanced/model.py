"""Predicts the DEPS column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.enhanced.classifier import WEIGHTS_SHAPE, choose_labels
from nmst.enhanced.forest import Forest
from nmst.enhanced.labels import IMPOSSIBLE, MAX_OUTCOMES, NO_MARKER, Labeller
from nmst.enhanced.paths import Candidates, Paths
from nmst.machine.jit import inlined, int64, kernel

_BAR, _COLON, _ZERO = b"|:0"
_MAX_BYTES_BESIDE_LABEL = 12  # a head's digits, a colon and a bar


@dataclass(frozen=True, eq=False)
class Enhancer:
    """Threads may share it."""

    basic_labels: Vocab
    paths: Paths
    outcomes: Array  # for each path; see `Labeller.labels`
    labeller: Labeller
    weights: Array  # int8

    @staticmethod
    def train(sentences: Sentences, old: "Enhancer | None" = None) -> "Enhancer | None":
        """Gives `old` if the sentences have no DEPS, or too few to learn anything better."""
        from nmst.enhanced.training import train_enhancer  # parsing needs none of it

        return train_enhancer(sentences, old)

    def deps(self, sentences: Sentences) -> Strings:
        """A connected graph for each tree. Every word must have a head."""
        forest = Forest.of(sentences, self.basic_labels, with_cases=self._uses_case)
        candidates = self.paths.candidates(forest, sentences.word_count, self._gives_arcs)
        labels = self.labeller.labels(forest, candidates, self.outcomes)
        chosen = choose_labels(
            forest, candidates, labels, self.paths.end_steps, self._float_weights
        )

        # A basic arc may have to be copied, with a label that the model does not know.
        deprels, deprel_ids = sentences.column("deprel").distinct()
        names = Strings.concatenate([self.labeller.names, Strings.joined(deprels)])
        _connect(candidates, self.paths.only_rises, deprel_ids + len(self.labeller.names), chosen)
        return _deps_column(candidates.dependents, forest.ids[candidates.heads], chosen, names)

    @cached_property
    def _uses_case(self) -> bool:
        return self.labeller.uses_case

    @cached_property
    def _gives_arcs(self) -> Array:
        return np.asarray((self.outcomes[:, :, 0] >= 0).any(axis=1))

    @cached_property
    def _float_weights(self) -> Array:
        return self.weights.astype(np.float32)

    def state(self) -> State:
        state = State({"basic_labels": len(self.basic_labels)})
        state.arrays.update(outcomes=self.outcomes, weights=self.weights)
        state.put_part("paths", self.paths.state())
        state.put_part("labeller", self.labeller.state())
        return state

    @classmethod
    def from_state(cls, state: State) -> "Enhancer":
        basic_count = int(state.meta["basic_labels"])
        labeller = Labeller.from_state(state.part("labeller"), basic_count)
        paths = Paths.from_state(state.part("paths"), basic_count + 1)
        shape = (len(paths), MAX_OUTCOMES, 2)
        outcomes = state.indices("outcomes", shape, IMPOSSIBLE, 2**31)
        labels, kinds = outcomes[..., 0], outcomes[..., 1]
        has_marker = (kinds >= 0) & (kinds < len(labeller.kinds)) & (labels >= 0)
        is_valid = (kinds == NO_MARKER) | has_marker
        if not is_valid.all() or labels.max() >= len(labeller.names) or labels[0].max() >= 0:
            raise ValueError("an enhanced arc has no label")
        weights = state.array("weights", np.int8, WEIGHTS_SHAPE)
        return cls(Vocab(labeller.names[:basic_count]), paths, outcomes, labeller, weights)


@kernel
def _connect(candidates: Candidates, only_rises: Array, basic_labels: Array, chosen: Array) -> None:
    """A word keeps its basic arc unless it hangs from another ancestor, so ROOT reaches all."""
    row = 0
    for word in range(len(basic_labels)):
        basic_row, hangs_from_ancestor = row, False
        while row < len(chosen) and candidates.dependents[row] == word:
            hangs_from_ancestor |= chosen[row] >= 0 and only_rises[candidates.paths[row]]
            row += 1
        if not hangs_from_ancestor:
            chosen[basic_row] = basic_labels[word]


def _deps_column(dependents: Array, heads: Array, labels: Array, names: Strings) -> Strings:
    """From arcs in the order of their dependents. Those with a negative label are left out."""
    word_count, sizes = dependents[-1] + 1, names.sizes[labels[labels >= 0]]
    data = np.empty(sizes.sum() + _MAX_BYTES_BESIDE_LABEL * len(sizes), np.uint8)
    offsets = np.zeros(word_count + 1, np.int64)
    _write(dependents, heads, labels, names.data, names.starts, names.ends, data, offsets)
    return Strings(data[: offsets[-1]], offsets[:-1], offsets[1:])


@kernel
def _write(
    dependents: Array, heads: Array, labels: Array, names: Array, starts: Array, ends: Array,
    output: Array, offsets: Array,
) -> None:  # fmt: skip
    """Also sorts each word's arcs by their heads, in place."""
    size = row = int64(0)
    for word in range(len(offsets) - 1):
        first_row = row
        while row < len(heads) and dependents[row] == word:
            for j in range(row, first_row, -1):  # insertion sort
                if heads[j - 1] > heads[j]:
                    heads[j - 1], heads[j] = heads[j], heads[j - 1]
                    labels[j - 1], labels[j] = labels[j], labels[j - 1]
            row += 1
        for arc in range(first_row, row):
            if labels[arc] < 0:
                continue
            if size > offsets[word]:
                output[size] = _BAR
                size += 1
            size = _write_number(output, size, heads[arc])
            output[size] = _COLON
            size += 1
            for position in range(starts[labels[arc]], ends[labels[arc]]):
                output[np.uint64(size)] = names[np.uint64(position)]
                size += 1
        offsets[word + 1] = size


@inlined
def _write_number(output: Array, start: int, number: int) -> int:
    """Gives the position after its digits."""
    end, rest = start + 1, int64(number) // 10
    while rest:
        end, rest = end + 1, rest // 10
    rest = int64(number)
    for position in range(end - 1, start - 1, -1):
        output[position], rest = _ZERO + rest % 10, rest // 10
    return end
