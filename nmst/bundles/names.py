"""Finds the file for a model's name. Imports little, so that `--help` starts at once."""

import os
import re
from pathlib import Path

from nmst.errors import InputError, UsageError

BUNDLED_MODEL = os.path.join(os.path.dirname(__file__), "english.nmst")
BUNDLED_NAME = "bundled"
BUNDLED_LANGUAGE, BUNDLED_TREEBANK = "en", "en_ewt"

_NAME = re.compile(r"\w[\w.-]{0,99}")
_SUFFIX = ".nmst"


def home() -> Path:
    """The user's data folder."""
    from platformdirs import user_data_path

    chosen = os.environ.get("NMST_HOME")
    return Path(os.path.expanduser(chosen)) if chosen else user_data_path("nmst", appauthor=False)


def install_path(name: str) -> Path:
    if not _is_name(name):
        raise UsageError(
            f"a model cannot be called {name!r}: give --name a word of letters, digits, _, - or ., "
            f"without {_SUFFIX}"
        )
    return home() / "models" / f"{name}{_SUFFIX}"


def installed() -> dict[str, Path]:
    paths = sorted((home() / "models").glob(f"*{_SUFFIX}"))
    return {path.stem: path for path in paths if _is_name(path.stem)}


def built_in() -> dict[str, Path]:
    """The models in the package, by their language's code. English is first."""
    english = Path(BUNDLED_MODEL)
    others = sorted(path for path in english.parent.glob(f"*{_SUFFIX}") if path != english)
    return {BUNDLED_LANGUAGE: english} | {path.stem: path for path in others}


def language_models() -> dict[str, Path]:
    """For each language that has a model, the one that its code stands for. English is first."""
    models, found = installed(), built_in()
    if not models:  # so the catalogue need not be read
        return found
    from nmst.languages import catalogue

    # Later ones win: a language's default treebank over its others, and its own code over both.
    entries = catalogue.entries()
    for entry in reversed(entries):
        if entry.name in models and entry.code != BUNDLED_LANGUAGE:
            found[entry.code] = models[entry.name]
    return found | {entry.code: models[entry.code] for entry in entries if entry.code in models}


def _is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name != BUNDLED_NAME and not name.endswith(_SUFFIX)


def model_path(name: str | os.PathLike[str] | None) -> str | os.PathLike[str]:
    """For `-m`, `--init`, `info` and `nmst.load` alike. An existing file wins over a name."""
    if name is None:
        return BUNDLED_MODEL
    # A folder is no model, and a corpus may well have one called `fr`.
    if not isinstance(name, str) or (os.path.lexists(name) and not os.path.isdir(name)):
        return name
    if name == BUNDLED_NAME:
        return BUNDLED_MODEL
    models = installed()
    return models.get(name) or _by_catalogue(name, models) or name


def _by_catalogue(name: str, models: dict[str, Path]) -> str | Path | None:
    from nmst.bundles.record import treebank_of
    from nmst.languages import catalogue

    if (found := catalogue.find(name)) is None:
        return None
    short, entry = found
    if short in models:
        return models[short]
    if short == BUNDLED_LANGUAGE:
        return BUNDLED_MODEL
    if short == entry.code:  # the language, by whichever of its treebanks is here
        path = language_models().get(short)
    else:  # the treebank, under its language's name
        paths = [among[entry.code] for among in (models, built_in()) if entry.code in among]
        path = next((path for path in paths if treebank_of(path) == short), None)
    if path is None and short == BUNDLED_TREEBANK:
        return BUNDLED_MODEL
    if path is None:
        cause = f"no such file, and no such {entry.language} model is installed"
        raise InputError(f"{cause}; run `nmst get {short}`", name)
    return path
