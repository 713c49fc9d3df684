import numpy as np
import pytest

from nmst.bundles.bundle import Bundle
from nmst.core.type_counts import TypeCounts
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_file
from nmst.models.joint.model import Joint
from recipes.shrink import deflated_size, narrowed, shrunk
from tests.paths import CLEAN, DEMO_TRAIN


def reloaded(model):
    return Joint.from_state(model.config, None, model.state())


def vectors(model, sentences):
    return model.encoder.forward(model.params, model.encode(sentences, gold=False), None)[0]


@pytest.fixture(scope="module")
def model():
    train = Corpus(read_file(DEMO_TRAIN))
    config = Joint.Config.for_training(train.word_count, {"size": "small"})
    return Joint.build(config, train, None, np.random.default_rng(0))


@pytest.fixture(scope="module")
def text():
    return next(iter(read_file(DEMO_TRAIN)))


def test_rounding_changes_the_encoders_vectors_little(model, text):
    exact = vectors(model, text)
    assert (vectors(reloaded(model), text) - exact).std() < 0.05 * exact.std()


def test_saving_again_changes_nothing(model):
    first, second = model.state().arrays, reloaded(model).state().arrays
    assert first.keys() == second.keys()
    assert all(first[name].tobytes() == second[name].tobytes() for name in first)


def test_a_row_that_rounds_to_zero_is_left_out(model, text):
    old, rng = reloaded(model), np.random.default_rng(0)
    grown = old.grown(model.config, Corpus(read_file(CLEAN)), rng)
    new = reloaded(grown)
    assert len(grown.params["words"].value) > len(old.params["words"].value)
    assert len(new.params["words"].value) == len(old.params["words"].value)


def test_fine_tuning_keeps_the_precision_of_rows_that_it_has_not_met(model):
    old = reloaded(model)
    grown = old.grown(model.config, Corpus(read_file(CLEAN)), np.random.default_rng(0))
    new = Joint.from_state(model.config, None, grown.compressed(4).state())
    rows = new.encoder.lexicon.indexes["words"].find(old.encoder.lexicon.indexes["words"].keys)
    np.testing.assert_array_equal(new.params["words"].value[rows], old.params["words"].value)


def test_a_model_is_shrunk_to_just_under_a_size(model, text):
    bundle = Bundle("joint", reloaded(model), None, {})
    wanted = int(0.75 * deflated_size(bundle.model))
    assert (
        0.95 * wanted < deflated_size(shrunk(bundle, TypeCounts.of([text]), wanted).model) <= wanted
    )
    with pytest.raises(ValueError, match="at least"):
        shrunk(bundle, TypeCounts.of([text]), 1000)


def test_a_narrowed_model_has_fewer_rows_and_reads_its_text_as_before(model, text):
    old, sentence = reloaded(model), text.select(np.array([0]))
    new = narrowed(Bundle("joint", old, None, {}), TypeCounts.of([sentence] * 3)).model
    assert len(new.params["words"].value) <= sentence.word_count + 1
    assert len(old.params["words"].value) > 2 * sentence.word_count
    before, after = (m.tag_scores(m.encode(sentence, gold=False)) for m in (old, new))
    np.testing.assert_allclose(after, before, atol=1e-5)
