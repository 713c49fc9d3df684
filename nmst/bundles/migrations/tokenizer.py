"""From the tokenizer of formats 1 and 2 to today's.

Today's features include all the old ones, and the old network is one of the shapes that today's
can have. So only the layout changes, and no weight or key is lost.
"""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.words.tokenizer.key_set import KeySet
from nmst.words.tokenizer.word_classes import CLASS_COLUMNS, WordClasses

_OLD_CLASS_COLUMNS = 3
_WHOLE_KEY_BITS = 64


def upgrade_tokenizer(old: State) -> State:
    new = State()
    if "segmenter" in old.meta:
        new.put_part("segmenter", _upgrade_segmenter(old.part("segmenter")))
    if "expander" in old.meta:
        new.put_part("expander", _upgrade_expander(old.part("expander")))
    return new


def _upgrade_segmenter(old: State) -> State:
    # Format 1 knew nothing about words beyond the network's own features.
    no_words = State({}, {"words": np.empty(0, np.uint64), "classes": np.zeros((1, 3), np.uint8)})
    has_reading = "reading" in old.meta
    reading = old.part("reading") if has_reading else no_words

    featurizer = State({}, {"split_kinds": old.arrays["loose_kinds"]})
    featurizer.meta["has_spaces"] = reading.meta.get("has_spaces", True)
    featurizer.meta["tokens_hold_spaces"] = old.meta["spans_spaces"]
    featurizer.meta["short_words"] = reading.meta.get("short_words", "")
    featurizer.put_part("word_classes", _upgrade_word_classes(reading))

    keys = old.array("keys", np.uint64, (None,))
    feature_keys, order = _key_set(keys)
    network = State({}, {name: array for name, array in old.arrays.items() if name[0] in "Wb"})
    network.arrays["embeddings"] = old.array("features", np.int8, (len(keys), None))[order]
    scales = old.array("features_scales", np.float32, (len(keys),))
    network.arrays["embeddings_scales"] = scales[order]

    new = State()
    new.put_part("featurizer", featurizer)
    new.put_part("feature_keys", feature_keys.state())
    new.put_part("network", network)
    if has_reading:
        defaults = {"hyphenates_compounds": True, "exceptions": "", "conjunctions": ""}
        new.put_part("hyphenation", State(defaults))
    return new


def _upgrade_word_classes(reading: State) -> State:
    keys = reading.array("words", np.uint64, (None,))
    words, order = _key_set(keys)
    classes = reading.array("classes", np.uint8, (len(keys) + 1, _OLD_CLASS_COLUMNS))[order]
    padding = [(0, 0), (0, CLASS_COLUMNS - _OLD_CLASS_COLUMNS)]
    return WordClasses.of(words, np.pad(classes, padding)).state()


def _key_set(keys: Array) -> tuple[KeySet, Array]:
    return KeySet.of(keys, _WHOLE_KEY_BITS)


def _upgrade_expander(old: State) -> State:
    """It has no tags for a token's neighbours, and weighs the neighbours of every token."""
    return State({"rules": {}}, old.arrays | {"tags": np.empty(0, np.uint8)})
