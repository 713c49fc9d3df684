"""Every file of tests/inputs through parse, train and eval."""

import json
import re
from pathlib import Path

import pytest

from tests.columns import tidied, without, word_rows
from tests.paths import CLEAN, INPUTS

SAME = [
    *(f"clean.conllu{suffix}" for suffix in ("", ".gz", ".xz", ".bz2")),
    "bom.conllu",
    "conllx.conll",
    "conllx-phead.conll",
    "crlf.conllu",
    "extra-blank-lines.conllu",
    "nfd.conllu",
    "no-comments.conllu",
    "no-final-blank.conllu",
    "no-final-newline.conllu",
    "plus-standard.conllup",
    "trailing-spaces.conllu",
    "trailing-tab.conllu",
    "two-members.conllu.gz",
    "whitespace-separators.conllu",
]
# Where HEAD and DEPREL are, and then any copies of them.
OTHER_COLUMNS = {"conll2009.conll09": (8, 10, 9, 11), "plus-reordered.conllup": (4, 3)}
# Sentences and words.
WHOLE_TREES = {
    "comments-misc.conllu": (1, 2),
    "empty-nodes.conllu": (2, 8),
    "form-hash.conllu": (1, 3),
    "form-line-separators.conllu": (1, 3),
    "form-spaces.conllu": (1, 4),
    "form-two-spaces.conllu": (1, 2),
    "form-underscore.conllu": (1, 3),
    "multi-root.conll": (1, 5),
    "mwt.conllu": (1, 8),
    "one-word.conllu": (1, 1),
    "scripts.conllu": (1, 5),
    "system-errors.conllu": (3, 17),
    "system-retokenised.conllu": (3, 16),
}
MISSING_HEADS = {
    "forms-only.conllu": (3, 17),
    "partial-heads.conllu": (3, 17),
    "unparsed.conllu": (3, 17),
}
# What follows "FILE:" in the message.
REFUSED_BY_ALL = {
    "ordinary/conllx-8col.conll": "1: 8 columns, 10 expected; if this is CoNLL-X",
    "ordinary/malt-4col.tab": "1: 4 columns.*Malt-TAB",
    "ordinary/mstparser.mst": "1: 5 columns.*MSTParser",
    "ordinary/space-aligned.conll": "1: no tabs",
    "special/form-hash.tab": "2: 4 columns.*Malt-TAB",
    "broken/comment-inside.conllu": "13: a comment inside a sentence",
    "broken/duplicate-id.conllu": "15: ID 4, 5 expected",
    "broken/eleven-columns.conllu": "12: 11 columns, 10 expected",
    "broken/empty-form.conllu": "12: column FORM is empty",
    "broken/latin1.conllu": r"10: not UTF-8 \(byte 0xE9",
    "broken/missing-separator.conllu": r"6: ID 1, 6 expected \(blank line missing",
    "broken/mwt-past-end.conllu": "15: range 5-6 passes the end",
    "broken/nine-columns.conllu": "13: 9 columns, 10 expected",
    "broken/plain-text.txt": "1: not a CoNLL file.*--from text",
    "broken/plus-wrong-count.conllup": "4: 10 columns, 5 declared",
    "broken/skipped-id.conllu": "15: ID 6, 5 expected",
    "broken/spaces-for-tabs.conllu": "13: no tabs.*10 expected",
    "broken/truncated.conllu": "24: 5 columns, 10 expected",
    "broken/truncated.conllu.gz": " the compressed data ends early",
    "broken/utf16.conllu": "1: not UTF-8",
}
REFUSED_AS_GOLD = {
    "broken/cycle.conllu": "11: .*cycle",
    "broken/head-0_3.conllu": "14: HEAD '0_3' is not a number",
    "broken/head-negative.conllu": "13: HEAD -1 is negative",
    "broken/head-not-a-number.conllu": "14: HEAD 'three' is not a number",
    "broken/head-out-of-range.conllu": "14: HEAD 6 is outside the sentence",
    "broken/no-root.conllu": "13: .*cycle",
    "broken/self-loop.conllu": "14: word 4 is its own head",
    "special/empty.conllu": " no sentences",
    "special/forms-only.conllu": "3: no HEAD",
    "special/unparsed.conllu": "3: no HEAD",
}


@pytest.fixture
def parse(cli, narrow_model):
    return lambda path: cli("parse", path, "-m", narrow_model, "--threads", 1)


@pytest.fixture
def train(cli, tmp_path):
    def run(path, arch="edge-mlp"):
        options = ["--arch", arch, "--epochs", 1, "--threads", 1, "-o", tmp_path / "m.nmst"]
        return cli("train", path, *options, *["--set", "width=16"] * (arch == "edge-mlp"))

    return run


def text_of(result):
    assert result.exit_code == 0, result.stderr
    return result.stdout_bytes.decode()


def arcs(text, head=6, label=7):
    return [[(int(row[head]), row[label]) for row in rows] for rows in word_rows(text)]


def is_tree(sentence):
    heads, reached = [head for head, _ in sentence], {0}
    for _ in heads:
        reached |= {word for word, head in enumerate(heads, 1) if head in reached}
    return heads.count(0) == 1 and len(reached) == len(heads) + 1


def assert_refused(result, path, message):
    assert result.exit_code == 1
    assert re.match(re.escape(f"{path}:") + message, result.stderr), result.stderr


def test_every_file_has_an_expected_result():
    listed = {f"ordinary/{name}" for name in [*SAME, *OTHER_COLUMNS]}
    listed |= {f"special/{name}" for name in WHOLE_TREES | MISSING_HEADS}
    listed |= {*REFUSED_BY_ALL, *REFUSED_AS_GOLD}
    folders = [INPUTS / name for name in ("ordinary", "special", "broken")]
    assert {INPUTS / name for name in listed} == {p for f in folders for p in f.iterdir()}


@pytest.mark.parametrize("name", [*(f"ordinary/{n}" for n in SAME), "special/unparsed.conllu"])
def test_parse_gives_the_trees_of_the_clean_file(parse, name):
    result = parse(INPUTS / name)
    assert arcs(text_of(result)) == arcs(text_of(parse(CLEAN)))
    assert without(text_of(result), (6, 7)) == without(tidied(INPUTS / name), (6, 7))
    assert result.stderr == ""


@pytest.mark.parametrize(("name", "columns"), OTHER_COLUMNS.items())
def test_parse_writes_other_formats_back(parse, name, columns):
    text = text_of(parse(INPUTS / "ordinary" / name))
    assert without(text, columns) == without(tidied(INPUTS / "ordinary" / name), columns)
    assert [is_tree(sentence) for sentence in arcs(text, *columns[:2])] == [True] * 3
    assert arcs(text, *columns[:2]) == arcs(text, *columns[-2:])


@pytest.mark.parametrize("name", [*SAME, *OTHER_COLUMNS])
def test_eval_and_train_read_the_trees_of_the_clean_file(cli, train, name):
    path = INPUTS / "ordinary" / name
    scores = json.loads(text_of(cli("eval", CLEAN, path, "--json")))
    assert [scores[metric] for metric in ("Words", "UAS", "LAS")] == [100] * 3
    result = train(path)
    assert result.exit_code == 0
    assert "3 sentences, 17 words" in result.stderr


@pytest.mark.parametrize(("name", "size"), (WHOLE_TREES | MISSING_HEADS).items())
def test_parse_passes_special_content_through(parse, name, size):
    text = text_of(parse(INPUTS / "special" / name))
    assert without(text, (6, 7)) == without(tidied(INPUTS / "special" / name), (6, 7))
    assert (len(arcs(text)), sum(map(len, arcs(text)))) == size
    assert all(map(is_tree, arcs(text)))


@pytest.mark.parametrize(("name", "size"), WHOLE_TREES.items())
def test_eval_and_train_accept_special_content(cli, train, name, size):
    path = INPUTS / "special" / name
    assert json.loads(text_of(cli("eval", path, path, "--json")))["LAS"] == 100
    result = train(path)
    assert result.exit_code == 0
    assert re.search("{} sentences?, {} words?".format(*size), result.stderr)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("system-errors", {"UAS": 88.24, "LAS": 76.47, "CLAS": 80, "MLAS": 72, "BLEX": 80}),
        ("system-retokenised", {"UAS": 90.91, "LAS": 90.91, "CLAS": 91.67}),
    ],
)
def test_scores_of_system_files(cli, name, expected):
    scores = json.loads(text_of(cli("eval", CLEAN, INPUTS / f"special/{name}.conllu", "--json")))
    assert {metric: round(scores[metric], 2) for metric in expected} == expected


def test_parse_of_an_empty_file_is_empty(parse):
    assert text_of(parse(INPUTS / "special/empty.conllu")) == ""


@pytest.mark.parametrize(
    ("name", "warning"), [("forms-only", "the input has none"), ("empty-nodes", "DEPS")]
)
def test_parse_warns_once(parse, name, warning):
    [line] = parse(INPUTS / f"special/{name}.conllu").stderr.splitlines()
    assert warning in line


def test_only_mst_training_accepts_partial_trees(cli, train):
    path = INPUTS / "special/partial-heads.conllu"
    assert_refused(cli("eval", path, CLEAN), path, "12: no HEAD")
    assert_refused(train(path, "linear"), path, "12: no HEAD")
    result = train(path)
    assert result.exit_code == 0
    assert "2 have no HEAD" in result.stderr


@pytest.mark.parametrize(("name", "message"), REFUSED_BY_ALL.items())
def test_parse_refuses_in_one_line(parse, name, message):
    result = parse(INPUTS / name)
    assert_refused(result, INPUTS / name, message)
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(("name", "message"), (REFUSED_BY_ALL | REFUSED_AS_GOLD).items())
def test_eval_and_train_refuse(cli, train, tmp_path, name, message):
    path = INPUTS / name
    for result in cli("eval", path, CLEAN), cli("eval", CLEAN, path):
        assert_refused(result, path, message)
        assert result.stderr.count("\n") == 1
    assert_refused(train(path), path, message)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", [n for n in REFUSED_AS_GOLD if Path(n).parent.name == "broken"])
def test_parse_ignores_the_old_heads(parse, name):
    assert arcs(text_of(parse(INPUTS / name)))[1] == arcs(text_of(parse(CLEAN)))[1]
