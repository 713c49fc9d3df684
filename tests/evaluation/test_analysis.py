"""Punctuation rules and `by`, on files small enough to count."""

import random

import numpy as np
import pytest

import nmst
from nmst.evaluation.scoring import score
from nmst.formats.conll.reader import read_bytes
from tests.evaluation.corpora import conllu, save

GOLD = conllu(
    "# sent_id = email-enron_01; The 2 det DET; kites 3 nsubj:pass NOUN; fell 0 root VERB; "
    ". 3 punct PUNCT .",
    "# sent_id = news12; Rain 2 nsubj _ NN; falls 0 root VERB",
    "Go 0 root VERB",
)
SYSTEM = conllu(
    "The 2 amod; kites 3 nsubj; fell 0 root; . 1 punct", "Rain 0 root; falls 0 root", "Go 0 root"
)


def rows(groups, *keys):
    return {name: tuple(row[key] for key in keys) for name, row in groups.items()}


@pytest.fixture
def files(tmp_path):
    return save(tmp_path, GOLD, SYSTEM)


@pytest.mark.parametrize("rule", ["conllx", "ptb"])
def test_the_older_rules_drop_punctuation(files, rule):
    official, result = nmst.evaluate(*files), nmst.evaluate(*files, punct=rule)
    assert (official["UAS"], official["LAS"]) == pytest.approx((500 / 7, 400 / 7))
    assert (result["UAS"], result["LAS"]) == pytest.approx((500 / 6, 400 / 6))
    assert result["Punctuation"] == {
        "rule": rule,
        "scored": 6,
        "left_out": 1,
        "whole_label_LAS": 50,
    }
    assert result["CLAS"] == official["CLAS"]


@pytest.mark.parametrize(
    ("rule", "dropped", "kept"),
    [
        ("conllx", "% & !# _ @ '' … 「", "$ + < -LRB- `` a."),
        ("ptb", "`` '' . , :", "-LRB- -RRB- $ PUNCT HYPH"),
    ],
)
def test_what_each_rule_calls_punctuation(tmp_path, rule, dropped, kept):
    def words(items, head):
        return "; ".join(f"{item} {head} dep _ {item}" for item in items.split())

    gold, system = (conllu(f"w 0 root; {words(kept, 1)}; {words(dropped, h)}") for h in (1, 2))
    result = nmst.evaluate(*save(tmp_path, gold, system), punct=rule)
    assert (result["UAS"], result["Punctuation"]["left_out"]) == (100, len(dropped.split()))


def test_unaligned_system_words_are_left_out_by_their_own_form(tmp_path):
    gold, system = conllu("a 0 root; b 1 x; ?! 1 p"), conllu("a 0 root; b 1 x; ? 1 p; ! 1 p")
    assert nmst.evaluate(*save(tmp_path, gold, system), punct="conllx")["LAS"] == 100


def test_a_rule_that_drops_all_or_nothing_is_pointed_out(tmp_path, caplog):
    paths = save(tmp_path, conllu("! 0 root"), conllu("! 0 root"))
    with pytest.raises(nmst.InputError, match="no word to score"):
        nmst.evaluate(*paths, punct="conllx")
    nmst.evaluate(*paths, punct="ptb")
    assert "no Penn Treebank punctuation tags" in caplog.text


def test_by_label(files):
    groups = nmst.evaluate(*files, by="label")["By"]["label"]
    assert rows(groups, "words", "UAS", "LAS", "predicted", "precision", "F1") == {
        "root": (3, 100, 100, 4, 75, pytest.approx(600 / 7)),
        "nsubj": (2, 50, 50, 1, 100, pytest.approx(200 / 3)),
        "det": (1, 100, 0, 0, None, 0),
        "punct": (1, 0, 0, 1, 0, 0),
        "amod": (0, None, None, 1, 0, 0),
    }
    assert list(groups) == ["root", "nsubj", "det", "punct", "amod"]


def test_by_tag_genre_and_arc_length(files):
    by = nmst.evaluate(*files, by=["tag", "genre", "arc-length"])["By"]
    assert rows(by["tag"], "words", "LAS") == {
        "VERB": (3, 100), "DET": (1, 0), "NN": (1, 0), "NOUN": (1, 100), "PUNCT": (1, 0),
    }  # fmt: skip
    assert rows(by["genre"], "words", "UAS") == {
        "email": (4, 75), "news": (2, 50), "(none)": (1, 100),
    }  # fmt: skip
    assert rows(by["arc-length"], "words", "predicted", "UAS") == {
        "root": (3, 4, 100), "1": (4, 2, 50), "2": (0, 0, None), "3-6": (0, 1, None),
        "7+": (0, 0, None),
    }  # fmt: skip


def test_lengths_at_the_edges_of_their_groups(tmp_path):
    text = conllu(*("; ".join(["w 0 root", *["w 1 dep"] * (n - 1)]) for n in (10, 11, 50, 51)))
    by = nmst.evaluate(*save(tmp_path, text, text), by=["sentence-length", "arc-length"])["By"]
    assert [row["words"] for row in by["sentence-length"].values()] == [10, 11, 0, 0, 50, 51]
    assert [row["words"] for row in by["arc-length"].values()] == [4, 4, 4, 16, 94]


def test_confusions_come_commonest_first_and_follow_the_punctuation_rule(tmp_path):
    gold = conllu("a 0 root; b 1 obj; c 1 obj:x; d 1 obl:x; . 1 aux")
    files = save(tmp_path, gold, conllu("a 0 root; b 1 iobj; c 2 iobj; d 1 obl; . 1 dep"))

    def confusions(rule):
        found = nmst.evaluate(*files, by="confusion", punct=rule)["By"]["confusion"]
        return [tuple(row.values()) for row in found]

    assert confusions("all") == [("obj", "iobj", 2, 1), ("aux", "dep", 1, 1)]
    assert confusions("conllx") == [("obj", "iobj", 2, 1)]


def test_unknown_words():
    def knowing(*words):
        return lambda forms: np.isin(forms.to_list(), words)

    by = score(
        [read_bytes(GOLD.encode())],
        [read_bytes(SYSTEM.encode())],
        by=["oov", "ooe"],
        vocabularies={"oov": knowing("The", "fell", "."), "ooe": knowing()},
    )["By"]
    assert rows(by["oov"], "words", "LAS") == {"known": (3, 100 / 3), "unknown": (4, 75)}
    assert rows(by["ooe"], "words", "LAS") == {"known": (0, None), "unknown": (7, 400 / 7)}


def test_calibration_matches_a_direct_count(tmp_path):
    rng = random.Random(0)
    chances = np.array(rng.sample(range(10_001), 500)) / 10_000
    chances[:3] = 0, 1, 0.3
    head_right = np.array([rng.random() < chance for chance in chances])
    label_right = np.array([rng.random() < 0.8 for _ in chances])
    system = [
        f"a 0 root; b {int(head)} {'x' if label else 'x:y'} _ _ "
        f"OldHeadProb=7|HeadProb={chance:.4g}|LabelProb=9.5e-01"
        for chance, head, label in zip(chances, head_right, label_right, strict=True)
    ]
    paths = save(tmp_path, conllu(*["a 0 root; b 1 x"] * 500), conllu(*system))
    found = nmst.evaluate(*paths, by="confidence")["By"]["confidence"]

    bins = [np.minimum((chances * 10).astype(int), 9) == i for i in range(10)]
    direct = [(b.sum(), 100 * chances[b].mean(), 100 * head_right[b].mean()) for b in bins]
    heads, labels = found["HeadProb"], found["LabelProb"]
    np.testing.assert_allclose([list(row.values()) for row in heads["bins"].values()], direct)
    assert heads["ECE"] == pytest.approx(sum(n * abs(c - a) for n, c, a in direct) / 500)
    wrong = ~head_right[np.argsort(chances)]
    assert heads["errors_in_lowest_tenth"] == pytest.approx(100 * wrong[:50].sum() / wrong.sum())
    assert labels["words"] == head_right.sum()
    assert labels["ECE"] == pytest.approx(100 * abs(0.95 - label_right[head_right].mean()))
    assert found["words_without"] == 500


def test_equal_confidences_point_to_no_error(tmp_path):
    system = conllu("a 0 root _ _ HeadProb=1; b 0 root _ _ HeadProb=1")
    result = nmst.evaluate(*save(tmp_path, conllu("a 0 root; b 1 x"), system), by="confidence")
    assert result["By"]["confidence"]["HeadProb"]["errors_in_lowest_tenth"] == pytest.approx(10)


@pytest.mark.parametrize("value", ["1.5", "-0.1", "nan", "0,5", "", "0_1"])
def test_a_bad_probability_is_refused(tmp_path, value):
    system = conllu(f"a 0 root _ _ HeadProb=0.5; b 1 x _ _ HeadProb={value}")
    with pytest.raises(nmst.InputError, match=r"system\.conllu:2: HeadProb"):
        nmst.evaluate(*save(tmp_path, system, system), by="confidence")


def test_a_file_without_probabilities_is_refused(files):
    with pytest.raises(nmst.InputError, match=r"system\.conllu: .*--confidence"):
        nmst.evaluate(*files, by="confidence")
