import numpy as np

from nmst.core.strings import Strings
from nmst.formats.conll.reader import read_bytes, read_file
from nmst.formats.conll.writer import write
from tests.columns import tidied, without, word_rows
from tests.paths import CLEAN, DEMO_TRAIN, INPUTS


def test_own_values_give_the_input_back():
    sentences = read_bytes(DEMO_TRAIN.read_bytes())
    assert write(sentences, {}) == write(sentences, sentences.columns) == DEMO_TRAIN.read_bytes()


def test_only_the_named_fields_of_words_change():
    for path in DEMO_TRAIN, INPUTS / "special/empty-nodes.conllu":
        [sentences] = read_file(path)
        values = [f"ü{'x' * word}" for word in range(sentences.word_count)]
        new = Strings.from_list(values)
        text = write(sentences, {"misc": new, "lemma": new[::-1]}).decode()
        assert without(text, (2, 9)) == without(tidied(path), (2, 9))
        found = [(row[9], row[2]) for rows in word_rows(text) for row in rows]
        assert found == list(zip(values, values[::-1], strict=True))


def test_a_selection_with_new_comments():
    sentences = read_bytes(CLEAN.read_bytes()).select(np.array([2, 0, 2]))
    text = write(sentences, {}, Strings.from_list(["# a\n# b\n", "", "# c\n"])).decode()
    bare = tidied(INPUTS / "ordinary/no-comments.conllu").split("\n\n")
    assert text == f"# a\n# b\n{bare[2]}\n\n{bare[0]}\n\n# c\n{bare[2]}\n\n"


def test_columns_that_the_format_lacks_are_passed_over():
    path = INPUTS / "ordinary/plus-reordered.conllup"
    [sentences] = read_file(path)
    text = write(sentences, {"lemma": Strings.repeated("x", 17)})
    assert sentences.layout.header + text == path.read_bytes()
