import numpy as np

from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.formats.conll.reader import read_bytes, read_file
from nmst.formats.conll.writer import write, written_sizes
from tests.columns import tidied, without, word_rows
from tests.paths import CLEAN, DEMO_TRAIN, INPUTS


def test_own_values_give_the_input_back():
    sentences = read_bytes(DEMO_TRAIN.read_bytes())
    assert (
        write(sentences)
        == write(sentences.with_columns(sentences.columns))
        == DEMO_TRAIN.read_bytes()
    )


def test_only_the_named_fields_of_words_change():
    for path in DEMO_TRAIN, INPUTS / "special/empty-nodes.conllu":
        [sentences] = read_file(path)
        values = [f"ü{'x' * word}" for word in range(sentences.word_count)]
        new = Strings.from_list(values)
        text = write(sentences.with_columns({"misc": new, "lemma": new[::-1]})).decode()
        assert without(text, (2, 9)) == without(tidied(path), (2, 9))
        found = [(row[9], row[2]) for rows in word_rows(text) for row in rows]
        assert found == list(zip(values, values[::-1], strict=True))


def test_a_selection_with_new_comments():
    sentences = read_bytes(CLEAN.read_bytes()).select(np.array([2, 0, 2]))
    text = write(sentences, Strings.from_list(["# a\n# b\n", "", "# c\n"])).decode()
    bare = tidied(INPUTS / "ordinary/no-comments.conllu").split("\n\n")
    assert text == f"# a\n# b\n{bare[2]}\n\n{bare[0]}\n\n# c\n{bare[2]}\n\n"


def test_columns_that_the_format_lacks_are_passed_over():
    path = INPUTS / "ordinary/plus-reordered.conllup"
    [sentences] = read_file(path)
    text = write(sentences.with_columns({"lemma": Strings.repeated("x", 17)}))
    assert sentences.layout.header + text == path.read_bytes()


def test_replaced_columns_survive_selecting_joining_and_replacing_again():
    text = "# a\n1\tx\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
    first, second = (read_bytes(text.replace("x", form).encode()) for form in ("one", "two"))
    first = first.with_columns({"lemma": Strings.from_list(["lost"])})
    first = first.with_columns({"lemma": Strings.from_list(["kept"])})
    both = Sentences.concatenate([first, second.without_comments()]).select(np.array([1, 0]))
    blocks = [text[4:].replace("x", "two"), text.replace("x\t_", "one\tkept")]
    assert write(both).decode() == "".join(blocks)
    assert written_sizes(both).tolist() == [len(block) for block in blocks]
