"""The scores, against the official scorer."""

import random
import sys
import unicodedata

import pytest
from udtools import udeval

import nmst
from nmst.evaluation.metrics import ENHANCED_METRICS, METRICS
from nmst.formats.conll import reader
from tests.evaluation.corpora import annotated, conllu, random_tokens, retokenised, save

PERFECT = dict.fromkeys(METRICS, 100.0)


def official(gold, system, metrics=METRICS):
    trees = []
    for path in gold, system:
        with open(path, encoding="utf-8") as file:
            trees.append(udeval.load_conllu(file, str(path), {"multiple_roots_okay": True}))
    scores = udeval.evaluate(*trees)
    return {name: 100 * scores[name].f1 for name in metrics}


def random_texts(seed):
    rng = random.Random(seed)
    tokens, rate = random_tokens(rng, rng.randint(1, 150)), rng.choice([0, 0.05, 0.3, 1])
    versions = [tokens, retokenised(rng, tokens, rate), retokenised(rng, tokens, rate)]
    return [annotated(rng, version, rng.choice([0, 0.05, 0.2])) for version in versions]


@pytest.mark.parametrize(("block_bytes", "seeds"), [(1 << 19, range(200)), (300, range(200, 260))])
def test_random_retokenisations_score_as_officially(tmp_path, monkeypatch, block_bytes, seeds):
    monkeypatch.setattr(reader, "BLOCK_BYTES", block_bytes)
    for seed in seeds:
        gold, system, _ = save(tmp_path, *random_texts(seed))
        assert nmst.evaluate(gold, system) == official(gold, system), seed


def with_deps(text, rng):
    """Mostly the basic arcs, with subtypes, further heads, paths and empty nodes."""
    rows = [line.split("\t") for line in text.split("\n")]
    for row in rows:
        if row[0].isdigit():
            heads = [row[6], row[6], "0", "1", "1.1"]
            labels = [row[7], row[7], f"{row[7]}:of", "conj:en>obj", "conj>obj:x"]
            arcs = [f"{rng.choice(heads)}:{rng.choice(labels)}" for _ in range(rng.randint(1, 3))]
            row[8] = (
                "|".join(["0:root", *arcs] if row[0] == "1" else arcs[rng.random() < 0.1 :]) or "_"
            )
    return "\n".join(map("\t".join, rows))


def test_enhanced_graphs_score_as_officially(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 500)
    for seed in range(30):
        texts = random_texts(seed)[:2]
        rng = random.Random(seed)
        paths = save(tmp_path, *(with_deps(text, rng) for text in texts))
        assert nmst.evaluate(*paths) == official(*paths, METRICS + ENHANCED_METRICS), seed
    assert "ELAS" not in nmst.evaluate(*save(tmp_path, with_deps(texts[0], rng), texts[1]))


@pytest.mark.parametrize("seed", range(6))
def test_no_result_depends_on_how_the_files_are_cut_into_chunks(tmp_path, monkeypatch, seed):
    gold, system, other = save(tmp_path, *random_texts(seed))
    options = {"compare": other, "parts": 2, "by": ["label", "arc-length", "tag", "confusion"]}
    whole = nmst.evaluate(gold, system, **options)
    monkeypatch.setattr(reader, "BLOCK_BYTES", 200)
    assert nmst.evaluate(gold, system, **options) == whole
    assert whole["Compare"]["scores"].items() >= official(gold, other).items()
    for metric in "UAS", "LAS":
        difference = whole[metric] - whole["Compare"]["scores"][metric]
        assert whole["Compare"][metric]["difference"] == pytest.approx(difference)


def test_every_label_and_feature_is_classed_as_officially(tmp_path):
    def sentence(label, feats, head):
        rows = [("_", 0, "root"), ("_", 1, "obj"), (feats, head, label)]
        return "".join(
            f"{i}\tw\t_\t_\t_\t{feats}\t{head}\t{label}\t_\t_\n"
            for i, (feats, head, label) in enumerate(rows, 1)
        )

    labels = sorted(udeval.CONTENT_DEPRELS | udeval.FUNCTIONAL_DEPRELS | {"punct", "other"})
    features = sorted(udeval.UNIVERSAL_FEATURES | {"Typo", "Number[psor]"})
    gold = [sentence(label, "_", 1) for label in labels]
    system = [sentence(label, "_", 2) for label in labels]
    gold += [sentence("obj", f"{name}=A", 1) for name in features]
    system += [sentence("obj", f"{name}=B", 1) for name in features]
    paths = save(tmp_path, *("\n".join(sentences) + "\n" for sentences in (gold, system)))
    assert nmst.evaluate(*paths) == official(*paths)


@pytest.mark.parametrize("seed", range(4))
def test_nfd_scores_as_nfc(tmp_path, seed):
    gold, system, _ = random_texts(seed)
    expected = official(*save(tmp_path, gold, system))
    assert nmst.evaluate(*save(tmp_path, gold, unicodedata.normalize("NFD", system))) == expected


def test_nfd_is_the_same_in_every_column(tmp_path):
    text = "1\té한\té\té\té\tCase=é\t0\troot\t_\t_\n2\tb\t_\t_\t_\t_\t1\té\t_\t_\n\n"
    assert nmst.evaluate(*save(tmp_path, text, unicodedata.normalize("NFD", text))) == PERFECT


def test_an_accent_cut_from_its_letter_is_still_the_same_text(tmp_path):
    paths = save(tmp_path, conllu("a 0 root; é 1 x"), conllu("a 0 root; e 1 x; \u0301 1 x"))
    assert nmst.evaluate(*paths)["Words"] == pytest.approx(40)


def test_every_kind_of_space_is_dropped_from_the_text(tmp_path):
    characters = map(chr, range(min(sys.maxunicode, 0xFFFF)))
    spaces = "".join(c for c in characters if unicodedata.category(c) == "Zs")
    gold = conllu("ab 0 root")
    assert nmst.evaluate(*save(tmp_path, gold, gold.replace("ab", f"a{spaces}b"))) == PERFECT


def test_a_form_that_is_only_a_space_is_a_word(tmp_path):
    gold = conllu("a 0 root; ? 1 obj; ? 1 obj").replace("?", "\xa0")
    assert nmst.evaluate(*save(tmp_path, gold, gold)) == PERFECT


def test_a_long_chain(tmp_path):
    gold = conllu("; ".join(f"w {i} dep" for i in range(2000)))
    system = gold.replace("\t1999\tdep", "\t1\tdep")
    assert nmst.evaluate(*save(tmp_path, gold, system))["LAS"] == pytest.approx(99.95)
