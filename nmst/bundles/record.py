"""What a model file says about itself: reading that, and adding to it. Builds no model."""

from collections.abc import Mapping
from typing import Any

from nmst import archive
from nmst.errors import InputError
from nmst.machine.files import PathName, open_output


def record_of(model: PathName) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    try:
        return archive.load(model, "model", lambda state: dict(state.meta["record"]))
    except InputError:
        return {}


def treebank_of(model: PathName) -> str | None:
    """Its name in the catalogue, for a model that `get` trained."""
    return record_of(model).get("treebank")


def language_in(record: Mapping[str, Any]) -> str | None:
    """The code of the language that a model's record names."""
    if "lang" in record:
        return str(record["lang"])
    from nmst.languages import catalogue

    found = catalogue.find(str(record.get("treebank") or record.get("language")))
    return found[1].code if found else None


def write_with_record(model: PathName, output: PathName, facts: Mapping[str, Any]) -> None:
    """The weights stay as they are."""
    state = archive.load(model, "model", lambda state: state)
    state.meta["record"] |= facts
    with open_output(output) as stream:
        archive.write(stream, "model", state)
