"""`nmst get`: installs a model, by training it on a public treebank or from an address."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from filelock import FileLock, Timeout

import nmst
from nmst import archive
from nmst.bundles import names
from nmst.bundles.bundle import KIND, Bundle
from nmst.bundles.record import record_of, write_with_record
from nmst.errors import InputError, UsageError
from nmst.formats.conll.reader import read_file
from nmst.formats.pictures.text import visible
from nmst.languages import catalogue, treebanks
from nmst.languages.catalogue import Entry
from nmst.languages.download import download, public_address
from nmst.machine.files import open_output
from nmst.machine.threads import thread_count
from nmst.models import DEFAULT_ARCHITECTURE, model_class
from nmst.models.base import Can
from nmst.training.budget import budgeted_epochs, estimated_seconds
from nmst.training.checkpoint import checkpoint_path
from nmst.words.tokenizer.running_text import running_text

_MAX_MODEL_BYTES = 2_000_000_000
_FEW_WORDS = 15_000
_SCORES = ("Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS")
_FLAG_SETTINGS = ("size", "use_tags", "loss", "epochs", "encoder")

log = logging.getLogger(__name__)


def get_published(url: str, name: str | None) -> str:
    """Gives the name that the model is installed under."""
    try:
        address, file = public_address(url), unquote(urlsplit(url).path).rpartition("/")[2]
    except ValueError as error:
        raise UsageError(f"not an address: {error}") from None
    chosen = file.partition(".nmst")[0] if name is None else name
    target = names.install_path(chosen)
    log.info(f"fetching {address}")
    with _workplace(chosen) as work:
        try:
            download(url, work / "download", _MAX_MODEL_BYTES)
            data = archive.read(work / "download", KIND)
            record = archive.from_bytes(data, address, KIND, Bundle.from_state).record
        except InputError as error:
            raise InputError(error.cause, address) from None
        finally:
            (work / "download").unlink(missing_ok=True)
        if name is None and target.exists() and target.read_bytes() != data:
            raise UsageError(
                f"another model is installed as {chosen}; replace it with --name {chosen}, "
                "or choose another name"
            )
        with open_output(target) as stream:
            stream.write(data)
    log.info(f"its licence: {visible(str(record.get('licence', 'not stated in the file')))}")
    return chosen


def get_trained(
    wanted: str, name: str | None, options: Mapping[str, Any], accepts: Callable[[Entry], bool]
) -> str:
    """`options` are keywords of `nmst.train`. `accepts` is asked about a non-commercial licence.

    Gives the name that the model is installed under.
    """
    short, entry = _find(wanted)
    name = short if name is None else name
    target, recipe = names.install_path(name), _recipe(entry, options)
    options = _bounded(entry, options)
    if record_of(target).get("recipe") == recipe:
        log.info(f"{name} is already installed, from {entry.name} and with these options")
        return name
    _announce(entry, options, replaced=name if target.exists() else None)
    if entry.is_non_commercial and not accepts(entry):
        raise InputError(_refusal(entry), entry.name)
    with _workplace(name) as work:
        if record_of(target).get("recipe") == recipe:  # by the run that we waited for
            return name
        folder = names.home() / "treebanks" / entry.name / entry.tag
        with _locked(folder.parent, f"another run is fetching {entry.name}"):
            files = treebanks.fetch_splits(entry, folder)
            readme = treebanks.fetch_papers(treebanks.release_address(entry), folder)
        trained = work / f"{recipe}.nmst"
        if not record_of(trained):
            _train(files, trained, options)
        facts = _origin(entry, readme, record_of(trained)) | {"recipe": recipe}
        facts["test"] = _test(trained, files["test"][0], options.get("threads"))
        write_with_record(trained, target, facts)
        shutil.rmtree(work)
    return name


def _find(wanted: str) -> tuple[str, Entry]:
    if found := catalogue.find(wanted):
        return found
    near = catalogue.close_names(wanted)
    guess = f"; did you mean {' or '.join(near)}?" if near else "."
    raise UsageError(f"no language or treebank is called {wanted!r}{guess} `nmst get` lists them")


def _recipe(entry: Entry, options: Mapping[str, Any]) -> str:
    """Changes with anything that asks for another model."""

    def stamped(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return list(map(stamped, value))
        if isinstance(value, str) and os.path.isfile(value):
            return os.path.abspath(value), os.path.getsize(value), os.path.getmtime(value)
        return value

    given = {key: stamped(value) for key, value in options.items() if value and key != "threads"}
    text = repr((nmst.__version__, entry.files, sorted(given.items())))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    flags = {key: options[key] for key in _FLAG_SETTINGS if options.get(key)}
    return flags | dict(options.get("settings") or {})


def _bounded(entry: Entry, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """With the budget's epochs. A bad setting or a missing file is refused before any download."""
    if (vectors := options.get("vectors")) not in (None, "-"):
        os.stat(vectors)
    settings = _settings(options)
    if init := options.get("init"):
        start = Bundle.load(init).model.config
        config = start.for_training(entry.words, settings, start=start)
    else:
        kind = model_class(options.get("arch") or DEFAULT_ARCHITECTURE, settings)
        config = kind.Config.for_training(entry.words, settings)
    epochs = budgeted_epochs(entry.words, config.epochs)
    return (
        options
        if "epochs" in settings or epochs == config.epochs
        else {**options, "epochs": epochs}
    )


def _announce(entry: Entry, options: Mapping[str, Any], replaced: str | None) -> None:
    log.info(f"{entry.language}: the treebank {entry.name}, {entry.words:,} words to train on")
    log.info(f"from {public_address(treebanks.release_address(entry))}")
    log.info(
        f"licence: {entry.licence}" + ", for non-commercial use only" * entry.is_non_commercial
    )
    settings = _settings(options)
    if options.get("arch") in (None, "joint") and not (
        "encoder" in settings or options.get("init")
    ):
        threads = thread_count(options.get("threads"))
        minutes = max(round(estimated_seconds(entry.words, settings, threads) / 60), 1)
        wait = f"training takes about {minutes} minute{'s' * (minutes > 1)} on this machine"
    else:
        wait = "with these options, training itself will soon say how long it takes"
    log.info(f"{wait}; after Ctrl-C, the same command goes on where it stopped")
    if replaced:
        log.info(f"the model now installed as {replaced} will be replaced; --name keeps both")
    if entry.words < _FEW_WORDS and "encoder" not in settings:
        log.info(
            "this is little data: if a pretrained model knows the language, as with "
            "--encoder FacebookAI/xlm-roberta-base, it helps most here"
        )


def _refusal(entry: Entry) -> str:
    others = [e.name for e in catalogue.treebanks_of(entry.code) if not e.is_non_commercial]
    choice = f", or get a treebank without that limit: {', '.join(others)}" if others else ""
    return f"{entry.licence} is for non-commercial use; agree with --accept-licence{choice}"


@contextmanager
def _locked(folder: Path, reason: str) -> Iterator[None]:
    """The system lets go of the lock when its process ends, however that happens."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{folder}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info(f"{reason}; waiting for it")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _workplace(name: str) -> Iterator[Path]:
    """A folder for unfinished work, which one run at a time has."""
    work = names.home() / "work" / f"{name}.d"
    with _locked(work, f"another run is getting {name}"):
        work.mkdir(exist_ok=True)
        names.install_path(name).parent.mkdir(exist_ok=True)
        yield work


def _train(files: dict[str, list[Path]], model: Path, options: Mapping[str, Any]) -> None:
    dev, checkpoint = next(iter(files["dev"]), None), checkpoint_path(model)
    assert checkpoint is not None
    if checkpoint.exists():
        try:
            nmst.train(files["train"], model, dev=dev, resume=True, **options)
            return
        except InputError as error:
            if error.source != os.fspath(checkpoint):
                raise
        log.info("the unfinished run had another thread count or version; starting anew")
        checkpoint.unlink()
    nmst.train(files["train"], model, dev=dev, **options)


def _origin(entry: Entry, readme: str, record: dict[str, Any]) -> dict[str, Any]:
    facts = {
        "source": f"{entry.address}, {entry.tag}",
        "licence": entry.licence,
        "credit": treebanks.credit(entry, readme),
    }
    for key in facts.keys() & record.keys():  # what an --init model brought still holds
        facts[key] = "\n".join(dict.fromkeys([facts[key], str(record[key])]))
    return facts | {"language": entry.language, "treebank": entry.name}


def _test(model: Path, gold: Path, threads: int | None) -> dict[str, Any]:
    """From raw text, unless the model cannot tokenise or needs tags."""
    bundle, parsed = Bundle.load(model), model.with_name("test.conllu")
    reads_tags = bundle.model.input_tags is not None
    if reads_tags or bundle.tokenizer is None or bundle.tokenizer.segmenter is None:
        kind = "gold tokens and tags" if reads_tags else "gold tokens"
        retag = Can.TAG in bundle.model.can and not reads_tags
        nmst.load(model).parse_file(gold, parsed, threads=threads, retag=retag)
    else:
        kind, text = "raw text", model.with_name("test.txt")
        with open_output(text) as stream:
            stream.writelines(part.encode() for part in running_text(read_file(gold)))
        nmst.load(model).parse_file(text, parsed, threads=threads, format="text")
    scores = nmst.evaluate(gold, parsed)
    shown = ("UAS", "LAS") if reads_tags else _SCORES
    return {"input": kind, "scores": {key: scores[key] for key in shown}}
