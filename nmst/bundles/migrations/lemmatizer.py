"""From the lemmatiser of formats 1 and 2 to today's."""

import numpy as np

from nmst.core.state import State
from nmst.words.edit_rules.classifier import ANY_TAG
from nmst.words.lemmatizer.boundaries import split_signs


def upgrade_lemmatizer(old: State) -> State:
    """The old tables list all their keys, and so need none worked out from the training words."""
    no_keys = np.empty(0, np.uint64)
    rules = old.part("rules")
    rule_tags = np.full(len(rules.arrays["has_stem"]), ANY_TAG)
    new = State({}, {"tags": no_keys, "rule_tags": rule_tags, "in_text": no_keys})
    tagged = rules.arrays.pop("tagged", no_keys)
    new.arrays["tags_agree"] = np.zeros((0, 0), bool)
    new.put_part("rules", State({}, rules.arrays))
    tables = {name: old.part(name).arrays for name in ("by_tag", "by_analysis", "casing")}
    tables["tagged"] = {"keys": tagged, "values": np.zeros(len(tagged), np.int32)}
    for name, arrays in tables.items():
        new.put_part(name, State({}, arrays | {"is_entry": np.empty(0, bool)}))

    if "analogies" in old.meta:
        arrays = old.part("analogies").arrays
        arrays["lemma_steps"] = np.diff(arrays.pop("lemmas"), prepend=np.int32(0))
        arrays["by_ending"] = arrays.pop("backwards")
        new.put_part("analogies", State({}, arrays))
    if "marks" in old.meta:
        marks = old.part("marks")
        signs = marks.meta["signs"]
        _, signs_before = split_signs(marks.fields("lemmas"), signs)
        arrays = {"signs_before": signs_before, "weights": marks.arrays["weights"]}
        new.put_part("boundaries", State({"signs": signs}, arrays))
    return new
