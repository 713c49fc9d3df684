import math
import statistics

import numpy as np
import pytest

import nmst
from nmst.evaluation.statistics import student_tails
from tests.evaluation.corpora import conllu, save


@pytest.fixture
def stats():
    pytest.importorskip("scipy")
    return pytest.importorskip("scipy.stats")


def systems(folder, lengths, *right_counts):
    """Files of gold trees and of each system, with so many heads right in each sentence."""

    def text(rights):
        return conllu(*(
            "; ".join(["w 0 root", *["w 1 dep"] * (right - 1), *["w 0 dep"] * (length - right)])
            for length, right in zip(lengths, rights, strict=True)
        ))  # fmt: skip

    return save(folder, text(lengths), *map(text, right_counts))


def compare(folder, lengths, first, second):
    gold, system, other = systems(folder, lengths, first, second)
    return nmst.evaluate(gold, system, compare=other)["Compare"]["UAS"]


def test_parts_are_runs_of_sentences(tmp_path):
    paths = systems(tmp_path, [4, 6, 2, 3, 8], [1, 6, 2, 1, 2])
    parts = nmst.evaluate(*paths, parts=3)["Parts"]
    expected = {"mean": statistics.mean([70, 60, 25]), "std": statistics.stdev([70, 60, 25])}
    assert parts == {"parts": 3, "UAS": pytest.approx(expected), "LAS": pytest.approx(expected)}
    with pytest.raises(nmst.InputError, match=r"too few sentences \(5\) for 6 parts"):
        nmst.evaluate(*paths, parts=6)


def test_student_tails_match_scipy(stats):
    for df in (1, 2, 3, 10, 99, 2076, 300_000, 10**7):
        for t in (0, 1e-4, 0.3, -1, 1.7, 1.74, 1.96, 5, 30):
            assert student_tails(t, df) == pytest.approx(2 * stats.t.sf(abs(t), df), 1e-6, 0)


@pytest.mark.parametrize("t", [0.01, 1, 2, 50])
def test_student_tails_match_the_closed_forms(t):
    assert student_tails(t, 1) == pytest.approx(1 - 2 * math.atan(t) / math.pi)
    assert student_tails(t, 2) == pytest.approx(1 - t / math.sqrt(2 + t * t))


def test_both_paired_tests_match_scipy(tmp_path, stats):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 25, 200)
    first, second = (1 + rng.binomial(lengths - 1, chance) for chance in (0.8, 0.79))
    found = compare(tmp_path, lengths, first, second)

    expected = stats.ttest_rel(first, second)
    assert found["t_test"] == pytest.approx(
        {"t": expected.statistic, "df": expected.df, "p": expected.pvalue}
    )
    resampled = stats.bootstrap(
        (first - second, lengths),
        lambda gains, words, axis: 100 * gains.sum(axis) / words.sum(axis),
        paired=True,
        method="percentile",
        random_state=rng,
    )
    interval = found["bootstrap"]["low"], found["bootstrap"]["high"]
    error = resampled.standard_error
    assert interval == pytest.approx(tuple(resampled.confidence_interval), abs=0.12 * error)
    draws = resampled.bootstrap_distribution
    tail = min((draws <= 0).mean(), (draws >= 0).mean())
    assert 0.01 < tail < 0.45  # else the next line would show little
    assert found["bootstrap"]["p"] == pytest.approx(2 * tail, abs=0.04)


def test_the_bootstrap_of_two_sentences_has_known_odds(tmp_path):
    # A resample differs by 50, 0 or -50 points, with chances 1/4, 1/2 and 1/4.
    found = compare(tmp_path, [2, 2], [2, 1], [1, 2])
    assert found["bootstrap"] == {"resamples": 10_000, "low": -50, "high": 50, "p": 1}
    # Now by 50, 25 or 0.
    found = compare(tmp_path, [2, 2], [2, 1], [1, 1])
    assert found["bootstrap"]["p"] == pytest.approx(0.5, abs=0.03)
    assert found == compare(tmp_path, [2, 2], [2, 1], [1, 1])


def test_differences_that_do_not_vary(tmp_path):
    same = compare(tmp_path, [3, 9], [2, 5], [2, 5])
    assert (same["difference"], same["t_test"]["p"], same["bootstrap"]["p"]) == (0, 1, 1)
    steady = compare(tmp_path, [3, 9, 7], [2, 5, 7], [1, 4, 6])
    assert steady["t_test"] == {"t": None, "df": 2, "p": 0}
    alone = compare(tmp_path, [4], [3], [1])
    assert (alone["difference"], alone["t_test"]["p"], alone["bootstrap"]["p"]) == (50, None, None)
