import numpy as np

from nmst.formats.conll.byte_search import find_line_ends


def test_line_ends_are_those_that_numpy_finds():
    rng = np.random.default_rng(0)
    for size in range(200):
        data = rng.choice(np.array([9, 138, 97], np.uint8), size)
        data[rng.random(size) < rng.choice([0.03, 0.1, 1])] = 10
        assert find_line_ends(data).tolist() == np.flatnonzero(data == 10).tolist()
