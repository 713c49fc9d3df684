"""The five parsers: gradients, and the kernels against the paper's formulas."""

import numpy as np
import pytest

import nmst
from nmst import archive
from nmst.core.state import State
from nmst.embeddings.files import read_vectors
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_bytes
from nmst.models import model_class
from nmst.models.transition import predictor
from nmst.models.transition.oracle import Derivations
from nmst.nn.param import Table
from tests.brute_force import is_tree
from tests.columns import chain_sentence, word_line, word_rows
from tests.gradcheck import assert_model_gradients
from tests.models.transition import plain
from tests.paths import DEMO_DEV, DEMO_TEST, DEMO_TRAIN

FIVE = ("linear", "neural", "turian", "guo", "combined")
# An architecture, whether it gets vectors, and settings.
VARIANTS = [
    *((arch, arch != "linear", {}) for arch in FIVE),
    ("neural", False, {}),
    ("neural", True, {"fine_tune": False}),
    ("turian", True, {"fine_tune": True}),
    ("combined", False, {}),
    ("combined", True, {"fine_tune": True}),
]
variants = pytest.mark.parametrize(("arch", "has_vectors", "settings"), VARIANTS, ids=str)


@pytest.fixture(scope="module")
def train():
    return read_bytes(DEMO_TRAIN.read_bytes())


@pytest.fixture(scope="module")
def build(train, demo_vectors):
    """A model with random weights. `if_known` holds settings that not all five have."""
    vectors = read_vectors(demo_vectors).standardised()

    def run(arch, has_vectors, settings, sentences=train, **if_known):
        kind, rng = model_class(arch), np.random.default_rng(0)
        known = {key: value for key, value in if_known.items() if hasattr(kind.Config, key)}
        config = kind.Config.for_training(sentences.word_count, settings | known)
        model = kind.build(config, Corpus([sentences]), vectors if has_vectors else None, rng)
        for param in model.params.values():
            param.value += rng.normal(0, 0.1, param.value.shape)
        return model

    return run


def each_sentence(sentences):
    return [sentences.select(np.array([i])) for i in range(len(sentences))]


def arcs(model, sentences):
    columns = model.predictor().predict(model.encode(sentences, gold=False))
    return columns["head"].numbers().tolist(), columns["deprel"].to_list()


@variants
def test_gradients_match_finite_differences(arch, has_vectors, settings, build, train):
    dropouts = {"dropout": 0.3, "feature_dropout": 0.3, "embedding_dropout": 0.3}
    model = build(arch, has_vectors, settings, hidden=12, **dropouts)
    assert_model_gradients(model, model.encode(train, gold=True).select(np.array([4, 0, 9])))


@variants
def test_tables_mark_every_row_that_has_a_gradient(arch, has_vectors, settings, build, train):
    model = build(arch, has_vectors, settings)
    model.backprop(model.encode(train, gold=True).select(np.array([2])), np.random.default_rng(0))
    tables = [param for param in model.params.values() if isinstance(param, Table)]
    assert tables
    for table in tables:
        assert table.grad.any()
        assert not table.grad[~table.touched].any()


@variants
def test_the_loss_is_cross_entropy_over_legal_actions(arch, has_vectors, settings, build, train):
    no_noise = dict.fromkeys(["dropout", "feature_dropout", "embedding_dropout"], 0)
    model, expected = build(arch, has_vectors, settings, rare_word_count=0, **no_noise), 0
    sentences = train.select(np.arange(4))
    for sentence in each_sentence(sentences):
        state, scorer = plain.Machine(sentence.word_count), plain.Scorer(model, sentence)
        for action in Derivations.of(model.encode(sentence, gold=True), True).actions[2:].tolist():
            scores = scorer(state.view())
            expected += np.logaddexp.reduce(scores[state.legal(model.labels)]) - scores[action]
            state.apply(action)
    loss = model.backprop(model.encode(sentences, gold=True), np.random.default_rng(0))
    assert loss == pytest.approx(expected, rel=1e-5)


@variants
def test_the_greedy_kernel_parses_as_plain_python_does(arch, has_vectors, settings, build):
    # Some words' products are made ahead and some are not; some words and one tag are unknown.
    model, compared = build(arch, has_vectors, settings, precomputed_words=20), 0
    sentences = read_bytes(DEMO_TEST.read_bytes().replace(b"\tADJ\t", b"\tNEW\t"))
    for sentence in each_sentence(sentences):
        state, least_lead = plain.parse(model, sentence)
        if least_lead > 1e-3:  # else rounding may decide
            labels = model.labels.vocab.strings[np.array(state.labels[1:])].to_list()
            assert arcs(model, sentence) == (state.heads[1:], labels)
            compared += 1
    assert compared >= len(sentences) - 2


@pytest.mark.parametrize("arch", FIVE)
def test_parses_do_not_depend_on_the_batch_or_on_what_is_precomputed(
    arch, build, train, monkeypatch
):
    model = build(arch, arch != "linear", {})
    alone = [arcs(model, sentence) for sentence in each_sentence(train)]
    expected = tuple([value for one in alone for value in one[column]] for column in (0, 1))
    monkeypatch.setattr(predictor, "_GROUP_ROWS", 40)
    for words in (0, 10, 1000):
        assert arcs(build(arch, arch != "linear", {}, precomputed_words=words), train) == expected


@pytest.mark.parametrize("arch", FIVE)
def test_growing_keeps_what_was_learned(arch, build, train):
    old_text = b"\n\n".join(DEMO_TRAIN.read_bytes().split(b"\n\n")[:8])
    old = read_bytes(old_text)
    model = build(arch, arch != "linear", {}, old)
    grown = model.grown(model.config, Corpus([train]), np.random.default_rng(1))
    assert len(grown.labels) > len(model.labels)
    sentence = old.select(np.array([1]))
    for view in Derivations.of(model.encode(sentence, gold=True), True).contexts[2:].tolist():
        before, after = (plain.Scorer(m, sentence)(view) for m in (model, grown))
        assert after[: len(before)] == pytest.approx(before)


def test_overflowing_scores_still_give_a_tree(build, train):
    model, sentence = build("combined", False, {}), train.select(np.array([0]))
    model.params["bias"].value[:] = 1e30
    assert is_tree([-1, *arcs(model, sentence)[0]], single_root=True)


def test_several_roots_are_learned_if_the_treebank_has_them(cli, tmp_path):
    text = word_line(1, "a", 0) + word_line(2, "b", 1) + word_line(3, "c", 0) + "\n"
    (tmp_path / "train.conllu").write_text(4 * text)
    nmst.train(tmp_path / "train.conllu", tmp_path / "m.nmst", arch="linear")
    assert cli("parse", "-m", tmp_path / "m.nmst", stdin=text.encode()).stdout == text


def test_the_longest_sentence_gets_a_projective_tree(cli, tiny_model):
    parsed = cli("parse", "-m", tiny_model("combined"), stdin=chain_sentence(5000)).stdout
    heads = [-1, *(int(row[6]) for row in word_rows(parsed)[0])]
    assert len(heads) == 5001
    assert is_tree(heads, single_root=True)
    assert plain.is_projective(heads)


@pytest.mark.parametrize(
    ("arch", "tuned"), [("neural", True), ("turian", False), ("combined", False)]
)
def test_fine_tuning_is_as_the_paper_finally_chose(arch, tuned, build):
    assert ("words" in build(arch, True, {}).params) == tuned
    assert ("words" in build(arch, True, {"fine_tune": not tuned}).params) != tuned


@pytest.mark.parametrize("arch", ["turian", "guo", "linear"])
def test_vectors_that_are_missing_or_useless_are_refused(arch, cli, demo_vectors, tmp_path):
    flags = ["--vectors", demo_vectors] if arch == "linear" else []
    result = cli("train", DEMO_TRAIN, "-o", tmp_path / "m.nmst", "--arch", arch, *flags)
    assert result.exit_code == 2
    assert f"{arch} {'reads no' if flags else 'needs'} --vectors" in result.stderr


def test_a_column_of_words_in_place_of_labels_is_refused(cli, tmp_path):
    lines = (word_line(1) + word_line(2).replace("dep", f"x{i}") + "\n" for i in range(2001))
    (tmp_path / "train.conllu").write_text("".join(lines))
    flags = ["--dev", DEMO_DEV, "--arch", "linear", "-o", tmp_path / "m.nmst"]
    result = cli("train", tmp_path / "train.conllu", *flags)
    assert result.exit_code == 1
    assert "DEPREL has 2,002 values" in result.stderr


def first_set_to(value):
    def damage(array):
        changed = array.copy()
        changed.flat[0] = value
        return changed

    return damage


def all_in_the_first(counts):
    return np.where(np.arange(len(counts)) == 0, counts.sum(), 0).astype(counts.dtype)


@pytest.mark.parametrize(
    ("arch", "name", "damage"),
    [
        ("linear", "sparse.actions", first_set_to(60_000)),
        ("linear", "sparse.actions", lambda actions: actions[::-1].copy()),
        ("linear", "sparse.counts", first_set_to(60_000)),
        ("linear", "sparse.counts", all_in_the_first),
        ("linear", "sparse.keys", first_set_to(0)),
        ("linear", "labels.allowed", np.zeros_like),
        ("guo", "clusters.members", first_set_to(10**6)),
        ("guo", "clusters.members", first_set_to(-2)),
        ("guo", "clusters.centres0", lambda centres: centres[:0]),
        ("neural", "weights.word_weights", lambda weights: weights[:, :, 1:].copy()),
        ("neural", "weights.output", first_set_to(np.nan)),
        ("neural", "dense.words", lambda text: np.append(text, np.uint8([0x7E, 0x0A]))),
        ("turian", "tags", lambda text: np.append(text, np.uint8([0x7E, 0x0A]))),
    ],
)
def test_a_sound_file_with_wrong_indices_is_refused(arch, name, damage, tiny_model, tmp_path):
    state, name = archive.load(tiny_model(arch), "model", lambda s: s), f"model.{name}"
    with open(tmp_path / "m.nmst", "wb") as stream:
        arrays = state.arrays | {name: damage(state.arrays[name])}
        archive.write(stream, "model", State(state.meta, arrays))
    with pytest.raises(nmst.InputError, match="damaged"):
        nmst.load(tmp_path / "m.nmst")
