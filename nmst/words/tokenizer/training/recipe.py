"""The steps of training a segmenter, and how large and how long each is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from threading import Event

import numpy as np

from nmst.core.arrays import Array
from nmst.nn.optimizers import Optimiser
from nmst.nn.param import Param, Table, started
from nmst.words.tokenizer.characters import KINDS, LOWER
from nmst.words.tokenizer.features import LINE_BREAK
from nmst.words.tokenizer.featurizer import Featurizer
from nmst.words.tokenizer.gold import GoldText
from nmst.words.tokenizer.hyphenation import Hyphenation
from nmst.words.tokenizer.key_set import KEY_BITS, KeySet, shortened
from nmst.words.tokenizer.links import common_short_words
from nmst.words.tokenizer.network import DECISIONS, Network, Shape, all_weights
from nmst.words.tokenizer.segmenter import Segmenter
from nmst.words.tokenizer.training.augmentation import Augmenter
from nmst.words.tokenizer.training.conventions import Conventions
from nmst.words.tokenizer.training.descent import BATCH_ATOMS, Trainer, batches
from nmst.words.tokenizer.training.examples import Examples, epochs
from nmst.words.tokenizer.training.lexicon import gather_lexicons
from nmst.words.tokenizer.training.pages import pages_of
from nmst.words.tokenizer.training.plain_text import plain_samples
from nmst.words.tokenizer.training.samples import MAX_TAGS, Sample, gold_samples
from nmst.words.tokenizer.training.word_counts import WordCounts

_SHAPE = Shape(embedding_width=16, hidden_width=32)
_UNSPACED_SHAPE = Shape(embedding_width=16, hidden_width=48)
_FEWEST_FEATURES, _TOKENS_PER_FEATURE = 6000, 12  # that are kept
_UNSPACED_FEATURES = 16_000
_TRIED_FEATURES = 4  # for each one that is kept
_PRUNING_SHARE = 0.4  # of the steps, after which the least useful features are dropped
_EMBEDDING_STEP = 0.05  # what embeddings are rounded to

_OPTIMISER = Optimiser(learning_rate=5e-3, beta2=0.99, weight_decay=0.05, clip_norm=0)
_MAX_EPOCHS = 25
_MIN_STEPS, _MAX_STEPS = 150, 6000  # on the treebank
_MAX_PLAIN_STEPS = 6000  # more, on plain text
_MAX_PLAIN_PASSES = 3
_MAX_PLAIN_CHARACTERS = 70_000_000

_TUNING_RATE = 0.25  # of the embeddings, as a share of the full rate, however little data there is
_PLENTY_OF_TOKENS = 50_000  # from which fine-tuning moves the dense weights at the full rate
_FEWEST_AUGMENTED_TOKENS = 2000  # in fine-tuning


def train_segmenter(
    gold: GoldText, seed: int, stop: Event, old: Segmenter | None, paragraphs: Sequence[str]
) -> Segmenter:
    """`paragraphs` are plain text to learn from as well. With `old`, it goes on from that."""
    rng, conventions = np.random.default_rng(seed), _conventions(gold, old)
    paragraphs = paragraphs[:: 1 + sum(map(len, paragraphs)) // _MAX_PLAIN_CHARACTERS]
    samples, plain = gold_samples(gold), list[Sample]()
    if old and len(old.featurizer.word_classes.words) and not paragraphs:
        featurizer = replace(
            old.featurizer,
            split_kinds=conventions.split_kinds,
            tokens_hold_spaces=conventions.tokens_hold_spaces,
        )
        training_featurizer, hyphenation = featurizer, old.hyphenation
    else:
        bounds = pairwise([0, *gold.paragraph_ends()])
        all_text = [*(gold.text[start:end] for start, end in bounds), *paragraphs]
        counts = WordCounts(pages_of(all_text, conventions))
        training_featurizer, featurizer = _featurizers(gold, paragraphs, counts, conventions)
        hyphenation = None
        if conventions.has_spaces:  # elsewhere, plain text does not show where anything ends
            hyphenation = Hyphenation.learn(all_text, featurizer.word_classes)
            share = _MAX_PLAIN_STEPS * BATCH_ATOMS / max(counts.uses.sum(), 1)
            plain = plain_samples(
                pages_of(paragraphs, conventions), counts, conventions, share, rng
            )

    steps, plain_per_epoch = _schedule(gold, plain, conventions)
    augmenter = None
    if old is None or len(gold.starts) >= _FEWEST_AUGMENTED_TOKENS:
        augmenter = Augmenter(seed, conventions, samples + plain, gold.text)
    examples = epochs(
        samples, gold.opens_paragraph, plain, plain_per_epoch, augmenter, training_featurizer, rng
    )
    trainer = partial(Trainer, steps=steps, rng=rng, stop=stop)
    if old is None:
        keys, network = _new_network(gold, conventions, examples, trainer, rng)
    else:
        keys, network = _tuned_network(old, gold, conventions, examples, trainer, rng)
    return Segmenter(featurizer, keys, network, hyphenation)


def _conventions(gold: GoldText, old: Segmenter | None) -> Conventions:
    """A few sentences do not overturn what `old` has found for digits and letters with case."""
    found = Conventions.of(gold)
    if old is None:
        return found
    new_scripts = found.split_kinds & (np.arange(KINDS) > LOWER)
    return found._replace(
        split_kinds=old.featurizer.split_kinds | new_scripts,
        tokens_hold_spaces=old.featurizer.tokens_hold_spaces or found.tokens_hold_spaces,
    )


def _featurizers(
    gold: GoldText, paragraphs: Sequence[str], counts: WordCounts, conventions: Conventions
) -> tuple[Featurizer, Featurizer]:
    """One to train with, and the final one."""
    featurizer = Featurizer(
        conventions.split_kinds, conventions.has_spaces, conventions.tokens_hold_spaces,
        common_short_words(gold.text), counts.classes(), None,
    )  # fmt: skip
    if conventions.has_spaces:
        return featurizer, featurizer
    for_training, whole = gather_lexicons(gold, paragraphs, conventions.split_kinds)
    return replace(featurizer, lexicon=for_training), replace(featurizer, lexicon=whole)


def _schedule(gold: GoldText, plain: list[Sample], conventions: Conventions) -> tuple[int, int]:
    """The number of steps, and that of the plain samples in each epoch."""
    atoms = len(gold.starts) if conventions.has_spaces else len(gold.text)
    steps = int(np.clip(_MAX_EPOCHS * atoms // BATCH_ATOMS, _MIN_STEPS, _MAX_STEPS))
    if not plain:
        return steps, 0
    plain_size = sum(len(sample.text) for sample in plain) / len(gold.text)  # in treebanks
    size_per_epoch = min(_MAX_PLAIN_PASSES * plain_size / _MAX_EPOCHS, _MAX_PLAIN_STEPS / steps)
    return round(steps * (1 + size_per_epoch)), round(len(plain) * size_per_epoch / plain_size)


def _feature_limit(gold: GoldText, conventions: Conventions) -> int:
    fewest = _FEWEST_FEATURES if conventions.has_spaces else _UNSPACED_FEATURES
    return max(fewest, len(gold.starts) // _TOKENS_PER_FEATURE)


def _common_features(examples: Examples, limit: int) -> tuple[Array, Array]:
    """Their keys and their counts."""
    type_counts = np.bincount(examples.types).repeat(examples.type_features.shape[1])
    place_counts = np.bincount(examples.place_features.ravel(), minlength=LINE_BREAK + 1)
    place_counts[LINE_BREAK] += 100  # it is wanted, even if this epoch lacks it
    all_keys = np.append(examples.type_features, np.arange(len(place_counts), dtype=np.uint64))
    keys, ids = np.unique(all_keys, return_inverse=True)
    counts = np.bincount(ids, np.append(type_counts, place_counts)) * (keys != 0)
    common = np.argsort(-counts, kind="stable")[:limit]
    common = common[counts[common] >= (2 if len(examples.types) > 100 else 1)]
    return keys[common], counts[common]


def _new_network(
    gold: GoldText, conventions: Conventions, examples: Iterator[Examples],
    make_trainer: Callable[..., Trainer], rng: np.random.Generator,
) -> tuple[KeySet, Network]:  # fmt: skip
    """It starts with many features, and goes on with those that have proved most useful."""
    limit, first_epoch = _feature_limit(gold, conventions), next(examples)
    tried, counts = _common_features(first_epoch, _TRIED_FEATURES * limit)
    keys, places = KeySet.of(tried)
    shape = _SHAPE if conventions.has_spaces else _UNSPACED_SHAPE
    outputs = DECISIONS + min(gold.tags.max() + 1, MAX_TAGS)
    params = started(all_weights(shape, len(keys), outputs), rng, {})
    trainer = make_trainer(params, _OPTIMISER)
    all_batches = batches(chain([first_epoch], examples), keys, rng)
    trainer.run(all_batches, _PRUNING_SHARE)

    table = params["embeddings"].value
    usefulness = np.square(table).sum(axis=1) * np.sqrt(counts[places])
    kept = np.sort(np.argsort(-usefulness, kind="stable")[:limit])
    kept_ids = np.full(len(keys) + 1, -1, np.int32)
    kept_ids[kept] = kept
    trainer.run((batch._replace(ids=kept_ids[batch.ids]) for batch in all_batches), 1)

    params["embeddings"] = Table(table[kept])
    for name in ("W_out", "b_out"):  # the tags have served their purpose
        params[name] = Param(params[name].value[..., :DECISIONS].copy())
    return KeySet(keys.short_keys[kept], KEY_BITS), Network.rounded(params, _EMBEDDING_STEP)


def _tuned_network(
    old: Segmenter, gold: GoldText, conventions: Conventions, examples: Iterator[Examples],
    make_trainer: Callable[..., Trainer], rng: np.random.Generator,
) -> tuple[KeySet, Network]:  # fmt: skip
    first_epoch, old_keys = next(examples), old.feature_keys
    added, _ = _common_features(first_epoch, _feature_limit(gold, conventions))
    short_keys = np.union1d(old_keys.short_keys, shortened(added, old_keys.bits))
    keys = KeySet(short_keys[short_keys != 0], old_keys.bits)
    params = {name: Param(param.value.copy()) for name, param in old.network.dense.items()}
    table = np.zeros((len(keys), old.network.shape.embedding_width), np.float32)
    table[keys.short_keys.searchsorted(old_keys.short_keys)] = old.network.embeddings
    params["embeddings"] = Table(table)

    # A few sentences may move their own words' embeddings, but hardly what all words share.
    boldness = min(len(gold.starts) / _PLENTY_OF_TOKENS, 1)
    optimiser = replace(
        _OPTIMISER,
        learning_rate=_OPTIMISER.learning_rate * boldness,
        table_rate_factor=max(_TUNING_RATE / boldness, 1),
    )
    make_trainer(params, optimiser).run(batches(chain([first_epoch], examples), keys, rng), 1)
    step = min(_EMBEDDING_STEP, float(np.median(old.network.scales)))
    return keys, Network.rounded(params, step)
