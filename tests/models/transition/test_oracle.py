"""The oracle and lifting, on every tree of up to six words."""

from math import comb

import numpy as np
import pytest

from nmst.core.batch import Batch
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.decoding.labels import Labels
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_bytes
from nmst.models.transition import arc_standard
from nmst.models.transition.oracle import Derivations, legal_actions, projective_heads
from tests.brute_force import all_trees, is_tree
from tests.columns import word_line
from tests.models.transition.plain import Machine, is_projective
from tests.paths import DEMO_TRAIN


def batch_of(trees):
    """Labels are 0 from ROOT, and 1 to 3 from words."""
    heads = np.concatenate([tree[1:] for tree in trees]).astype(np.int32)
    labels = np.where(heads == 0, 0, np.random.default_rng(0).integers(1, 4, len(heads)))
    offsets = np.cumsum([0, *(len(tree) - 1 for tree in trees)])
    return Batch.from_words(offsets, {"head": heads, "label": labels.astype(np.int32)})


def four_labels(single_root):
    allowed = np.array([[False, True, True, True], [True, False, False, False]])
    return Labels(Vocab(Strings.from_list(["root", "a", "b", "c"])), allowed, single_root)


def replay(batch, labels, *, check_views):
    gold, legal = Derivations.of(batch, labels.single_root), legal_actions(labels)
    for root, end in zip(batch.offsets[:-1], batch.offsets[1:], strict=True):
        state = Machine(end - root - 1)
        for i in range(2 * root + 2, 2 * end):
            assert np.flatnonzero(legal[gold.move_sets[i]]).tolist() == state.legal(labels)
            assert legal[gold.move_sets[i], gold.actions[i]]
            if check_views:
                assert gold.contexts[i].tolist() == state.view()
            state.apply(int(gold.actions[i]))
        assert state.finished
        assert state.heads == batch["head"][root:end].tolist()
        assert state.labels == batch["label"][root:end].tolist()


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize("words", range(1, 7))
def test_legal_actions_rebuild_every_projective_tree(words, single_root):
    trees = [tree for tree in all_trees(words, single_root) if is_projective(tree.tolist())]
    known_count = (
        comb(3 * words - 2, words - 1) // words
        if single_root
        else comb(3 * words, words) // (2 * words + 1)
    )
    assert len(trees) == known_count
    replay(batch_of(trees), four_labels(single_root), check_views=words == 5)


def test_views_of_real_sentences_follow_from_the_arcs_built():
    sentences = read_bytes(DEMO_TRAIN.read_bytes())
    labels = Labels.empty().extended(Corpus([sentences]).type_counts)
    batch = Batch.from_words(sentences.offsets, labels.gold(sentences))
    batch.features["head"] = projective_heads(batch.offsets, batch["head"])
    replay(batch, labels, check_views=True)


def test_views_tell_long_distances_apart():
    replay(batch_of([[-1, 0, *[1] * 12], [-1, *[13] * 12, 0]]), four_labels(True), check_views=True)


def ancestors(heads, word):
    return [heads[word], *ancestors(heads, heads[word])] if word else []


@pytest.mark.parametrize("words", range(1, 7))
def test_lifting_moves_words_up_until_the_tree_is_projective(words):
    trees = all_trees(words, False)
    batch = batch_of(trees)
    lifted = projective_heads(batch.offsets, batch["head"]).reshape(trees.shape)
    for before, after in zip(trees.tolist(), lifted.tolist(), strict=True):
        assert is_tree(after, single_root=before.count(0) == 1)
        assert is_projective(after)
        assert all(after[word] in ancestors(before, word) for word in range(1, words + 1))
        assert (after == before) == is_projective(before)


def test_lifting_moves_only_the_crossing_arc():
    # A hearing is scheduled on the issue today
    batch = batch_of([[-1, 2, 4, 4, 0, 7, 7, 2, 4]])
    assert projective_heads(batch.offsets, batch["head"]).tolist() == [-1, 2, 4, 4, 0, 7, 7, 4, 4]


def test_an_arc_lifted_to_root_is_not_learned_under_a_label_that_root_never_gives():
    gold = Derivations.of(batch_of([[-1, 0, 0, 1]]), single_root=False)
    targets = gold.targets(legal_actions(four_labels(False)))
    assert gold.lifted.tolist() == [False, False, False, True]
    assert gold.actions[-1] > arc_standard.RIGHT
    assert targets[2:].tolist() == [-1, arc_standard.RIGHT, -1, arc_standard.RIGHT, -1, -1]


def test_training_counts_lifted_trees_and_learns_from_them(cli, tmp_path):
    heads = [2, 4, 4, 0, 7, 7, 2, 4]
    crossing = "".join(word_line(i, f"w{i}", head) for i, head in enumerate(heads, 1)) + "\n"
    train, model = tmp_path / "train.conllu", tmp_path / "m.nmst"
    train.write_text(3 * crossing + word_line(1) + "\n")
    log = cli("train", train, "-o", model, "--arch", "linear").stderr
    assert "3 of 4 trees are not projective: lifted 3 arcs" in log
    parsed = cli("parse", "-m", model, stdin=crossing.encode()).stdout
    assert [line.split("\t")[6] for line in parsed.strip().split("\n")] == [*"24407744"]
