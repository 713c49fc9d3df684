"""`nmst.train`."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

import nmst
from nmst.api.in_memory import Data, as_path, as_paths
from nmst.bundles.bundle import Bundle
from nmst.core.strings import byte_array
from nmst.errors import UsageError
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.writer import write
from nmst.machine.files import PathName, is_stream, open_output, path_list
from nmst.machine.identity import pretrained_files, protect_inputs
from nmst.machine.threads import thread_count
from nmst.models import DEFAULT_ARCHITECTURE, model_class
from nmst.models.base import Can
from nmst.pipeline.paths import find_inputs
from nmst.training.checkpoint import Checkpoint, checkpoint_path, digest
from nmst.training.data import Treebank, read_treebank
from nmst.training.finish import calibrated, with_words_and_rules
from nmst.training.loop import Trainer
from nmst.training.silver import read_silver
from nmst.training.start import grown_bundle, new_bundle
from nmst.words.lemmatizer.lexicon import read_lexicon

log = logging.getLogger(__name__)


def train(
    files: "Data | Iterable[Data]",
    output: PathName,
    *,
    dev: "Data | None" = None,
    arch: str | None = None,
    size: str | None = None,
    use_tags: bool = False,
    vectors: PathName | None = None,
    encoder: PathName | None = None,
    silver: "Data | Iterable[Data] | None" = None,
    lexicon: PathName | None = None,
    loss: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    settings: Mapping[str, Any] | None = None,
    init: PathName | None = None,
    resume: bool = False,
    format: str | None = None,
    encoding: str | None = None,
) -> dict[str, float]:
    """Train on files, TokenLists or Documents, and write a model. Gives its dev scores.

    The keywords are the options of `nmst train`; `settings` is `--set`, and `format` is `--from`.
    """
    flags = {"size": size, "use_tags": use_tags or None, "loss": loss, "epochs": epochs}
    flags["encoder"] = None if encoder is None else os.fspath(encoder)
    flags = {key: value for key, value in flags.items() if value is not None}
    chosen: dict[str, Any] = flags | dict(settings or {})
    old = None if init is None else _initial_model(init, arch, vectors)
    arch = old.architecture if old else arch or DEFAULT_ARCHITECTURE
    kind, threads = type(old.model) if old else model_class(arch, chosen), thread_count(threads)
    configure = old.model.config.for_fine_tuning if old else kind.Config.for_training
    if lexicon is not None and Can.TOKENISE not in kind.can:
        raise UsageError(f"{arch} models find no lemmas, so --lexicon has no use")
    if silver and Can.LEARN_PARTIAL_TREES not in kind.can:
        raise UsageError(f"--silver needs an MST model (joint or edge-mlp), not {arch}")
    paths = path_list(as_paths(files, "<train>"))
    dev = None if dev is None else as_path(dev, "<dev>")
    silver_paths = _files_of(path_list(as_paths(silver, "<silver>"))) if silver else []
    read = [*paths, *silver_paths, dev, vectors, lexicon, *pretrained_files(chosen.get("encoder"))]
    protect_inputs(output, [*read, init if is_stream(output) else None])
    if beside := checkpoint_path(output):
        protect_inputs(beside, [*read, init])
    configure(1, chosen)  # a bad setting is refused before any reading
    _check_agreement(kind.Config.typed(flags), kind.Config.typed(chosen))
    with open_output(output) as stream:
        data = read_treebank(
            paths, dev, format, partial=Can.LEARN_PARTIAL_TREES in kind.can, encoding=encoding
        )
        if silver_paths:
            data = replace(data, silver=read_silver(silver_paths, data.train.type_counts, encoding))
        entries = None if lexicon is None else read_lexicon(lexicon, data.train.sample(), encoding)
        rng = np.random.default_rng([seed, 0])
        if old is None:
            bundle = new_bundle(arch, chosen, data, vectors, rng)
        else:
            bundle = grown_bundle(old, chosen, data, rng)
        log.info(
            f"training {arch} on {len(data.train):,} sentences, {data.train.word_count:,} words; "
            f"{sum(param.value.size for param in bundle.model.params.values()):,} weights"
        )
        trainer = Trainer(bundle.model, data, seed, threads)
        identity = _identity(bundle, data) | {"seed": seed, "threads": threads}
        checkpoint = Checkpoint(output, trainer, identity)
        checkpoint.start(resume)
        side_job = partial(with_words_and_rules, bundle, data, seed, lexicon=entries)
        bundle = trainer.run(checkpoint.save, side_job)

        best = trainer.progress
        record = bundle.record | {"nmst": nmst.__version__, "seed": seed, "epoch": best.best_epoch}
        record |= {"files": [*bundle.record["files"], *data.files], "dev": best.best_scores}
        if data.silver is not None:
            record["silver"] = {"sentences": len(data.silver), "words": data.silver_words}
        calibrated(replace(bundle, record=record), data, is_fine_tuned=bool(old)).write(stream)
    checkpoint.remove()
    log.info(f"wrote {output}: epoch {best.best_epoch}, dev LAS {best.best_scores['LAS']:.2f}")
    return best.best_scores


def _files_of(paths: Sequence[PathName]) -> list[PathName]:
    return [found.path for found in find_inputs(paths, os.devnull, "conllu")]


def _check_agreement(flags: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
    for key, value in flags.items():
        if settings.get(key, value) != value:
            flag = f"--{key.replace('_', '-')}" + f" {value}" * (value is not True)
            setting = f"--set {key}={str(settings[key]).lower()}"
            raise UsageError(f"{flag} and {setting} disagree; give one of them")


def _initial_model(init: PathName, arch: str | None, vectors: PathName | None) -> Bundle:
    old = Bundle.load(init)
    if arch not in (None, old.architecture):
        raise UsageError(f"the --init model is {old.architecture}, so --arch cannot be {arch}")
    if vectors is not None:
        raise UsageError("the --init model keeps its own vectors, so --vectors has no use")
    return old


def _digest(corpus: Corpus) -> str:
    return digest(byte_array(write(window)) for window in corpus.windows())


def _identity(bundle: Bundle, data: Treebank) -> dict[str, Any]:
    model = bundle.model
    return {
        "nmst's version": nmst.__version__,
        "architecture": bundle.architecture,
        "training data": _digest(data.train),
        "silver data": None if data.silver is None else _digest(data.silver),
        "dev data": digest([byte_array(write(data.dev))]),
        "vectors": None if model.vectors is None else digest([model.vectors.table]),
        "starting weights": digest(param.value for param in model.params.values()),
        **asdict(model.config),
    }
