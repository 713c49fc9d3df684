"""Templates, the choice of sparse weights, and clusters."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.embeddings.normalising import zero_numerals
from nmst.embeddings.vectors import Vectors
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_bytes
from nmst.models.transition import arc_standard
from nmst.models.transition.clusters import OUTSIDE, Clusters, k_means
from nmst.models.transition.config import GuoConfig, LinearConfig
from nmst.models.transition.oracle import Derivations, legal_actions
from nmst.models.transition.templates import template_names
from nmst.models.transition.variants import Linear
from tests.columns import word_rows
from tests.paths import DEMO_TRAIN


def spelled_features(view, rows):
    """Each template with the values of its atoms, as strings and numbers."""
    words, labels = (
        view[: arc_standard.WORDS],
        view[arc_standard.WORDS : arc_standard.WORDS + arc_standard.LABELS],
    )
    atoms = dict(
        zip(arc_standard.MEASURES, view[-len(arc_standard.MEASURES) :], strict=True), bias=1
    )
    atoms |= {
        f"{place}.l": label for place, label in zip(arc_standard.POSITIONS[6:], labels, strict=True)
    }
    for place, word in zip(arc_standard.POSITIONS, words, strict=True):
        form, tag = (
            (zero_numerals(rows[word - 1][1].lower()), rows[word - 1][3])
            if word > 0
            else (word, word)
        )
        atoms |= {f"{place}.w": form, f"{place}.t": tag}
    for name in template_names(0):
        values = [atoms[atom] for atom in name.split()]
        if not (name.split()[0].endswith(".w") and values[0] == -1):
            yield name, *values


@pytest.mark.parametrize("min_count", [1, 3])
def test_weights_are_those_of_the_features_and_actions_seen(min_count):
    sentences, config = read_bytes(DEMO_TRAIN.read_bytes()), LinearConfig(min_count=min_count)
    model = Linear.build(config, Corpus([sentences]), None, np.random.default_rng(0))
    batch, width = model.encode(sentences, gold=True), 1 + 2 * len(model.labels)
    gold, found = Derivations.of(batch, True), batch["features"].reshape(2 * batch.rows, -1)
    rows = dict(zip(batch.offsets[:-1], word_rows(DEMO_TRAIN.read_text("utf-8")), strict=True))
    columns = {name: column for column, name in enumerate(template_names(0))}
    actions, numbers = defaultdict(list), defaultdict(set)
    for i in np.flatnonzero(gold.targets(legal_actions(model.labels)) >= 0):
        for feature in spelled_features(gold.contexts[i].tolist(), rows[gold.roots[i]]):
            actions[feature].append(gold.actions[i])
            numbers[feature].add(found[i, columns[feature[0]]])

    sparse, kinds = model.sparse, Counter()
    for feature, (number,) in numbers.items():
        assert (number >= 0) == (len(actions[feature]) >= min_count), feature
        if number >= 0:
            seen = sorted(set(actions[feature]))
            full = len(seen) >= config.full_row_share * width
            kept = sparse.actions[sparse.starts[number] : sparse.starts[number + 1]].tolist()
            assert kept == (list(range(width)) if full else seen), feature
            kinds[full] += 1
    assert kinds[True] and kinds[False]
    assert kinds.total() == len(sparse.keys)  # so no two features share a key


def test_no_template_is_listed_twice():
    atoms = [frozenset(name.split()) for name in template_names(6)]
    assert len(set(atoms)) == len(atoms)


def random_vectors(words, dim=8):
    matrix = np.random.default_rng(0).normal(size=(words, dim)).astype(np.float32)
    letters = str.maketrans("0123456789", "abcdefghij")
    return Vectors.of_words(
        Strings.from_list(str(i).translate(letters) for i in range(words)), matrix
    )


def test_k_means_ends_with_each_centre_amid_its_points():
    points = random_vectors(300).matrix
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    centres = k_means(points, 7, 60, np.random.default_rng(0))
    nearest = (points @ centres.T).argmax(axis=1)
    for number, centre in enumerate(centres):
        total = points[nearest == number].sum(axis=0)
        assert centre == pytest.approx(total / np.linalg.norm(total), abs=1e-5)


@pytest.mark.parametrize(
    ("words", "sizes"),
    [(15_000, [500, 1000, 1500, 2000, 2500, 3000]), (150, [5, 10, 15, 20, 25, 30]), (1, [1] * 6)],
)
def test_clusterings_are_the_papers_or_scaled_down(words, sizes):
    vectors, config = random_vectors(words), GuoConfig(cluster_iterations=1)
    clusters = Clusters.learn(config, vectors, vectors.vocab, np.random.default_rng(0))
    assert [len(centres) for centres in clusters.centres] == sizes


def test_any_form_with_a_vector_falls_in_the_nearest_cluster():
    vectors = random_vectors(150)
    listed = vectors.vocab.strings
    clusters = Clusters.learn(GuoConfig(), vectors, Vocab(listed), np.random.default_rng(0))
    nearest = np.column_stack([(vectors.matrix @ c.T).argmax(axis=1) for c in clusters.centres])
    assert (clusters.of(listed) == nearest).all()
    assert (clusters.of(listed.map(str.upper)) == nearest).all()
    assert (clusters.of(Strings.from_list(["zebra"])) == OUTSIDE).all()
