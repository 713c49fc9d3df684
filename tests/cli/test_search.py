import csv
import gzip
import io
import unicodedata

import pytest

import nmst
from tests.paths import DEMO_TRAIN

SVO = "V -[nsubj]-> S; V -[obj]-> O"


def sentence(comments, *words):
    """A word is: ID FORM LEMMA HEAD DEPREL MISC."""
    rows = (word.split() for word in words)
    lines = [
        f"{i}\t{f}\t{lemma}\t_\t_\t_\t{h}\t{label}\t_\t{m}" for i, f, lemma, h, label, m in rows
    ]
    return "\n".join([*(f"# {comment}" for comment in comments), *lines, "\n"])


FIRST = sentence(
    ["newdoc id = a", "sent_id = a-1", "meta::year = 2020", "speaker = Ann"],
    "1-2 We've _ _ _ _", "1 We we 3 nsubj _", "2 've have 3 aux _", "3 written write 0 root _",
    "4 two two 5 nummod _", "5 letters letter 3 obj SpaceAfter=No", "6 . . 3 punct _",
)  # fmt: skip
SECOND = sentence(
    ["sent_id = a-2"],
    "1 Zoé Zoé 2 nsubj _", "2 habla hablar 0 root _", "3-4 del _ _ _ _", "3 de de 5 case _",
    "4 el el 5 det _", "5 =SUM(A1) x 2 obj _",
)  # fmt: skip
THIRD = sentence(["newdoc"], "1 We we 2 nsubj _", "2 write write 0 root _", "3 it it 2 obj _")
CORPUS = FIRST + SECOND + THIRD


@pytest.fixture
def search(cli):
    def run(*arguments, stdin=CORPUS):
        result = cli("search", *arguments, stdin=stdin.encode())
        assert result.exit_code == 0, result.stderr
        return result

    return run


def test_the_concordance(search):
    result = search(SVO)
    assert result.stdout.splitlines() == [
        "<stdin>\ta-1\t[S We]'ve [V written] two [O letters].",
        "<stdin>\ta-2\t[S Zoé] [V habla] del [O =SUM(A1)]",
        "<stdin>\t3\t[S We] [V write] [O it]",
    ]
    assert result.stderr == "3 matches in 3 sentence(s) searched\n"
    assert search("X [form=el]").stdout == "<stdin>\ta-2\tZoé habla de [X el] =SUM(A1)\n"
    assert search("X [form=none]").stderr.startswith("0 matches")


def test_frequency_lists(search):
    assert search(SVO, "--count", "V.lemma").stdout == "2\twrite\n1\thablar\n"
    assert search(SVO, "--count", "O.phrase").stdout == "1\tel =SUM(A1)\n1\tit\n1\ttwo letters\n"
    as_csv = search(SVO, "--count", "S.form", "--count", "V.lemma", "--to", "csv").stdout_bytes
    assert as_csv.decode("utf-8-sig") == "count,S.form,V.lemma\n2,We,write\n1,Zoé,hablar\n"
    assert search("R -[root]-> X", "--count", "R.form", "--count", "R.id").stdout == "3\t_\t0\n"
    assert search("X [form=none]", "--count", "X.form").stdout == ""


@pytest.mark.parametrize("block_bytes", [20, 10_000])
def test_a_documents_comment_holds_until_the_next_document(search, monkeypatch, block_bytes):
    monkeypatch.setattr("nmst.api.search_files._BLOCK_BYTES", block_bytes)
    counted = search(SVO, "--count", "meta.year", "--count", "meta.speaker", "--threads", 2)
    assert counted.stdout == "1\t_\t_\n1\t2020\t_\n1\t2020\tAnn\n"
    assert search("meta.year = 2020", "--to", "conllu").stdout == FIRST + SECOND
    assert search("X [form=it]").stdout.split("\t")[1] == "3"


def test_the_table(search, tmp_path):
    search("V -[obj]-> O", "-o", tmp_path / "out.csv")
    header, *rows = csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))
    assert header[:5] == ["file", "doc_id", "sent_id", "text", "V.id"]
    assert rows[1][:4] == ["<stdin>", "a", "a-2", "Zoé habla del =SUM(A1)"]
    assert dict(zip(header[8:], rows[1][8:], strict=True)) == {
        "O.id": "5", "O.form": "'=SUM(A1)", "O.lemma": "x", "O.phrase": "el =SUM(A1)",
    }  # fmt: skip
    assert [row[1] for row in rows] == ["a", "a", ""]


def test_each_sentence_with_a_match_is_copied_once(search, monkeypatch):
    monkeypatch.setattr("nmst.query.matcher._BATCH_WORDS", 7)
    assert search("V [lemma=write]; V -> X", "--to", "conllu").stdout == FIRST + THIRD


def test_both_spellings_of_an_accent_are_one(search):
    both = SECOND + unicodedata.normalize("NFD", SECOND)
    for request in "X [form=Zoé]", "X [form=Zoe\u0301]", 'X [form=re"Zo."]':
        assert search(request, "--count", "X.form", stdin=both).stdout == "2\tZoé\n"


def test_folders(search, cli, tmp_path):
    (tmp_path / "README.md").write_text("Not a treebank")
    (tmp_path / "a.conllu").write_text(FIRST, "utf-8")
    (tmp_path / "b.conllu.gz").write_bytes(gzip.compress(SECOND.encode()))
    assert search(SVO, tmp_path, "--count", "meta.year").stdout == "1\t_\n1\t2020\n"
    refused = cli("search", SVO, tmp_path, "-o", tmp_path / "a.conllu")
    assert refused.exit_code == 2 and (tmp_path / "a.conllu").read_text("utf-8") == FIRST


def test_what_the_input_never_has_is_named(search):
    assert "no word of the input has pos\n" in search("X [pos=VERB]").stderr
    assert "has meta.yaer\n" in search("X []", "--count", "meta.yaer").stderr
    assert "has no trees" in search(SVO, stdin=sentence([], "1 Hi _ _ _ _")).stderr


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "message"),
    [
        (["V -> "], CORPUS, 2, "in the request at column 5"),
        ([SVO, "--count", "X.form"], CORPUS, 2, "the pattern's names are: V, S, O"),
        ([SVO, "--count", "V.form", "--to", "conllu"], CORPUS, 2, "cannot be written as CoNLL-U"),
        ([SVO, "-o", "out.json"], CORPUS, 2, "cannot write .json"),
        ([SVO, "--enhanced"], CORPUS, 1, "<stdin>:6: the sentence has no DEPS"),
        ([SVO], THIRD.replace("0\troot", "1\troot"), 1, "<stdin>:2: word 1 is in a cycle"),
    ],
)
def test_refusals(cli, arguments, stdin, status, message):
    result = cli("search", *arguments, stdin=stdin.encode())
    assert result.exit_code == status and message in result.stderr


def test_threads_change_nothing(search, monkeypatch):
    monkeypatch.setattr("nmst.api.search_files._BLOCK_BYTES", 500)
    one, three = (search("X -> Y", DEMO_TRAIN, "--threads", n).stdout for n in (1, 3))
    assert one == three and one.count("\n") > 300


def test_python_gives_the_words_of_the_documents(monkeypatch):
    monkeypatch.setattr("nmst.api.search._BATCH_WORDS", 4)
    docs = list(
        nmst.load().pipe(["Ann wrote a letter. It rained. We read books.", "", "I see it."])
    )
    matches = list(nmst.search(SVO, iter(docs)))
    assert [[word.form for word in match.values()] for match in matches] == [
        ["wrote", "Ann", "letter"], ["read", "We", "books"], ["see", "I", "it"],
    ]  # fmt: skip
    assert matches[2]["V"] is docs[2].sentences[0].root
    assert list(nmst.search("R -[root]-> X", docs[2])) == [{"R": None, "X": matches[2]["V"]}]
    with pytest.raises(ValueError, match="column 5"):
        nmst.search("V -> ", docs)
    with pytest.raises(nmst.InputError, match="item 1 is a str"):
        list(nmst.search(SVO, "trees.conllu"))
    with pytest.raises(nmst.InputError, match="parse it with enhanced=True"):
        list(nmst.search(SVO, docs, enhanced=True))
