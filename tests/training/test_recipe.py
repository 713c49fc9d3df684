"""A model file holds a shape; the recipe is worked out for each run."""

import pytest

from nmst import archive
from nmst.bundles.bundle import Bundle
from nmst.errors import UsageError
from nmst.models.joint.config import JointConfig
from tests.paths import ROOT


@pytest.mark.parametrize(
    ("words", "silver", "epochs", "batch_words", "dropout"),
    [
        (3_000, 0, 60, 300, 0.4),
        (20_000, 0, 60, 400, 0.4),
        (200_000, 0, 36, 800, 0.13),
        (2_000_000, 0, 17, 800, 0.13),
        (200_000, 1_800_000, 9, 1600, 0.0),
        (200_000, 4_800_000, 5, 1600, 0.0),
    ],
)
def test_the_defaults_of_the_manual(words, silver, epochs, batch_words, dropout):
    config = JointConfig.for_training(words, {}, silver)
    assert (config.epochs, config.batch_words, config.dropout) == (epochs, batch_words, dropout)


def test_fine_tuning_inherits_the_shape_and_nothing_else():
    odd = {"units": 64, "density": 0.5, "dropout": 0, "weight_decay": 0.9, "loss": "hinge"}
    start = JointConfig.for_training(200_000, odd, 4_800_000)
    config = JointConfig.for_training(3000, {}, start=start)
    plain_start = JointConfig(**start.shape())
    assert config.shape() == start.shape()
    assert config == JointConfig.for_training(3000, {}, start=plain_start)
    assert config.dropout > 0
    assert config.learning_rate < JointConfig.for_training(3000, {}).learning_rate


@pytest.mark.parametrize(
    ("start_words", "rate", "epochs", "dropout"),
    [(0, 0.003, 60, 0.4), (9000, 0.0015, 30, 0.2), (5_000_000, 0.0003, 15, 0.2)],
)
def test_the_more_a_model_knows_the_gentler_its_fine_tuning(start_words, rate, epochs, dropout):
    config = JointConfig.for_training(3000, {}, start=JointConfig(), start_words=start_words)
    found = config.learning_rate, config.epochs, config.dropout
    assert found == pytest.approx((rate, epochs, dropout))


def test_a_user_may_set_the_recipe_of_fine_tuning_but_not_its_shape():
    start = JointConfig.for_training(1000, {})
    settings = {"weight_decay": "0.5", "learning_rate": "0.1", "units": "128"}
    config = JointConfig.for_training(1000, settings, start=start)
    assert (config.weight_decay, config.learning_rate) == (0.5, 0.1)
    with pytest.raises(UsageError, match="units is fixed by the --init model, at 128"):
        JointConfig.for_training(1000, {"units": 64}, start=start)


def test_a_file_holds_the_shape_and_only_records_the_recipe(tiny_model):
    meta = archive.load(tiny_model("joint"), "model", lambda state: state.meta)
    assert set(meta["settings"]) == set(JointConfig.SHAPE)
    assert meta["record"]["training"]["epochs"] == 5


def test_the_recipe_of_an_old_file_moves_to_its_record():
    bundle = Bundle.load(ROOT / "tests/released/1/joint.nmst")
    assert bundle.record["training"]["epochs"] == 60
    assert bundle.model.config.units == 16
