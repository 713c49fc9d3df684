"""The DEPS column, which holds the enhanced graph, as arrays of arcs."""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings

_COLON, _DOT = b":."


class EnhancedArcs(NamedTuple):
    """Arcs between words, in the order of their dependents."""

    dependents: Array  # the index of each among all the words
    heads: Array  # its ID in the sentence, or 0 for the root
    labels: Strings
    has_empty_head: Array  # (W,) which words also hang from an empty node
    is_malformed: Array  # (W,) which have a part that is not HEAD:LABEL, or a head out of range


def read_deps(sentences: Sentences) -> EnhancedArcs:
    """Leaves out arcs from empty nodes, and malformed ones."""
    column = sentences.column("deps")
    words = np.flatnonzero(~column.is_blank())
    values = column[words]
    parts = Strings.from_lines(values.lines().replace(b"|", b"\n"))
    dependents = words[np.cumsum(values.sizes + 1).searchsorted(parts.starts, "right")]

    colons = _first_positions(parts, _COLON)
    has_label = colons + 1 < parts.ends
    is_empty_node = has_label & (_first_positions(parts, _DOT) < colons)
    heads = Strings(parts.data, parts.starts, np.minimum(colons, parts.ends)).numbers()
    lengths = sentences.lengths.repeat(sentences.lengths)[dependents]
    is_arc = has_label & (heads >= 0) & (heads <= lengths)

    has_empty_head, is_malformed = np.zeros((2, sentences.word_count), bool)
    has_empty_head[dependents[is_empty_node]] = True
    is_malformed[dependents[~is_arc & ~is_empty_node]] = True
    labels = Strings(parts.data, colons + 1, parts.ends)[is_arc]
    return EnhancedArcs(dependents[is_arc], heads[is_arc], labels, has_empty_head, is_malformed)


def _first_positions(strings: Strings, byte: int) -> Array:
    """Where the byte first occurs in `data`, from the start of each string on."""
    positions = np.append(np.flatnonzero(strings.data == byte), len(strings.data))
    return positions[positions.searchsorted(strings.starts)]
