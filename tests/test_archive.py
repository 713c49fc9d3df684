import gzip
import pickle

import numpy as np
import pytest
import safetensors.numpy

from nmst import InputError, archive
from nmst.core.state import State

STATE = State(
    {"name": "café", "sizes": [1, 2.5]},
    {
        "weights": np.arange(6, dtype=np.float16).reshape(2, 3).T,
        "flags": np.array([True, False, True]),
        "empty": np.zeros((0, 4), np.int8),
        "hashes": np.array([2**64 - 1], np.uint64),
    },
)
DATA = archive.to_bytes("model", STATE)


@pytest.fixture
def load(tmp_path):
    def run(data, kind="model", build=lambda state: state):
        (tmp_path / "m.nmst").write_bytes(data)
        return archive.load(tmp_path / "m.nmst", kind, build)

    return run


def assert_is_the_state(state):
    assert state.meta == STATE.meta
    np.testing.assert_equal(state.arrays, STATE.arrays)
    assert all(state.arrays[name].dtype == array.dtype for name, array in STATE.arrays.items())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_state_comes_back_ready_for_kernels(load, pack):
    state = load(pack(DATA))
    assert_is_the_state(state)
    assert all(array.flags.carray for array in state.arrays.values())


def test_the_file_is_plain_safetensors_and_repeatable():
    np.testing.assert_equal(safetensors.numpy.load(DATA), STATE.arrays)
    assert (
        archive.to_bytes("model", State(STATE.meta, dict(reversed(STATE.arrays.items())))) == DATA
    )


def test_a_file_cut_anywhere_is_called_cut(load):
    for size in range(len(DATA)):
        with pytest.raises(InputError, match=r"m\.nmst: .*cut short"):
            load(DATA[:size])


def test_no_flipped_bit_changes_the_state_in_silence(load):
    for position in range(len(DATA)):
        damaged = bytearray(DATA)
        damaged[position] ^= 1 << position % 8
        try:
            state = load(damaged)
        except InputError as error:
            assert error.source.endswith("m.nmst")
            assert "\n" not in str(error)
        else:
            assert_is_the_state(state)


def test_extra_bytes_are_damage(load):
    with pytest.raises(InputError, match="damaged"):
        load(DATA + b"\n")


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps(list(range(100))),
        safetensors.numpy.save({"weights": np.zeros(3)}, {"format": "pt"}),
        b"version https://git-lfs.github.com/spec/v1\n",
    ],
    ids=["pickle", "safetensors", "text"],
)
def test_foreign_files(load, data):
    with pytest.raises(InputError, match="not an nmst model file"):
        load(data)


def test_a_file_of_the_other_kind(load):
    with pytest.raises(InputError, match="an nmst model file, not a vector file"):
        load(DATA, "vector")


def test_new_contents_get_the_newest_format_and_old_ones_keep_theirs():
    old = archive.SavedState(STATE.meta, STATE.arrays, 1)
    assert [archive.unpack(archive.to_bytes("model", s))[1] for s in (STATE, old)] == [3, 1]


def test_a_newer_file(load):
    newer = archive.to_bytes("model", archive.SavedState({}, {}, archive.FORMAT_VERSION + 1))
    with pytest.raises(InputError, match="newer nmst"):
        load(newer)


@pytest.mark.parametrize(
    "build",
    [
        lambda state: state.array("absent", np.float16, (3, 2)),
        lambda state: state.array("weights", np.float16, (2, None)),
        lambda state: state.array("weights", np.float32, (3, 2)),
        lambda state: state.meta["sizes"][2],
    ],
)
def test_contents_that_do_not_fit_are_damage(load, build):
    with pytest.raises(InputError, match="damaged"):
        load(DATA, build=build)
