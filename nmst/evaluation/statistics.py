"""How much scores vary: across parts of a file, and between two systems."""

import math
from collections import Counter
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.evaluation.metrics import ATTACHMENT_METRICS, f1

RESAMPLES = 10_000
_SEED = 0
_DRAWS_AT_ONCE = 1 << 18


def part_scores(sentence_counts: Array, parts: int) -> dict[str, Any]:
    """Mean and sample standard deviation over runs of sentences, as equal in number as can be."""
    totals = [part.sum(axis=0).tolist() for part in np.array_split(sentence_counts, parts)]
    result: dict[str, Any] = {"parts": parts}
    for column, metric in enumerate(ATTACHMENT_METRICS):
        # A part that is all punctuation may have no score.
        scores = [f1(total[column], total[-1]) for total in totals if total[-1]]
        result[metric] = {
            "mean": float(np.mean(scores)) if scores else None,
            "std": float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
        }
    return result


class Comparison:
    """Paired tests of two systems, with the gold sentence as the unit.

    Sentences with equal counts are kept once, with their number, so that neither memory nor
    the cost of resampling follows the size of the file.
    """

    def __init__(self) -> None:
        self._row_counts: dict[str, Counter[tuple[int, ...]]] = {
            metric: Counter() for metric in ATTACHMENT_METRICS
        }

    def add(self, first: Array, second: Array) -> None:
        """Each system's `Matches.sentence_counts`."""
        for column, row_counts in enumerate(self._row_counts.values()):
            rows = np.hstack([first[:, [column, -1]], second[:, [column, -1]]])
            row_counts.update(map(tuple, rows.tolist()))

    def result(self) -> dict[str, Any]:
        result = {}
        for metric, row_counts in self._row_counts.items():
            ordered = sorted(row_counts)
            rows, repeats = np.array(ordered, float), np.array([row_counts[row] for row in ordered])
            totals = repeats @ rows
            # What each sentence adds to the difference between the two scores.
            shares = _difference(rows[:, 0], totals[1], rows[:, 2], totals[3])
            result[metric] = {
                "difference": float(_difference(*totals)),
                "t_test": t_test(shares, repeats),
                "bootstrap": bootstrap(rows, repeats),
            }
        return result


def t_test(differences: Array, repeats: Array) -> dict[str, Any]:
    """Two-sided, of whether the mean is 0. Each difference occurs `repeats` times."""
    count = int(repeats.sum())
    mean = float(differences @ repeats) / count
    t = p = None
    if not np.allclose(differences, mean, rtol=1e-9, atol=0):
        variance = float((differences - mean) ** 2 @ repeats) / (count - 1)
        t = mean / math.sqrt(variance / count)
        p = student_tails(t, count - 1)
    elif count > 1:
        p = 0.0 if mean else 1.0
    return {"t": t, "df": count - 1, "p": p}


def bootstrap(rows: Array, repeats: Array) -> dict[str, Any]:
    """The 95% percentile interval of the difference, and its two-sided p.

    A row is a sentence's right and scored words for the first system, then for the second.
    """
    count = int(repeats.sum())
    if count < 2:
        return {"resamples": 0, "low": None, "high": None, "p": None}
    rng, step = np.random.default_rng(_SEED), max(1, _DRAWS_AT_ONCE // len(rows))
    totals = [
        rng.multinomial(count, repeats / count, min(step, RESAMPLES - done)) @ rows
        for done in range(0, RESAMPLES, step)
    ]
    differences = _difference(*np.concatenate(totals).T)
    low, high = np.percentile(differences, [2.5, 97.5]).tolist()
    tail = int(min((differences <= 0).sum(), (differences >= 0).sum()))
    p = min(1.0, 2 * (tail + 1) / (RESAMPLES + 1))
    return {"resamples": RESAMPLES, "low": low, "high": high, "p": p}


def student_tails(t: float, df: int) -> float:
    """P(|T| >= |t|) under Student's distribution."""
    a, b, x, rest = df / 2, 0.5, df / (df + t * t), t * t / (df + t * t)
    if not rest:
        return 1.0
    if x < (a + 1) / (a + b + 2):
        return _incomplete_beta(a, b, x, rest)
    return 1 - _incomplete_beta(b, a, rest, x)


def _incomplete_beta(a: float, b: float, x: float, rest: float) -> float:
    """The regularised I_x(a, b), with rest = 1 - x, by its continued fraction.

    That converges quickly for x < (a + 1) / (a + b + 2). It is summed from its far end.
    """
    fraction = 1.0
    for m in range(300, -1, -1):
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        fraction = 1 + odd / (1 + even / fraction)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log(rest) - log_beta) / (a * fraction)


def _difference(right: Array, words: Array, other_right: Array, other_words: Array) -> Array:
    return 200 * (right / np.maximum(words, 1) - other_right / np.maximum(other_words, 1))
