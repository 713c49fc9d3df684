"""Rounds the weights of a trained LSTM model, so that its file is small.

Most of a file is embeddings of rare words and affixes, whose errors are seldom met. So the rarer
a row, the larger the step that it is rounded to, and a row that rounds to zero is left out.
One number, the coarseness, multiplies all steps.
"""

import numpy as np

from nmst.core.arrays import Array
from nmst.models.joint.lexicon import TABLE_WEIGHTS, Lexicon
from nmst.nn.param import Param, Params
from nmst.nn.storage import QuantisedMatrix, QuantisedTable, bits_needed

DEFAULT_COARSENESS = 0.3  # too fine to change a score; 1 costs 0.1 to 0.2 LAS

# At coarseness 1, in units of a typical word's embedding: for a row with one use in a million
# words, and for the commonest.
_RARE_STEP, _COMMON_STEP = 0.6, 0.12
_RARITY_POWER = 0.2  # equal squared errors would need 0.5, but rare words' errors cost more
_STEPS_PER_DOUBLING = 4  # few distinct scales take little room
_MATRIX_LEVELS = 20  # either side of zero, at coarseness 1
_LEAST_MATRIX_SIZE = 8192


def compressed(
    lexicon: Lexicon, params: Params, coarseness: float
) -> tuple[Lexicon, dict[str, Param]]:
    """`lexicon` must have counts. The new one has none."""
    new, most_level = dict(params), int(np.clip(_MATRIX_LEVELS / coarseness, 7, 127))
    for name, param in params.items():
        is_large = param.value.ndim > 1 and param.value.size >= _LEAST_MATRIX_SIZE
        if is_large and name not in lexicon.indexes:
            new[name] = QuantisedMatrix.of(param.value, most_level)
    # Each row's share of the variance of an average word's embedding, for a row of ones.
    words = max(lexicon.counts["words"].sum(), 1)
    importances = {
        name: np.maximum(counts, 1) / words * TABLE_WEIGHTS.get(name, 1) ** 2
        for name, counts in lexicon.counts.items()
    }
    variance = sum(
        (np.square(params[name].value).mean(axis=1) * importance).sum()
        for name, importance in importances.items()
    )
    kept_rows = {}
    for name, importance in importances.items():
        steps = np.maximum(_RARE_STEP / (1e6 * importance) ** _RARITY_POWER, _COMMON_STEP)
        steps[0] = _COMMON_STEP  # ROOT's, which is not counted
        steps = 2 ** (np.rint(np.log2(steps) * _STEPS_PER_DOUBLING) / _STEPS_PER_DOUBLING)
        steps *= coarseness * (np.sqrt(variance) or 1)
        new[name], kept_rows[name] = _rounded_table(params[name], steps)
    return lexicon.with_only(kept_rows), new


def _rounded_table(table: Param, steps: Array) -> tuple[QuantisedTable, Array]:
    """The rows that are not zero, widest first, and where they were. ROOT stays in row 0."""
    value, inherited = table.value, table.inherited_scales
    if inherited is not None:  # fine-tuning has not counted their earlier uses
        old_rows = np.flatnonzero(inherited > 0)
        steps[old_rows] = np.minimum(steps[old_rows], inherited[old_rows])
    steps = np.maximum(steps, np.abs(value).max(axis=1) / 127).astype(np.float32)
    levels = np.rint(value / steps[:, None]).astype(np.int8)
    rows = np.flatnonzero(levels[1:].any(axis=1)) + 1
    # Rows that are alike lie together, which helps a compressor.
    order = np.lexsort((-np.count_nonzero(levels[rows], axis=1) // 8, -bits_needed(levels[rows])))
    rows = np.append(0, rows[order])
    return QuantisedTable(levels[rows], steps[rows]), rows
