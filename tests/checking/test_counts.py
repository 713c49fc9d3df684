from collections import Counter

import numpy as np

from nmst.checking.counts import tally


def test_tallies_are_those_of_plain_counting():
    rng = np.random.default_rng(0)
    contexts, outcomes = rng.integers(0, 40, 300).astype(np.uint64), rng.geometric(0.5, 300)
    counted = rng.random(300) < 0.8
    found = tally(contexts, outcomes, counted)
    for word in range(300):
        uses = Counter(outcomes[counted & (contexts == contexts[word])] if counted[word] else [])
        own = uses[outcomes[word]]
        usual = max((n for outcome, n in uses.items() if outcome != outcomes[word]), default=0)
        as_rare = sum(n for n in uses.values() if n <= own)
        assert [column[word] for column in found[:4]] == [uses.total(), own, as_rare, usual]
        if usual:
            example = found.example[word]
            assert contexts[example] == contexts[word] and outcomes[example] != outcomes[word]
            assert uses[outcomes[example]] == usual
