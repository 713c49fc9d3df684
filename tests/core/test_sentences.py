import numpy as np
import pytest

from nmst.core.batch import Batch
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.formats.conll.reader import read_bytes, read_file
from nmst.formats.conll.writer import write
from tests.paths import CLEAN, DEMO_TRAIN, INPUTS

BLOCKS = [block + b"\n\n" for block in DEMO_TRAIN.read_bytes().split(b"\n\n")[:-1]]


def contents(sentences):
    multi = sentences.multiwords
    strings = [*sentences.columns.values(), sentences.comments, multi.form, multi.misc]
    numbers = [sentences.offsets, multi.firsts, multi.lasts]
    text = write(sentences.with_columns({"head": sentences.column("id")}))
    return text, [each.lines() for each in strings], [each.tolist() for each in numbers]


def test_selecting_equals_reading_those_sentences():
    chosen = [7, 0, 2, 2, 45, 15]
    selected = read_bytes(b"".join(BLOCKS)).select(np.array(chosen))
    assert contents(selected) == contents(read_bytes(b"".join(BLOCKS[i] for i in chosen)))


def test_concatenating_equals_reading_at_once():
    parts = [read_bytes(b"".join(BLOCKS[a:b])) for a, b in [(0, 1), (1, 9), (9, None)]]
    assert contents(Sentences.concatenate(parts)) == contents(read_bytes(b"".join(BLOCKS)))


def test_files_of_different_formats_concatenate():
    [clean], [other] = read_file(CLEAN), read_file(INPUTS / "ordinary/conll2009.conll09")
    joined = Sentences.concatenate([other, clean])
    assert joined.column("head").to_list() == clean.column("head").to_list() * 2
    assert joined.tags().to_list() == clean.column("xpos").to_list() + clean.tags().to_list()


def test_a_batch_leads_each_sentence_with_a_root_row():
    batch = Batch.from_words(np.array([0, 2, 3]), {"id": np.array([10, 11, 20])})
    assert batch["id"].tolist() == [-1, 10, 11, -1, 20]
    assert (batch.words.tolist(), batch.roots.tolist()) == ([1, 2, 4], [0, 0, 0, 3, 3])
    swapped = batch.select(np.array([1, 0]))
    assert (swapped["id"].tolist(), swapped.offsets.tolist()) == ([-1, 20, -1, 10, 11], [0, 2, 5])


def test_a_state_hands_out_nothing_that_a_kernel_could_trip_on():
    arrays = {"ids": np.array([0, 3], np.int32), "nan": np.array([np.nan], np.float32)}
    whole = State()
    whole.put_part("part", State({}, arrays | {"text": np.array([0xFF, 10], np.uint8)}))
    state = whole.part("part")
    assert state.indices("ids", (None,), 0, 4).tolist() == [0, 3]
    with pytest.raises(ValueError, match="out of range"):
        state.indices("ids", (2,), 0, 3)
    with pytest.raises(ValueError, match="not finite"):
        state.array("nan", np.float32, (1,))
    with pytest.raises(ValueError, match="utf-8"):
        state.strings("text")


@pytest.mark.parametrize("value", ["a\tb", "a\r", ""])
def test_a_saved_value_that_would_break_a_column_is_refused(value):
    state = State()
    state.put_strings("sound", Strings.from_list(["a b", "_"]))
    state.put_strings("labels", Strings.from_list(["obj", value]))
    assert state.fields("sound").to_list() == ["a b", "_"]
    with pytest.raises(ValueError, match="labels holds a value that no column can"):
        state.fields("labels")
