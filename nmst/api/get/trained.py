"""Installs a model by training it on a treebank of the catalogue."""

import logging
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import nmst
from nmst.api.get.dev_set import fair_splits
from nmst.api.get.plan import Plan, announce, make_plan, recipe_id
from nmst.api.get.scoring import score_on_test
from nmst.api.get.workplace import locked, workplace
from nmst.bundles import names
from nmst.bundles.record import record_of, write_with_record
from nmst.errors import InputError, UsageError
from nmst.languages import catalogue, treebanks
from nmst.languages.catalogue import Entry

log = logging.getLogger(__name__)


def get_trained(
    wanted: str, name: str | None, options: Mapping[str, Any], accepts: Callable[[Entry], bool]
) -> str:
    """`options` are keywords of `nmst.train`. `accepts` is asked about a non-commercial licence.

    Gives the name that the model is installed under.
    """
    usual_name, entry = _find(wanted)
    name = usual_name if name is None else name
    target = names.install_path(name)
    recipe, plan = recipe_id(entry, options, target), make_plan(entry, options)
    if record_of(target).get("recipe") == recipe:
        log.info(f"{name} is already installed, from {entry.name} and with these options")
        return name
    announce(plan, name)
    if entry.is_non_commercial and not accepts(entry):
        raise InputError(_refusal(entry), entry.name)
    with workplace(name) as work:
        if record_of(target).get("recipe") == recipe:  # by the run that we waited for
            return name
        files, readme = _fetch(entry)
        trained = work / recipe / "model.nmst"
        if not record_of(trained):
            _train(plan, files, trained)
        facts = _origin(entry, readme, record_of(trained)) | {"recipe": recipe}
        facts["test"] = score_on_test(trained, files["test"][0], options.get("threads"))
        write_with_record(trained, target, facts)
        shutil.rmtree(work)
    return name


def _find(wanted: str) -> tuple[str, Entry]:
    if found := catalogue.find(wanted):
        return found
    near = catalogue.close_names(wanted)
    guess = f"; did you mean {' or '.join(near)}?" if near else "."
    raise UsageError(f"no language or treebank is called {wanted!r}{guess} `nmst get` lists them")


def _refusal(entry: Entry) -> str:
    others = [e.name for e in catalogue.treebanks_of(entry.code) if not e.is_non_commercial]
    choice = f", or get a treebank without that limit: {', '.join(others)}" if others else ""
    return f"{entry.licence} is for non-commercial use; agree with --accept-licence{choice}"


def _fetch(entry: Entry) -> tuple[dict[str, list[Path]], str]:
    """The files of each split, and the README."""
    folder = names.home() / "treebanks" / entry.name / entry.tag
    with locked(folder.parent, f"another run is fetching {entry.name}"):
        files = treebanks.fetch_splits(entry, folder)
        return files, treebanks.fetch_readme_and_licence(treebanks.release_address(entry), folder)


def _train(plan: Plan, files: dict[str, list[Path]], model: Path) -> None:
    """Goes on from whatever an earlier run left beside `model`."""
    folder = model.parent
    folder.mkdir(exist_ok=True)
    train, dev = files["train"], next(iter(files["dev"]), None)
    if plan.built_in:
        train, dev = fair_splits(files, plan.entry.words, record_of(plan.built_in), folder)
    while True:
        is_begun = any(folder.glob(f"{model.name}.*"))
        try:
            nmst.train(train, model, dev=dev, resume=is_begun, **plan.options)
            return
        except InputError as error:
            stale = Path(error.source or "")
            if not (stale.suffix == ".checkpoint" and stale.is_relative_to(folder)):
                raise
        log.info("the unfinished run had another thread count or version; starting anew")
        stale.unlink()


def _origin(entry: Entry, readme: str, record: dict[str, Any]) -> dict[str, Any]:
    facts = {
        "source": f"{entry.address}, {entry.tag}",
        "licence": entry.licence,
        "credit": treebanks.credit(entry, readme),
    }
    for key in facts.keys() & record.keys():  # what the starting model brought still holds
        facts[key] = "\n".join(dict.fromkeys([facts[key], str(record[key])]))
    return facts | {"lang": entry.code, "language": entry.language, "treebank": entry.name}
