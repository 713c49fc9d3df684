import numpy as np
import pytest

from nmst.core.state import State
from nmst.nn.embed import sum_rows, sum_table_rows
from nmst.nn.param import embeddings, uniform
from nmst.nn.storage import QuantisedMatrix, QuantisedTable, put_params, stored_params


def saved(param):
    put_params(state := State(), {"w": param})
    return state


def table(width):
    rng = np.random.default_rng(0)
    levels = np.vstack([rng.integers(-n, n, (40, width), np.int8) for n in (128, 2, 8, 2)])
    return QuantisedTable(levels, rng.random(160, np.float32))


@pytest.mark.parametrize(("width", "size"), [(16, 40 * 16 + 80 * 8 + 40 * 4), (6, 160 * 6)])
def test_a_table_is_packed_as_far_as_its_rows_fit_and_comes_back_whole(width, size):
    state = saved(old := table(width))
    assert sum(array.nbytes for array in state.arrays.values()) == size + old.scales.nbytes
    new = stored_params(state, {"w": embeddings(160, width, 0)})["w"]
    np.testing.assert_array_equal(new.value, old.value)


def test_a_table_with_rows_missing_is_refused():
    state = saved(table(16))
    del state.arrays["w_2bit"]
    with pytest.raises(ValueError, match="160 rows"):
        stored_params(state, {"w": embeddings(160, 16, 0)})


def test_rows_sum_to_the_same_bits_without_their_floats():
    ids = np.random.default_rng(0).integers(-1, 160, (50, 7), np.int32)
    np.testing.assert_array_equal(sum_table_rows(table(70), ids), sum_rows(table(70).value, ids))


@pytest.mark.parametrize(("shape", "size"), [((2, 8, 64), 1024 - 128), ((2, 9, 65), 1170)])
def test_a_matrix_is_saved_without_its_blocks_of_zeros(shape, size):
    W = np.random.default_rng(0).standard_normal(shape, np.float32)
    W[1, 4:8, :32] = 0
    state = saved(QuantisedMatrix.of(W, 31))
    new = stored_params(state, {"w": uniform(*shape)})["w"]
    assert state.arrays["w"].nbytes == size
    assert (np.abs(new.value - W) <= np.abs(W).max(axis=1, keepdims=True) / 31 * 0.501).all()
