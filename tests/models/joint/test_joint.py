import numpy as np
import pytest

from nmst.bundles.bundle import Bundle
from nmst.core.strings import Strings
from nmst.core.type_counts import TypeCounts, head_sides
from nmst.core.vocab import Vocab
from nmst.embeddings.vectors import Vectors
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_bytes
from nmst.formats.conll.writer import write
from nmst.models.joint.config import JointConfig
from nmst.models.joint.encoders.neighbours import Neighbours
from nmst.models.joint.lexicon import WordTypes
from nmst.models.joint.model import Joint
from nmst.models.joint.tagset import Tagset
from tests.gradcheck import assert_model_gradients
from tests.paths import CLEAN, DEMO_TRAIN

NARROW = {"width": 6, "units": 4, "arc_width": 5, "label_width": 3, "tag_width": 4}


def words(forms, upos=None, feats=None):
    rows = zip(forms, upos or "_" * len(forms), feats or "_" * len(forms), strict=True)
    lines = [f"{i}\t{f}\t_\t{u}\t_\t{x}\t_\t_\t_\t_\n" for i, (f, u, x) in enumerate(rows, 1)]
    return read_bytes("".join(lines).encode())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "hinge", "layers": 3},
        {"use_tags": True, "tag_weight": 0.5},
        {"smoothing": 0.1, "recurrent_dropout": 0.2},
    ],
)
def test_every_gradient_matches_finite_differences(settings):
    rng, train = np.random.default_rng(0), read_bytes(CLEAN.read_bytes())
    forms = Vocab.count(train.column("form")).strings
    vectors = Vectors.of_words(forms, rng.normal(size=(len(forms), 7)).astype(np.float32))
    # Some words go unannotated, as in a partial tree.
    gaps, blanks = np.arange(train.word_count) % 5, Strings.repeated("_", train.word_count)
    partial = {
        name: train.column(name).replaced(gaps == number, blanks)
        for number, name in enumerate(["head", "deprel"])
    }
    train = read_bytes(write(train.with_columns(partial)))
    model = Joint.build(
        JointConfig(**NARROW, neighbour_weight=0.3, **settings), Corpus([train]), vectors, rng
    )
    assert_model_gradients(model, model.encode(train, gold=True))


def test_the_int8_path_follows_the_float_path(tiny_model):
    model = Bundle.load(tiny_model("joint", epochs=20)).model
    batch = model.encode(read_bytes(DEMO_TRAIN.read_bytes()), gold=False)
    quantised, plain = model.predictor().score(batch), model.reference_predictor().score(batch)
    assert (quantised.arcs - plain.arcs).std() < 0.03 * plain.arcs.std()
    heads = np.ones(len(batch.words), np.int32)
    labels = [scores.labels(batch.words, heads) for scores in (quantised, plain)]
    assert (labels[0] - labels[1]).std() < 0.04 * labels[1].std()
    assert (quantised.tags["feats"].hashes() == plain.tags["feats"].hashes()).mean() > 0.98


@pytest.mark.parametrize("use_tags", [False, True])
def test_remembered_words_get_the_bits_of_new_ones(tiny_model, demo_vectors, use_tags):
    model = Bundle.load(tiny_model("joint", vectors=demo_vectors, use_tags=use_tags)).model
    predictor, forms = model.predictor(), ["the", "The", "zorble", "the"]
    for tags in (["DET"] * 4, ["DET", "NOUN", "VERB", "NOUN"], ["DET"] * 4):
        sentence = words(forms, tags)
        looked_up = model.predictor().score(model.encode(sentence, gold=True))
        remembered = predictor.score(model.encode(sentence, gold=False))
        np.testing.assert_array_equal(remembered.arcs, looked_up.arcs)


def test_typographic_variants_are_one_word():
    keys = WordTypes.find(words(["don't", "don’t", "café", "cafe\u0301"]), False).keys
    for table in (keys["words"], keys["subwords"]):
        assert table[0].tolist() == table[1].tolist() != table[2].tolist() == table[3].tolist()


def test_affixes_count_characters_and_shapes_keep_case():
    keys = WordTypes.find(words(["žluťoučký", "Žluva", "blaťoučký", "ž"]), False).keys["subwords"]
    prefixes, suffixes, shape = [1, 1, 1, 0], [1] * 5, [1]
    assert (keys[0] == keys[1]).tolist() == prefixes + [0] * 6
    assert (keys[0] == keys[2]).tolist() == [0] * 4 + suffixes + shape
    assert np.count_nonzero(keys[3]) == 3


def test_shapes_leave_out_marks_and_keep_symbols():
    forms = ["Ab5", "Жq\u0303٣", "a-b", "a+b", "水😀", "हि😀"]
    shapes = WordTypes.find(words(forms), False).keys["subwords"][:, -1].tolist()
    assert [shapes.index(shape) for shape in shapes] == [0, 0, 2, 3, 4, 4]


def test_tags_share_atoms_and_keep_their_numbers_when_the_set_grows():
    old = words("abc", ["NOUN", "ADJ", "_"], ["Case=Acc|Number=Sing", "Case=Acc", "_"])
    tagset = Tagset.empty().extended(old)
    assert tagset.ids(old).tolist() == [0, 1, -1]
    assert tagset.assigned == ["upos", "feats"]
    assert len(set(tagset.atoms[0]) & set(tagset.atoms[1]) - {-1}) == 1
    grown = tagset.extended(words("ab", ["VERB", "ADJ"], ["Number=Sing", "Case=Acc"]))
    assert len(grown) == 3
    assert grown.atoms[:2].tolist() == tagset.atoms.tolist()


def neighbour_classes(tags, labels, heads, offsets):
    gold = {"tag": tags, "label": labels, "head": heads}
    type_counts = TypeCounts({}, head_sides(heads, offsets), np.ones(len(tags)), True)
    return Neighbours.rank(gold, type_counts).classes(gold, offsets)


def test_neighbours_end_with_the_sentence_and_rank_by_frequency():
    tags, labels, heads = np.array([[7, 9, 9, -1, 9], [0, 1, 0, 0, 1], [2, 0, 2, -1, 0]])
    classes = neighbour_classes(tags, labels, heads, np.array([0, 3, 5]))
    assert classes[:, 0].tolist() == [[0, 0], [0, 1], [-1, -1], [0, 0], [-1, -1]]
    assert classes[:, 1].tolist() == [[-1, -1], [1, 2], [0, 0], [-1, -1], [-1, -1]]


def test_rare_tags_are_one_class_of_neighbours():
    tags, unknown = np.arange(500), np.full(500, -1)
    classes = neighbour_classes(tags, unknown, unknown, np.array([0, 500]))
    assert classes[1:, 1, 0].tolist() == [*range(63), *[63] * 436]


def test_defaults_follow_the_amount_of_data():
    few, many = (JointConfig.for_training(count, {}) for count in (10_000, 1_000_000))
    assert few.epochs > many.epochs
    assert few.batch_words < many.batch_words
    assert few.dropout > many.dropout
    assert JointConfig.for_training(10_000, {"size": "large", "units": "50"}).units == 50


@pytest.mark.parametrize(
    ("size", "words", "silver", "density"),
    [
        ("base", 20_000, 0, 1),
        ("base", 63_246, 0, 0.7),
        ("base", 200_000, 0, 0.4),
        ("base", 20_000, 1_000_000, 0.4),
        ("small", 20_000, 0, 0.4),
        ("large", 200_000, 0, 1),
    ],
)
def test_base_is_pruned_only_as_its_data_grows(size, words, silver, density):
    assert JointConfig.for_training(words, {"size": size}, silver).density == density
