"""What a model file says about itself: reading that, and adding to it. Builds no model."""

from collections.abc import Mapping
from typing import Any

from nmst import archive
from nmst.errors import InputError
from nmst.machine.files import PathName, open_output

_DEV_SOURCES = {
    "dev": "that also picked the epoch",
    "trial": "that a trial run did not learn from",
    "folds": "in cross-validation",
    "train": "of the training data itself, so the scores say nothing of new text",
}


def checked_record(record: dict[str, Any]) -> dict[str, Any]:
    """With numbers wherever nmst computes with them. A damaged record fails here, on loading."""
    checked = record | {"files": [file | {"words": int(file["words"])} for file in record["files"]]}
    if "silver" in record:
        checked["silver"] = record["silver"] | {"words": int(record["silver"]["words"])}
    if "dev" in record:
        checked["dev"] = {name: float(score) for name, score in record["dev"].items()}
    return checked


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


def describe_dev_set(record: Mapping[str, Any]) -> str:
    """What the dev scores were measured on, and how far to trust them."""
    dev_set, score = record["dev_set"], record["dev"]["LAS"]
    size = f"{dev_set['sentences']:,} sentences, {dev_set['words']:,} words"
    source = _DEV_SOURCES[dev_set["source"]]
    if dev_set["source"] == "train":
        return f"{size} {source}"
    low, high = max(score - dev_set["margin"], 0), min(score + dev_set["margin"], 100)
    return f"{size} {source}; 95% interval of LAS {low:.1f} to {high:.1f}"


def write_with_record(model: PathName, output: PathName, facts: Mapping[str, Any]) -> None:
    """The weights stay as they are."""
    state = archive.load(model, "model", lambda state: state)
    state.meta["record"] |= facts
    with open_output(output) as stream:
        archive.write(stream, "model", state)
