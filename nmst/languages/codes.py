"""Language codes as Universal Dependencies writes them, and the other ways to name a language.

`codes.tsv` has each language of ISO 639-1 or of the catalogue, with its ISO 639-2 and 639-3 codes.
"""

import re
from functools import cache, lru_cache
from pathlib import Path

# Two answers of the detector that no model can have.
UNDETERMINED, CYRILLIC_SERBIAN = "und", "sr-Cyrl"

_TABLE = Path(__file__).with_name("codes.tsv")
_NO_ALIASES = "_"
_LANGUAGE_TAG = re.compile(r"([A-Za-z]{2,3})([-_][A-Za-z0-9]{1,8})+")  # fr-CA, zho_Hant


@lru_cache(maxsize=1024)
def language_code(name: str) -> str | None:
    """`fr` for `fr`, `fr-CA`, `fra`, `fre` or `French`; None for a language that is not listed."""
    codes, key = _codes_by_alias(), _normalised(name)
    if key not in codes and (tag := _LANGUAGE_TAG.fullmatch(name.strip())):
        key = tag[1].lower()
    return codes.get(key)


def language_name(code: str) -> str:
    """`French` for `fr`. A code that is not listed is its own name."""
    return _names_by_code().get(code, code)


@cache
def _rows() -> list[list[str]]:
    return [line.split("\t") for line in _TABLE.read_text("utf-8").splitlines()[1:]]


@cache
def _names_by_code() -> dict[str, str]:
    names = {code: name for code, name, _ in _rows()}
    return names | {UNDETERMINED: "an unknown language", CYRILLIC_SERBIAN: "Serbian in Cyrillic"}


@cache
def _codes_by_alias() -> dict[str, str]:
    return {
        _normalised(alias): code
        for code, name, aliases in _rows()
        for alias in (code, name, *aliases.split(","))
        if alias != _NO_ALIASES
    }


def _normalised(name: str) -> str:
    return re.sub("[-_ ]+", " ", name.strip().lower())
