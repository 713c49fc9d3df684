"""Which fields a tagging model fills."""

import re

import numpy as np
import pytest

from nmst.formats.conll.reader import read_bytes
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options
from tests.columns import without, word_rows
from tests.paths import DEMO_DEV, INPUTS

LEMMA, UPOS, XPOS, FEATS = 2, 3, 4, 5
TEXT = """\
1\tShe\tmine\tMINE\t_\t_\t2\tmy\t_\t_
2\tsaw\t_\t_\tMINE\t_\t0\tmy\t_\t_
3\tthem\t_\t_\t_\t_\t2\tmy\t_\t_

"""


@pytest.fixture
def parse(cli, tiny_model):
    def run(*flags, text=TEXT, **options):
        return cli("parse", "-m", tiny_model("joint", epochs=20, **options), *flags, stdin=text)

    return run


def test_only_open_fields_of_untagged_words_are_filled(parse):
    she, saw, them = word_rows(parse().stdout)[0]
    assert she[LEMMA : FEATS + 1] == ["mine", "MINE", "_", "_"]
    assert saw[XPOS] == "MINE"
    assert "_" not in [saw[LEMMA], saw[UPOS], *them[LEMMA : XPOS + 1]]


@pytest.mark.parametrize("options", [{}, {"use_tags": True}])
def test_retag_gives_what_bare_words_get(parse, options):
    bare = parse(text=without(TEXT, {LEMMA, UPOS, XPOS, FEATS}), **options).stdout
    assert parse("--retag", **options).stdout == bare
    assert word_rows(bare)[0][0][LEMMA : XPOS + 1] == ["she", "PRON", "PRP"]


def test_tag_only_leaves_the_tree(parse):
    tagged = parse("--tag-only").stdout
    assert [row[6:8] for row in word_rows(tagged)[0]] == [["2", "my"], ["0", "my"], ["2", "my"]]
    assert without(tagged, {6, 7}) == without(parse().stdout, {6, 7})


def test_only_a_model_that_reads_tags_misses_them(parse):
    bare = without(TEXT, {UPOS, XPOS}) * 2
    assert parse(text=bare).stderr == ""
    assert parse(text=bare, use_tags=True).stderr.count("the input has none") == 1


def test_conll09_tags_go_to_the_predicted_column(parse):
    text = without((INPUTS / "ordinary" / "conll2009.conll09").read_text("utf-8"), {4, 5})
    rows = word_rows(parse("--from", "conll09", text=text).stdout)[0]
    assert all(row[4] == "_" != row[5] and row[8] == row[9] for row in rows)


def test_other_models_do_not_tag(cli, tiny_model):
    assert cli("parse", "-m", tiny_model("edge-mlp"), "--retag", stdin=TEXT).exit_code == 2


def arcs(conllu):
    return [row[6:8] for rows in word_rows(conllu) for row in rows]


def test_placeholder_tags_bear_on_nothing_unless_they_are_trusted(cli):
    bare = without(DEMO_DEV.read_text("utf-8"), {LEMMA, UPOS, XPOS, FEATS})
    mistagged = re.sub(r"(?m)^(\d+\t[^\t]+\t_\t)_", r"\1X", bare)
    untagged = cli("parse", stdin=bare).stdout
    expected = arcs(untagged)
    kept = cli("parse", stdin=mistagged).stdout
    assert without(kept, {UPOS}) == without(untagged, {UPOS, XPOS, FEATS})
    assert {row[UPOS] for rows in word_rows(kept) for row in rows} == {"X"}
    assert arcs(cli("parse", "--trust-tags", stdin=mistagged).stdout) != expected
    assert cli("parse", "--trust-tags", "--retag", stdin=bare).exit_code == 2


def test_a_lemma_suits_the_given_tag(cli):
    def lemma_of_saw(tag):
        words = [("I", "PRON"), ("saw", tag), ("it", "PRON")]
        rows = [f"{i}\t{form}\t_\t{upos}" + "\t_" * 6 for i, (form, upos) in enumerate(words, 1)]
        return word_rows(cli("parse", stdin="\n".join(rows)).stdout)[0][1][LEMMA]

    assert (lemma_of_saw("VERB"), lemma_of_saw("NOUN")) == ("see", "saw")


def test_trust_can_be_given_word_by_word():
    tagged = "Ann PROPN|gave VERB|Bob PROPN|it PUNCT|today PUNCT"
    rows = ["{}\t{}\t_\t{}".format(i, *word.split()) for i, word in enumerate(tagged.split("|"), 1)]
    sentence = read_bytes("".join(row + "\t_" * 6 + "\n" for row in rows).encode())
    found = Models().first.annotate(sentence, Options(), np.arange(5) == 4)
    assert [label == "punct" for label in found.columns["deprel"].to_list()[3:]] == [False, True]
