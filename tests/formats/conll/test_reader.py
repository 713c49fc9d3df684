import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmst import InputError
from nmst.core.sentences import CONLLU_COLUMNS, Layout
from nmst.formats.conll.reader import CONLL09, read_bytes, read_file, read_stream
from nmst.formats.conll.scanner import MAX_LINE_BYTES
from nmst.formats.conll.writer import write
from tests.columns import chain_sentence, tidied, word_line, word_rows
from tests.paths import CLEAN, DEMO_TRAIN, INPUTS

REST = "\t_" * 8 + "\n"
ONE, TWO = word_line(1), word_line(2)
FILES = [
    path
    for folder in ("ordinary", "special", "broken")
    for path in sorted((INPUTS / folder).iterdir())
    if path.suffix not in (".gz", ".xz", ".bz2")
]


def outcome(data, size, layout=Layout()):  # noqa: B008 (it is frozen)
    """All that reading in blocks of `size` gives, with bad sentences skipped."""
    errors, text, words, tokens = [], b"", [], []
    blocks = (data[start : start + size] for start in range(0, len(data), size))
    for chunk in read_stream(blocks, "in", layout, lambda error: errors.append(str(error))):
        multi = chunk.multiwords
        covered = zip(multi.firsts + len(words), multi.lasts + len(words), strict=True)
        tokens += zip(covered, multi.form.to_list(), multi.misc.to_list(), strict=True)
        words += zip(chunk.lines, *(c.to_list() for c in chunk.columns.values()), strict=True)
        text += write(chunk)
    return text, words, tokens, errors


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_any_block_size_gives_the_same(path):
    data, layout = path.read_bytes(), CONLL09 if path.suffix == ".conll09" else Layout()
    for size in 7, 64, 301:
        assert outcome(data, size, layout) == outcome(data, 1 << 20, layout)


def test_single_bytes_give_the_same():
    data = b"\xef\xbb\xbf" + (INPUTS / "ordinary/plus-reordered.conllup").read_bytes()
    text, words, _, errors = outcome(data.replace(b"\n", b"\r\n"), 1)
    assert (len(words), errors) == (17, [])
    assert text == outcome(data, 1 << 20)[0]


PIECES = [ONE, TWO, word_line(3, "é"), "\n", "\n", "# c\n", " \r\n", "1-2\tab" + REST, "x\ty\n"]
PIECES += ["2-3\tbc" + REST, "1.1\te" + REST, ONE + TWO + "\n", "\ufeff", "\udce9", "\t", "\r"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.integers(10, 90))
def test_any_jumble_of_lines_is_read_truly_or_reported(pieces, size):
    data = "".join(pieces).encode(errors="surrogateescape")
    text, words, tokens, errors = outcome(data, size)
    assert (text, words, tokens, errors) == outcome(data, 1 << 20)
    lines = data.decode(errors="replace").split("\n")
    for number, *fields in words:
        written = lines[number - 1].removeprefix("\ufeff").split("\t")[:10]
        assert [field.strip() for field in written] == fields
    if not errors:
        assert text.decode().split() == data.decode().replace("\ufeff", "").split()
    again, _, same_tokens, no_errors = outcome(text, size)
    assert (again, same_tokens, no_errors) == (text, tokens, [])


def test_columns_comments_and_multiword_tokens():
    sentences = read_bytes(DEMO_TRAIN.read_bytes())
    expected = word_rows(tidied(DEMO_TRAIN))
    assert sentences.lengths.tolist() == [len(rows) for rows in expected]
    for index, name in enumerate(CONLLU_COLUMNS):
        assert sentences.column(name).to_list() == [row[index] for s in expected for row in s]
    assert sentences.comment(2, "text") == "We can't find the keys."
    forms, multi = sentences.column("form").to_list(), sentences.multiwords
    joined = ["".join(forms[a : b + 1]) for a, b in zip(multi.firsts, multi.lasts, strict=True)]
    assert joined[:2] == ["can't", "It's"]
    assert joined == multi.form.to_list()


def test_conll09_falls_back_on_its_predicted_columns(tmp_path):
    path = tmp_path / "a.conll09"
    path.write_text(
        "1\ta\tgold\tpred\tG\tP\t_\tF=p\t0\t2\tROOT\tX\t_\t_\n"
        "2\tb\t_\tpred\t_\tP\tF=g\tF=p\t1\t0\tOBJ\tX\t_\t_\n"
    )
    [sentences] = read_file(path)
    found = [sentences.column(name).to_list() for name in ("lemma", "feats", "head", "deprel")]
    assert found == [["gold", "pred"], ["F=p", "F=g"], ["0", "1"], ["ROOT", "OBJ"]]
    assert sentences.tags().to_list() == ["G", "P"]


def test_plus_files_may_lack_ids_and_start_words_with_a_hash():
    sentences = read_bytes(b"# global.columns = FORM HEAD\n# text = #a b\n#a\t0\nb\t1\n")
    assert sentences.column("form").to_list() == ["#a", "b"]
    assert sentences.comment(0, "text") == "#a b"


@pytest.mark.parametrize("name", ["bom.conllu", "plus-reordered.conllup"])
def test_files_joined_by_cat(name):
    assert len(read_bytes((INPUTS / "ordinary" / name).read_bytes() * 2)) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE + "\n# c\n", "3: comments with no sentence"),
        (ONE.replace("\n", "\r") + TWO, "1: a carriage return"),
        ("# global.columns = ID FORM\r1\tw\r", "1: a carriage return"),
        (ONE + "x\tw" + REST, "2: ID 'x' is not a whole number"),
        (ONE + "٢\tw" + REST, "2: ID '٢' is not a whole number"),
        (ONE + "2-\tw" + REST, "2: ID '2-' is not a whole number"),
        (ONE + "9" * 30 + "\tw" + REST, "2: ID 9+, 2 expected"),
        ("1.0\tw" + REST, "1: ID '1.0' is not a whole number"),
        ('"# text = a, b"\n' + ONE, "1: fields in quotes"),
        ('"1"\t"w"' + REST, "1: fields in quotes"),
        (ONE + "\n" + TWO, "3: ID 2, 1 expected .blank line inside a sentence"),
        ("0\tw" + REST, "1: ID 0, 1 expected"),
        ("2-3\tw" + REST + ONE, "1: range 2-3 must run upwards"),
        ("1-2\tw" + REST + ONE + "2-3\tw" + REST, "3: range 2-3 must .* overlap"),
        (ONE + "3.1\tw" + REST, "2: empty node 3.1 stands after word 1"),
        ("0.1\tw" + REST, "1: a sentence with no words"),
        (ONE + "\n# global.columns = ID FORM\n1\tw\n", "3: global.columns must be line 1"),
        ("# global.columns = ID LEMMA\n1\tw\n", "1: global.columns must name FORM"),
        (ONE.encode("utf-16-le").decode(), "1: not UTF-8 text: it holds NUL"),
        pytest.param(chain_sentence(5001), "5001: .* limit of 5,000 words", id="many words"),
        pytest.param(ONE + word_line(2, "x" * MAX_LINE_BYTES), "2: .* 1 MB", id="long line"),
    ],
)
def test_faults_name_their_line(text, message):
    with pytest.raises(InputError, match=f"^in:{message}"):
        read_bytes(text.encode(), "in")


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("é".encode() * 50_000, "1: .* 1 MB; for running text"),
        (b"# " + b"c" * 500_000 + b"\n", r"\d+: .* 32 MB"),
    ],
    ids=["line", "comments"],
)
def test_endless_input_is_refused_at_the_limit(block, message):
    with pytest.raises(InputError, match=f"^in:{message}"):
        next(read_stream(itertools.repeat(block), "in", Layout()))


@pytest.mark.parametrize(
    ("widths", "cause"),
    [
        ([10], "10 columns, 12 expected; for CoNLL-U or CoNLL-X, use --from conllu"),
        ([16, 15], "15 columns, 16 expected"),
    ],
)
def test_another_format_is_suggested_only_if_it_fits(widths, cause):
    text = "".join(f"{i}" + "\t_" * (width - 1) + "\n" for i, width in enumerate(widths, 1))
    assert outcome(text.encode(), 100, CONLL09)[-1] == [f"in:{len(widths)}: {cause}"]


def test_skipping_loses_only_the_bad_sentences():
    good = CLEAN.read_bytes()
    long_line = ONE + word_line(2, "é" * MAX_LINE_BYTES) + word_line(3) + "\n"
    data = good + long_line.encode() + good + chain_sentence(6000).encode() + good
    for size in 100_001, len(data):
        text, words, _, errors = outcome(data, size)
        assert text == good * 3
        assert [error.split(":")[1] for error in errors] == ["28", "5057"]
        assert words[-1][0] == data.count(b"\n") - 1


def test_sentences_before_a_fault_come_first():
    chunks = read_file(INPUTS / "broken/truncated.conllu")
    assert len(next(chunks)) == 2
    with pytest.raises(InputError):
        next(chunks)
