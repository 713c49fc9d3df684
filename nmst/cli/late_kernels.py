"""What the second process of `head_start.py` runs."""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.strings import Strings
from nmst.formats.conll.writer import write
from nmst.formats.documents import Record
from nmst.models.joint.int8.arcs import ArcScorer
from nmst.models.joint.int8.labels import Labeller
from nmst.models.joint.int8.tags import Tagger
from nmst.nn.quantised import QuantisedLSTM, quantised_inputs
from nmst.pipeline.text import read_records
from nmst.pipeline.tokenizing import TextOptions
from nmst.trees.chu_liu_edmonds import best_trees
from nmst.trees.repair import Choices, repair_trees
from nmst.trees.violations import Constraints, find_violations
from nmst.words.edit_rules import EditRules, Rule
from nmst.words.lemmatizer.analogies import Analogies


def compile_late_kernels() -> None:
    """Each on one word, with the types that a parse has.

    The run compiles from its first step on, and this takes the later steps, until they meet.
    """
    _compile_trees()
    _compile_edit_rules()
    _compile_writers()
    _compile_network()
    _compile_rare_steps()


def _compile_trees() -> None:
    _violations()
    best_trees(np.zeros(4, np.float32), np.array([0, 2]), True)


def _violations() -> tuple[Array, Array, Constraints]:
    zero, pairs, singles = np.zeros(1, np.int64), np.zeros((1, 1), bool), np.zeros(1, bool)
    constraints = Constraints(pairs, pairs, singles, singles)
    return *find_violations(np.arange(2), zero, zero, constraints), constraints


def _compile_edit_rules() -> None:
    """For lemmas. The tokenizer needs them sooner, for multiword tokens."""
    word = Strings.from_list(["a"])
    EditRules([Rule()], word, np.zeros(1, np.float32)).choose(word, np.zeros((1, 2), np.uint64))


def _compile_writers() -> None:
    options = TextOptions("", "tokens", None, offsets=False)
    write(next(read_records([Record(None, "a", 1)], options, None, lambda _: None)))


def _compile_network() -> None:
    """The slowest first, since both processes may compile the one at which they meet."""
    W, offsets, rows = np.ones((32, 32), np.float32), np.array([0, 2]), np.arange(2)
    layer, encoded, ids = (W, W[0]), quantised_inputs(W[:2]), rows.astype(np.int32)
    gates = np.ones((2, 32, 128), np.float32)
    QuantisedLSTM([(gates, gates, gates[:, 0])])(encoded, ids, offsets)
    ArcScorer(layer, layer, W, W[0])(encoded, offsets)
    Labeller(layer, layer, W, (np.vstack([W, W]), W[0]))(encoded, rows, rows, ids)
    Tagger(layer, W)(encoded)


def _compile_rare_steps() -> None:
    """For unknown words' lemmas and for trees that break a rule, which a short input may lack."""
    offsets, zero, floats = np.arange(2), np.zeros(1, np.int64), np.zeros(1, np.float32)
    word, contexts = Strings.from_list(["a"]), np.zeros((1, 2), np.uint64)
    Analogies.of(word, contexts, zero, None).suggestions(word, contexts, word)
    violations, may_improve, constraints = _violations()
    choices = Choices(offsets, zero, floats[None], floats)
    repair_trees(offsets, zero, zero, violations, may_improve, choices, constraints, True, 1, 1)


if __name__ == "__main__":
    compile_late_kernels()
