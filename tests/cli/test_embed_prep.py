import gzip

import numpy as np
import pytest

from nmst.core.strings import Strings
from nmst.embeddings.files import read_vectors
from tests.paths import CLEAN, INPUTS

TEXT = b"Kites fly, 12 kites fly.\n" * 10 + b"Gulls\n"
WORDS = ["</s>", "<unk>", "fly", "Kites", ",", "0", "kites", "."]


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_bytes(TEXT)
    return tmp_path / "corpus.txt"


@pytest.fixture
def prepare(cli, tmp_path):
    def run(*arguments, output="out.vectors", stdin=b""):
        result = cli("embed-prep", *arguments, "-o", tmp_path / output, "--threads", 1, stdin=stdin)
        assert result.exit_code == 0, result.stderr
        return read_vectors(tmp_path / output)

    return run


def test_defaults(prepare, corpus):
    vectors = prepare(corpus)
    assert (vectors.vocab.strings.to_list(), vectors.dim) == (WORDS, 100)
    assert vectors.source == "CBOW on corpus.txt (71 words)"
    assert np.array_equal(
        vectors.embed(Strings.from_list(["7.5", "Gulls"])), vectors.matrix[[5, 1]]
    )


def test_options_are_recorded(prepare, corpus):
    vectors = prepare(corpus, "--lowercase", "--dim", 3, "--max-words", 2)
    assert vectors.vocab.strings.to_list() == ["</s>", "<unk>", "kites", "fly"]
    assert (vectors.dim, vectors.spelling.lowercase) == (3, True)


@pytest.mark.parametrize("option", ["--window", "--negative", "--epochs", "--seed"])
def test_options_change_the_vectors(prepare, option):
    assert not np.array_equal(
        prepare(stdin=TEXT * 20).matrix, prepare(option, 2, stdin=TEXT * 20).matrix
    )


def test_a_corpus_gives_the_same_vectors_however_it_is_saved(prepare, corpus, tmp_path):
    expected = prepare(corpus).matrix
    half = TEXT.index(b"\n")
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"\xef\xbb\xbf" + TEXT[:half]))
    (tmp_path / "b").write_bytes(TEXT[half:].replace(b"\n", b" \r\n\r\n"))
    assert np.array_equal(prepare(tmp_path / "a.gz", tmp_path / "b").matrix, expected)
    assert np.array_equal(prepare(stdin=TEXT).matrix, expected)


def test_curly_and_plain_apostrophes_are_one_word(prepare):
    vectors = prepare(stdin="It’s here. It's there.\n".encode() * 5)
    assert vectors.vocab.strings.to_list() == ["</s>", "<unk>", "It", "'s", "."]
    assert vectors.rows(Strings.from_list(["’s", "'s"]))[0].tolist() == [3, 3]


def test_a_treebank_gives_its_words(prepare):
    rows = [line.split("\t") for line in CLEAN.read_text("utf-8").splitlines()]
    forms = {row[1] for row in rows if row[0].isdigit()}
    vectors = prepare(CLEAN, "--from", "conllu", "--min-count", 1)
    assert vectors.knows(Strings.from_list(forms)).all()
    assert len(vectors) == len(forms) + 2


@pytest.mark.parametrize("name", ["out.vec", "out.txt", "out.vec.gz"])
def test_word2vec_text_gives_the_same_lookups(prepare, corpus, tmp_path, name):
    forms = Strings.from_list(["Kites", "FLY", "1999", "Gulls"])
    ours, text = prepare(corpus), prepare(corpus, output=name)
    data = (tmp_path / name).read_bytes()
    assert (gzip.decompress(data) if name.endswith(".gz") else data).startswith(b"8 100\n</s> ")
    assert np.array_equal(text.embed(forms), ours.embed(forms))
    assert np.array_equal(text.sentence_end, ours.sentence_end)


def test_our_own_file_can_be_cut_down(prepare, corpus, tmp_path):
    whole = prepare(corpus)
    cut = prepare(tmp_path / "out.vectors", "--from", "vectors", "--max-words", 3, output="cut")
    assert np.array_equal(cut.matrix, whole.matrix[:3])
    assert (cut.spelling, cut.source, cut.unknown_row) == (whole.spelling, whole.source, 1)


def test_vectors_come_through_a_pipe(prepare, corpus, tmp_path):
    whole = prepare(corpus)
    piped = prepare("--from", "vectors", stdin=(tmp_path / "out.vectors").read_bytes())
    assert np.array_equal(piped.matrix, whole.matrix)
    assert prepare("--from", "vectors", stdin=b"a 1 2\n").matrix.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "message"),
    [
        ([], b"too few words\n", 1, "<stdin>: the corpus is too small: none of its 3 words occurs"),
        ([], b"\n", 1, "<stdin>: the corpus is too small: it has no words"),
        ([], b"7" * 100_000, 1, "the corpus is too small"),  # and is soon seen to hold no vectors
        (["-", "absent.txt"], TEXT, 1, "absent.txt: No such file"),
        ([CLEAN], b"", 1, "try --from conllu"),
        ([INPUTS / "special/one-word.conllu"], b"", 1, "try --from conllu"),
        ([INPUTS / "vectors/glove.txt"], b"", 1, "try --from vectors"),
        ([INPUTS / "vectors/bom-crlf.txt"], b"", 1, "try --from vectors"),
        ([INPUTS / "vectors/word2vec.bin"], b"", 1, "try --from vectors"),
        (["--from", "conllu"], TEXT, 1, "--from text"),
        (["--from", "vectors"], TEXT, 1, "<stdin>:1: 'fly,' is not a number"),
        (["--from", "vectors", "--dim", 9], b"", 2, "--dim does not apply to --from vectors"),
        (["a", "b", "--from", "vectors"], b"", 2, "--from vectors takes one INPUT"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_take_one_line_and_keep_the_old_file(
    cli, tmp_path, arguments, stdin, status, message
):
    (tmp_path / "out").write_text("old")
    result = cli("embed-prep", *arguments, "-o", tmp_path / "out", stdin=stdin)
    assert (result.exit_code, result.stderr.count("\n")) == (status, 1)
    assert message in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_corpus_is_not_overwritten(cli, corpus):
    assert cli("embed-prep", corpus, "-o", corpus).exit_code == 2
    assert corpus.read_bytes() == TEXT
