import io
import random
from dataclasses import replace

import numpy as np
import pytest

from nmst import archive
from nmst.bundles.bundle import Bundle
from nmst.core.batch import Batch
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.decoding.decoder import TreeDecoder
from nmst.decoding.graph import GraphPredictor, Scores
from nmst.decoding.labels import Labels
from nmst.decoding.probabilities import Temperatures
from nmst.decoding.rules import TreeRules
from nmst.errors import InputError
from nmst.formats.conll.reader import read_bytes
from tests import brute_force
from tests.paths import DEMO_TEST

# Not UD's labels, since no rule may depend on those.
NAMES = ["top", "doer", "done", "art", "stop"]
TOP, DOER, DONE, ART, STOP = range(5)
LABELS = Labels(
    Vocab(Strings.from_list(NAMES)), np.array([[0, 1, 1, 1, 1], [1, 0, 0, 0, 0]], bool), True
)


def sentences(*texts):
    """Each word is TAG/HEAD/LABEL, or less."""
    lines = []
    for text in texts:
        for number, word in enumerate(text.split(), 1):
            tag, head, label = [*word.split("/"), "_", "_"][:3]
            lines.append(f"{number}\tw\t_\t{tag}\t_\t_\t{head}\t{label}\t_\t_")
        lines.append("")
    return read_bytes("\n".join(lines).encode())


def treebank(count=2000):
    trees = [
        "D/2/art N/3/doer V/0/top N/3/done P/3/stop",
        "N/2/done V/0/top D/4/art N/2/doer P/2/stop",
        "V/0/top N/1/done N/1/done P/1/stop",
        "N/2/doer V/0/top",
        "D/3/art P/3/stop N/4/doer V/0/top",
    ]
    return sentences(*random.Random(0).choices(trees, k=count))


@pytest.fixture(scope="module")
def rules():
    return TreeRules.learn([treebank()], LABELS)


def parse(rules, text, arcs, labels, guessed=None, keep_arcs=False, **options):
    """`arcs` are {(word, head): score}, and `labels` {word: {label: score}}. Others score -9."""
    given = sentences(text)
    size = given.word_count + 1
    block, by_word = np.full((size, size), -9, np.float32), np.full((size, 5), -9, np.float32)
    for place, score in arcs.items():
        block[place] = score
    for word, scores in labels.items():
        by_word[word, list(scores)] = list(scores.values())
    tags = {"upos": Strings.from_list(guessed.split())} if guessed else {}
    scores = Scores(block.ravel(), lambda rows, _: by_word[rows], tags)
    decoder = TreeDecoder(
        given, given, Batch.from_words(given.offsets, {}), scores, GraphPredictor(None, LABELS),
        Temperatures(), rules, keep_arcs=keep_arcs,
    )  # fmt: skip
    found = decoder.predictions({}, **{"confidence": False, "kbest": None} | options)
    pairs = zip(found.columns["head"].to_list(), found.columns["deprel"].to_list(), strict=True)
    return " ".join(map("/".join, pairs)), found, block


TWO_DOERS = {(1, 2): 0, (2, 0): 0, (3, 2): 0}, {1: {DOER: 0, DONE: -3}, 3: {DOER: 0, DONE: -1}}
CROSSING = (
    {(1, 3): 0, (2, 4): 0, (2, 3): -2, (3, 4): 0, (4, 0): 0},
    {1: {ART: 0}, 2: {STOP: 0}, 3: {DOER: 0}},
)


def test_learns_what_the_treebank_never_does(rules):
    assert rules.shapes.beside[DOER, DOER]
    assert not rules.shapes.beside[DONE, DONE]
    assert rules.shapes.under[ART, :5].all()
    assert not rules.shapes.under[DOER, ART]
    assert rules.shapes.intrudes[STOP]
    assert rules.directions[-1, ART]
    assert not rules.directions[:, DOER].any()


def test_a_few_trees_make_no_rule():
    few = TreeRules.learn([treebank(5)], LABELS)
    assert not any(table.any() for table in (*few.shapes, few.directions, few.by_tag))


def test_a_slip_of_the_annotators_spoils_no_rule():
    slip = sentences("N/2/doer V/0/top N/2/doer")
    assert TreeRules.learn([treebank(), slip], LABELS).shapes.beside[DOER, DOER]


def test_fine_tuning_drops_only_the_rules_that_its_trees_break(rules):
    tuned = TreeRules.learn([sentences("N/2/doer V/0/top N/2/doer")], LABELS, rules)
    assert not tuned.shapes.beside[DOER, DOER]
    assert (tuned.shapes.under == rules.shapes.under).all()


def test_the_less_likely_of_two_rivals_gives_way(rules):
    assert parse(None, "N V N", *TWO_DOERS)[0] == "2/doer 0/top 2/doer"
    assert parse(rules, "N V N", *TWO_DOERS)[0] == "2/doer 0/top 2/done"


def test_kept_arcs_win(rules):
    for text, expected in [
        ("N V N/2/doer", "2/done 0/top 2/doer"),
        ("N/2/doer V N/2/doer", "2/doer 0/top 2/doer"),
        ("N V N/_/new", "2/doer 0/top 2/new"),
    ]:
        assert parse(rules, text, *TWO_DOERS, keep_arcs=True)[0] == expected


def test_a_label_agrees_with_its_tag(rules):
    assert parse(rules, "N V P", *TWO_DOERS)[0] == "2/doer 0/top 2/stop"


def test_a_corrected_tag_counts_where_no_rule_does():
    rules = TreeRules.learn([treebank(20)], LABELS)
    scores = {(1, 2): 0, (2, 0): 0}, {1: {ART: 0, DOER: -0.5}}
    assert parse(rules, "N V", *scores, guessed="N V")[0] == "2/art 0/top"
    assert parse(rules, "N V", *scores, guessed="D V")[0] == "2/doer 0/top"


def test_probabilities_and_ranks_are_of_the_trees_written(rules):
    plain = parse(rules, "D P N V", *CROSSING)[0]
    assert plain == "3/art 3/stop 4/doer 0/top"
    ranked, found, block = parse(rules, "D P N V", *CROSSING, confidence=True, kbest=5)
    assert ranked.startswith(plain)
    trees = np.insert(found.columns["head"].numbers().reshape(5, 4), 0, -1, axis=1)
    assert len(np.unique(trees, axis=0)) == 5
    log_total, shares = brute_force.marginals(block, True)
    expected = np.exp(brute_force.total_score(block, trees) - log_total)
    assert found.tree_probabilities == pytest.approx(expected, rel=1e-4)
    assert (np.diff(found.tree_probabilities) <= 0).all()
    expected = shares[np.arange(1, 5), trees[:, 1:]].ravel()
    assert found.head_probabilities == pytest.approx(expected, rel=1e-4)
    mended = parse(rules, "N V N", *TWO_DOERS, confidence=True)[1]
    assert mended.label_probabilities[2] == pytest.approx(1 / (1 + np.e), abs=1e-3)


def test_damaged_rules_are_refused(rules):
    for name in rules.state().arrays:
        state = rules.state()
        state.arrays[name] = state.arrays[name][:-1]
        with pytest.raises(InputError, match="damaged"):
            data = archive.to_bytes("m", state)
            archive.from_bytes(data, "m", "m", lambda s: TreeRules.from_state(s, LABELS))


@pytest.mark.parametrize("arch", ["edge-mlp", "joint"])
def test_a_trained_model_holds_and_uses_its_rules(cli, tiny_model, tmp_path, arch):
    bundle, stream = Bundle.load(tiny_model(arch)), io.BytesIO()
    barred = bundle.model.labels.vocab.strings.to_list().index("det")
    bundle.rules.directions[:, barred] = True
    replace(bundle).write(stream)
    (tmp_path / "m.nmst").write_bytes(stream.getvalue())
    assert "\tdet\t" in cli("parse", DEMO_TEST, "-m", tiny_model(arch)).stdout
    output = cli("parse", DEMO_TEST, "-m", tmp_path / "m.nmst").stdout
    assert "\troot\t" in output
    assert "\tdet\t" not in output
