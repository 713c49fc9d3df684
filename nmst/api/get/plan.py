"""What `get` will ask of `train`, worked out and announced before anything is downloaded."""

import hashlib
import logging
import os
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import nmst
from nmst.bundles import names
from nmst.bundles.bundle import Bundle
from nmst.errors import UsageError
from nmst.languages import treebanks
from nmst.languages.catalogue import Entry
from nmst.languages.download import public_address
from nmst.machine.files import is_pipe, path_list
from nmst.machine.threads import thread_count
from nmst.models import DEFAULT_ARCHITECTURE, model_class
from nmst.models.config import Config
from nmst.models.joint.config import JointConfig
from nmst.training.budget import budgeted_epochs, estimated_seconds

_FEW_WORDS = 15_000
_FLAG_SETTINGS = ("size", "use_tags", "loss", "epochs", "encoder")
_FILE_OPTIONS = ("silver", "teach", "vectors", "lexicon")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    entry: Entry
    options: Mapping[str, Any]  # keywords of `nmst.train`
    config: Config  # what they come to, but for silver trees
    built_in: Path | None  # the built-in model, if training starts from it

    @property
    def has_silver(self) -> bool:
        return bool(self.options.get("silver") or self.options.get("teach"))


def make_plan(entry: Entry, options: Mapping[str, Any]) -> Plan:
    """A bad setting is refused here."""
    options, settings, start = dict(options), _settings(options), None
    built_in = None if options.get("init") else _suitable_built_in(entry, options)
    if built_in:
        options["init"] = built_in
        options["settings"] = {"may_keep_init": True, **(options.get("settings") or {})}
    if options.get("init"):
        start = Bundle.load(options["init"]).model.config
    kind = start or model_class(options.get("arch") or DEFAULT_ARCHITECTURE, settings).Config
    config = kind.for_training(entry.words, settings, start=start)
    plan = Plan(entry, options, config, built_in)
    epochs = budgeted_epochs(entry.words, config.epochs)
    # Silver trees lower the default number of epochs by themselves.
    if epochs == config.epochs or "epochs" in settings or plan.has_silver:
        return plan
    return Plan(entry, options | {"epochs": epochs}, replace(config, epochs=epochs), built_in)


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    flags = {key: options[key] for key in _FLAG_SETTINGS if options.get(key)}
    if options.get("teach"):
        flags.pop("encoder", None)  # it is the teacher's
    return flags | dict(options.get("settings") or {})


def _suitable_built_in(entry: Entry, options: Mapping[str, Any]) -> Path | None:
    """The language's built-in model, unless the options ask for another network."""
    path = names.built_in().get(entry.code)
    if path is None or options.get("vectors"):
        return None
    bundle = Bundle.load(path)
    if options.get("arch") not in (None, bundle.architecture):
        return None
    try:
        bundle.model.config.for_training(entry.words, _settings(options), start=bundle.model.config)
    except UsageError:  # such as another size, or an encoder
        return None
    return path


def recipe_id(entry: Entry, options: Mapping[str, Any], target: Path) -> str:
    """Changes with anything that asks for another model. A missing file is refused here."""
    given = {key: value for key, value in options.items() if value and key != "threads"}
    for key in given.keys() & _FILE_OPTIONS:
        given[key] = [_stamp(path) for path in path_list(given[key])]
    if os.path.isdir(given.get("encoder", "")):
        given["encoder"] = _stamp(given["encoder"])
    # A model that starts from the one it replaces would else never be up to date.
    if "init" in given and (init := names.model_path(given["init"])) != target:
        given["init"] = _stamp(init)
    text = repr((nmst.__version__, entry.files, sorted(given.items())))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _stamp(path: Any) -> Any:
    """Changes when the file does, or any file in the folder."""
    if is_pipe(path):
        return uuid.uuid4()
    if os.path.isdir(path):
        return [_stamp(file) for file in sorted(Path(path).rglob("*")) if file.is_file()]
    status = os.stat(path)
    return os.path.abspath(path), status.st_size, status.st_mtime_ns


def announce(plan: Plan, name: str) -> None:
    entry, options = plan.entry, plan.options
    log.info(f"{entry.language}: the treebank {entry.name}, {entry.words:,} words to train on")
    log.info(f"from {public_address(treebanks.release_address(entry))}")
    limit = ", for non-commercial use only" if entry.is_non_commercial else ""
    log.info(f"licence: {entry.licence}{limit}")
    if plan.built_in:
        log.info(f"training starts from the built-in {entry.language} model")
    elif entry.code in names.built_in() and not options.get("init"):
        log.info(
            f"these options ask for another network than the built-in {entry.language} model's, "
            "so training starts from scratch and may end below it"
        )
    log.info(f"{_duration(plan)}; after Ctrl-C, the same command goes on where it stopped")
    if names.install_path(name).exists():
        log.info(f"the model now installed as {name} will be replaced; --name keeps both")
    has_help = plan.has_silver or options.get("init") or "encoder" in _settings(options)
    if entry.words < _FEW_WORDS and not has_help:
        log.info(
            "this is little data, so these help most: --init from a related built-in language, "
            "--teach with plain text, or --encoder FacebookAI/xlm-roberta-base"
        )


def _duration(plan: Plan) -> str:
    may_be_transfer = plan.options.get("init") and not plan.built_in  # which takes more epochs
    if plan.has_silver or may_be_transfer or not isinstance(plan.config, JointConfig):
        return "with these options, training itself will soon say how long it takes"
    threads = thread_count(plan.options.get("threads"))
    seconds = estimated_seconds(plan.entry.words, plan.config, threads)
    return f"training takes roughly {max(round(seconds / 60), 1)} minute(s) on a recent CPU"
