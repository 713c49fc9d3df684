"""`show -o tree.tex`. The tests that compile it need TeX and pdftotext, and skip without them."""

import re
import shutil
import string
import subprocess

import pytest

from nmst.formats.pictures import latex
from tests.columns import chain_sentence
from tests.formats.pictures.sentences import sentence, sure

LOOKS_LIKE_TEX = [
    "[1cm]", "|[red]|", r"\input{none}", r"\end{deptext}", r"\&", "\\\\", "50%", "$x^2_i$", "#1",
    "}{", "--", "---", "``a''", "<<b>>", ",,", "?`", "^^5c", "~", "*", '"', string.punctuation,
]  # fmt: skip


@pytest.fixture
def written(cli, tmp_path):
    def write(text, *options):
        result = cli("show", "-o", tmp_path / "tree.tex", *options, stdin=text)
        assert result.exit_code == 0, result.stderr
        return (tmp_path / "tree.tex").read_text("utf-8"), result.stderr

    return write


@pytest.fixture
def compiled(tmp_path):
    """`compiled(engine)` is the text of each page."""

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)

    def compile_with(engine):
        if not all(map(shutil.which, [engine, "kpsewhich", "pdftotext"])):
            pytest.skip(f"{engine} or pdftotext is not installed")
        if run("kpsewhich", "tikz-dependency.sty", "standalone.cls", "lmodern.sty").returncode:
            pytest.skip("a LaTeX package is not installed")
        result = run(engine, "-interaction=nonstopmode", "-halt-on-error", "tree.tex")
        assert result.returncode == 0, result.stdout.decode(errors="replace")[-1500:]
        assert b"Missing character" not in (tmp_path / "tree.log").read_bytes()
        return run("pdftotext", "-raw", "tree.pdf", "-").stdout.decode().split("\f")[:-1]

    return compile_with


def edges(document):
    found = re.findall(r"\\dep(?:edge|root)\[.*\](?:\{(\d+)\})?\{(\d+)\}\{(.*)\}", document)
    return [(int(head or 0), int(word), label) for head, word, label in found]


def test_edges_are_those_of_the_tree_and_gold_ones_go_below(written, tmp_path):
    (tmp_path / "gold").write_text(sentence([2, 0, 2], labels=["det", "root", "obj"]))
    text = sentence([3, 0, 2], labels=["det", "root", "iobj"], misc=sure(1, 0.5, 1))
    document, log = written(text, "--gold", tmp_path / "gold")
    assert edges(document) == [
        (3, 1, "× det"),
        (0, 2, r"root 50\%"),
        (2, 3, r"iobj \textcolor{green!50!black}{(obj)}"),
        (2, 1, "det"),
    ]
    assert document.count("edge below") == document.count("dashed") == 1 and log == ""


def test_a_right_to_left_sentence_starts_at_the_right(written):
    document, log = written(sentence([2, 0, 2], ["אני", "רואה", "אור"], ["nsubj", "root", "obj"]))
    assert re.findall(r"\\rtl\{(\w+)\}", document) == ["אור", "רואה", "אני"]
    assert edges(document) == [(2, 3, "nsubj"), (0, 2, "root"), (2, 1, "obj")]
    assert "lualatex" in log


def test_a_sentence_too_wide_for_tex_is_refused(cli, tmp_path):
    result = cli("show", "-o", tmp_path / "a.tex", stdin=chain_sentence(1000))
    assert result.exit_code == 1 and "<stdin>:1: the sentence is wider than TeX" in result.stderr


def test_pdflatex_sets_users_text_as_text(written, compiled, tmp_path):
    trees = [sentence([0, 1], [text, text], [text, text]) for text in LOOKS_LIKE_TEX]
    glosses = ["Gloss=[1SG]|Translit=*ya", "Gloss=see_PST"]
    letters = "".join(sorted(filter(str.isprintable, latex._IN_T1 - set(string.printable))))
    trees.append(sentence([0, "_"], ["я", letters], ["_", "_"], glosses))
    written("".join(trees))
    *pages, last = compiled("pdflatex")
    assert [page.split() for page in pages] == [
        [text, text, "X", "X", text, text] for text in LOOKS_LIKE_TEX
    ]
    assert all(text in last for text in ["U+044F", "*ya", "[1SG]", "see_PST", "ß"])


def test_lualatex_sets_other_scripts(written, compiled):
    written(sentence([0, 1, 1], ["Щёлково", "λόγος", "--"], misc=["Gloss=ŋəʔ", "_", "_"]))
    [page] = compiled("lualatex")
    assert page.split()[:4] == ["Щёлково", "λόγος", "--", "ŋəʔ"]
