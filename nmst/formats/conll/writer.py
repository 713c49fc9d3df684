"""Writes sentences back as they were read, but for the fields that change."""

import numpy as np

from nmst.core.arrays import Array, Arrays
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.machine.jit import inlined, int64, kernel
from nmst.nn.simd.memory import BLOCK, copy_block


def write(sentences: Sentences, comments: Strings | None = None) -> bytes:
    """The sentences with their replaced columns, and optionally with new comment lines.

    Columns that the format lacks are passed over. `layout.header` is the caller's to write.
    """
    changes = _changes(sentences)
    if comments is None:
        comments = sentences.comments
    new = Strings.concatenate([comments, *(values for _, values in changes)])
    old = np.empty((len(changes), 2, sentences.word_count), np.int64)
    for spans, (fields, _) in zip(old, changes, strict=True):
        spans[:] = fields.starts, fields.ends
    blocks = sentences.blocks
    most = blocks.sizes.sum() + new.sizes.sum()
    output = np.empty(most + BLOCK, np.uint8)
    bodies = blocks.data, sentences.comments.ends, blocks.ends, sentences.offsets
    size = _splice(bodies, old, (new.data, new.starts, new.ends), output)
    return output[:size].tobytes()


def written_sizes(sentences: Sentences) -> Array:
    """The number of bytes that `write` gives for each sentence."""
    sizes = sentences.blocks.sizes
    for fields, values in _changes(sentences):
        sizes += np.add.reduceat(values.sizes - fields.sizes, sentences.offsets[:-1])
    return sizes


def _changes(sentences: Sentences) -> list[tuple[Strings, Strings]]:
    """The old fields and the new values of each replaced column, from left to right."""
    if sentences.layout.open_ended:  # CoNLL-2009 has both twice
        arcs = sentences.replaced_fields.keys() & {"head", "deprel"}
        sentences = sentences.with_columns({f"p{name}": sentences.column(name) for name in arcs})
    fields = sentences.replaced_fields
    names = [name for name in sentences.layout.names if name in fields]
    return [(fields[name], sentences.columns[name]) for name in names]


@inlined
def _append(output: Array, size: int, data: Array, start: int, end: int) -> int:
    """May write up to a BLOCK more, which the next call overwrites."""
    if end <= start + BLOCK <= len(data):
        copy_block(output, size, data, start)
    else:  # unsigned indices spare numba its check for negative ones
        for step in range(end - start):
            output[np.uint64(size + step)] = data[np.uint64(start + step)]
    return size + end - start


@kernel
def _splice(sentences: Arrays, old: Array, values: Arrays, output: Array) -> int:
    """`values` holds each sentence's comments, then the columns one after another."""
    (data, starts, ends, offsets), (new, new_starts, new_ends) = sentences, values
    size = int64(0)
    for sentence in range(len(starts)):
        size = _append(output, size, new, new_starts[sentence], new_ends[sentence])
        position = starts[sentence]
        for word in range(offsets[sentence], offsets[sentence + 1]):
            for column in range(len(old)):
                field = np.uint64(len(starts) + column * old.shape[2] + word)
                size = _append(output, size, data, position, old[column, 0, np.uint64(word)])
                size = _append(output, size, new, new_starts[field], new_ends[field])
                position = old[column, 1, np.uint64(word)]
        size = _append(output, size, data, position, ends[sentence])
    return size
