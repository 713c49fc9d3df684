"""`nmst.train`."""

import logging
import os
import shutil
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmst.api import teaching
from nmst.api.in_memory import Data, as_path, as_paths
from nmst.bundles.bundle import Bundle
from nmst.bundles.record import describe_dev_set, language_in
from nmst.checking.typos import find_typos
from nmst.embeddings.files import read_vectors, report_coverage
from nmst.errors import UsageError
from nmst.languages.codes import UNDETERMINED
from nmst.languages.detection import detect_languages
from nmst.machine.files import PathName, is_stream, open_output, path_list
from nmst.machine.identity import pretrained_files, protect_inputs
from nmst.machine.threads import thread_count
from nmst.models import DEFAULT_ARCHITECTURE, model_class
from nmst.models.base import Can, Model
from nmst.models.joint.model import Joint
from nmst.pipeline.paths import find_inputs
from nmst.training.checkpoint import checkpoint_path
from nmst.training.data import Treebank, read_treebank
from nmst.training.dev import Tally
from nmst.training.missing_tags import with_missing_tags
from nmst.training.runs import Runs, Trial
from nmst.training.silver import read_silver
from nmst.training.start import Plan, knows_language
from nmst.training.texts import read_paragraphs
from nmst.words.lemmatizer.lexicon import read_lexicon

_SMALL_TREEBANK = 15_000  # words
_LISTED_TYPOS = 10
_DETECTED_WORDS = 1000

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
    teach: PathName | Sequence[PathName] | None = None,
    folds: int | None = None,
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
    encoder = None if encoder is None else os.fspath(encoder)
    flags = {"size": size, "use_tags": use_tags or None, "loss": loss, "epochs": epochs}
    flags["encoder"] = None if teach else encoder  # with --teach, it is the teacher's
    flags = {key: value for key, value in flags.items() if value is not None}
    chosen: dict[str, Any] = flags | dict(settings or {})
    old = None if init is None else _initial_model(init, arch, vectors)
    arch = old.architecture if old else arch or DEFAULT_ARCHITECTURE
    model_type = type(old.model) if old else model_class(arch, chosen)
    plan = Plan(arch, chosen, seed, thread_count(threads), init=old)
    _check_abilities(arch, model_type, lexicon=lexicon, silver=silver, teach=teach)
    _check_combination(output, folds, teach, chosen)

    paths = path_list(as_paths(files, "<train>"))
    dev = None if dev is None else as_path(dev, "<dev>")
    silver_paths = _files_of(path_list(as_paths(silver, "<silver>"))) if silver else []
    text_paths = _files_of(path_list(teach)) if teach else []
    inputs = [*paths, *silver_paths, *text_paths, dev, vectors, lexicon]
    inputs += pretrained_files(encoder or chosen.get("encoder"))
    # A file is replaced only at the end, so it may be the --init model too.
    protect_inputs(output, [*inputs, init if is_stream(output) else None])
    if checkpoint := checkpoint_path(output):
        protect_inputs(checkpoint, [*inputs, init])
    # A bad setting is refused before any reading.
    model_type.Config.for_training(1, chosen, start=old.model.config if old else None)
    _check_agreement(model_type.Config.typed(flags), model_type.Config.typed(chosen))

    runs, folder = None, Path(f"{os.fspath(output)}.teaching")
    with open_output(output) as stream:
        partial = Can.LEARN_PARTIAL_TREES in model_type.can
        data = read_treebank(
            paths, dev, format, partial=partial, encoding=encoding, holds_out=not folds
        )
        _warn_of_typos(data)
        plan = _complete_plan(plan, data, vectors, lexicon, encoding)
        if old and plan.keeps_language and isinstance(old.model, Joint):
            data = with_missing_tags(data, old.model)
        if teach:
            paragraphs = read_paragraphs(text_paths, encoding)
            teacher = encoder or teaching.DEFAULT_ENCODER
            bundle = teaching.teach(plan, data, teacher, paragraphs, silver_paths, folder, resume)
        else:
            if silver_paths:
                data = replace(data, silver=read_silver(silver_paths, data.train))
            runs = Runs(plan, checkpoint, resume)
            trials = _cross_validate(runs, data, folds) if folds else []
            bundle = runs.finished_model(data, trials)
        replace(bundle, record=_with_language(bundle.record, data)).write(stream)
    if runs:
        runs.clean_up()
    else:
        shutil.rmtree(folder)
    _report(output, bundle, plan, data, is_taught=bool(teach or silver))
    return bundle.record["dev"]


def _files_of(paths: Sequence[PathName]) -> list[PathName]:
    return [found.path for found in find_inputs(paths, os.devnull, "conllu")]


def _initial_model(init: PathName, arch: str | None, vectors: PathName | None) -> Bundle:
    old = Bundle.load(init)
    if arch not in (None, old.architecture):
        raise UsageError(f"the --init model is {old.architecture}, so --arch cannot be {arch}")
    if vectors is not None:
        raise UsageError("the --init model keeps its own vectors, so --vectors has no use")
    if Can.FINE_TUNE not in old.model.can:
        raise UsageError(f"{old.architecture} models cannot be fine-tuned")
    return old


def _check_abilities(
    arch: str, model_type: type[Model], *, lexicon: Any, silver: Any, teach: Any
) -> None:
    if lexicon is not None and Can.TOKENISE not in model_type.can:
        raise UsageError(f"{arch} models find no lemmas, so --lexicon has no use")
    if silver and Can.LEARN_PARTIAL_TREES not in model_type.can:
        raise UsageError(f"--silver needs an MST model (joint or edge-mlp), not {arch}")
    if teach and Can.TOKENISE not in model_type.can:
        raise UsageError(f"--teach needs a model that reads text (joint), not {arch}")


def _check_combination(
    output: PathName, folds: int | None, teach: Any, settings: Mapping[str, Any]
) -> None:
    if folds is not None and folds < 2:
        raise UsageError("--folds must be 2 or more")
    if folds and teach:
        raise UsageError("--folds cannot go with --teach: the teacher would have seen every fold")
    if (folds or teach) and is_stream(output):
        raise UsageError(f"{'--folds' if folds else '--teach'} needs a file for -o")
    if teach and "encoder" in settings:
        raise UsageError("with --teach, name the teacher's encoder by --encoder, not by --set")


def _check_agreement(flags: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
    for key, value in flags.items():
        if settings.get(key, value) != value:
            flag = f"--{key.replace('_', '-')}" + ("" if value is True else f" {value}")
            setting = f"--set {key}={str(settings[key]).lower()}"
            raise UsageError(f"{flag} and {setting} disagree; give one of them")


def _warn_of_typos(data: Treebank) -> None:
    counts = (data.train if data.whole is None else data.whole).type_counts
    typos = list(find_typos(counts, counts.counts))
    for typo in typos[:_LISTED_TYPOS]:
        log.warning(str(typo))
    if typos:
        log.warning(f"{len(typos):,} value(s) may be mistyped; `nmst check` lists their lines")


def _complete_plan(
    plan: Plan, data: Treebank, vectors: PathName | None, lexicon: PathName | None,
    encoding: str | None,
) -> Plan:  # fmt: skip
    """Adds the vectors and the lexicon, and whether the --init model is of another language."""
    counts = data.train.type_counts
    if vectors is not None:
        table = read_vectors(vectors).standardised()
        report_coverage(table, counts.column("form"), counts.counts)
        plan = replace(plan, vectors=table)
    if lexicon is not None:
        plan = replace(plan, lexicon=read_lexicon(lexicon, data.train.sample(), encoding))
    if plan.init is not None and not knows_language(plan.init, data.train):
        log.info(
            "the --init model does not know this language, so its network is trained in full, "
            "and its tags, labels, tokenizer and lemmas are replaced"
        )
        plan = replace(plan, is_transfer=True)
    return plan


def _with_language(record: dict[str, Any], data: Treebank) -> dict[str, Any]:
    """Names the treebank's language if that is clear, so that documents can find this model."""
    words = data.train.sample(_DETECTED_WORDS).column("form").to_list()
    old = language_in(record) or UNDETERMINED
    code = detect_languages([" ".join(words)], [old])[0]
    if code == old:
        return record
    kept = {key: value for key, value in record.items() if key not in ("lang", "language")}
    return kept if code == UNDETERMINED else kept | {"lang": code}


def _cross_validate(runs: Runs, data: Treebank, folds: int) -> list[Trial]:
    if folds > len(data.annotated):
        raise UsageError(f"--folds is {folds}, but there are {len(data.annotated):,} trees")

    def print_fold(number: int, tally: Tally) -> None:
        scores = "  ".join(f"{name} {score:.2f}" for name, score in tally.scores().items())
        print(f"fold {number}  {scores}", flush=True)

    trials = runs.cross_validate(data, folds, print_fold)
    means = []
    for name in Tally.joined([trial.tally for trial in trials]).scores():
        scores = [trial.tally.scores()[name] for trial in trials]
        means.append(f"{name} {statistics.mean(scores):.2f} ± {statistics.stdev(scores):.2f}")
    print("  ".join(["mean", *means]), flush=True)
    log.info("the final run, on every sentence")
    return trials


def _report(
    output: PathName, bundle: Bundle, plan: Plan, data: Treebank, *, is_taught: bool
) -> None:
    record = bundle.record
    is_helped = is_taught or plan.init is not None or "encoder" in plan.settings
    can_be_taught = Can.TOKENISE in bundle.model.can
    if data.train.word_count < _SMALL_TREEBANK and can_be_taught and not is_helped:
        log.info(
            "with so little data, these help most: --init from a related built-in language "
            "(`nmst get` lists them), --teach with plain text, or --encoder"
        )
    log.info(
        f"wrote {output}: epoch {record['epoch']}, dev LAS {record['dev']['LAS']:.2f} "
        f"on {describe_dev_set(record)}"
    )
