"""Checks that the HEAD column makes trees, for the commands that rely on it."""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import BLANK, NOT_A_NUMBER
from nmst.errors import InputError
from nmst.machine.jit import kernel


def head_faults(
    sentences: Sentences, heads: Array, *, partial: bool = False, single_root: bool = False
) -> dict[int, InputError]:
    """The first fault of each bad sentence, by sentence index, in order.

    `heads` is `column("head").numbers()`. With `partial`, a head may be BLANK.
    """
    sentence_of = np.repeat(np.arange(len(sentences)), sentences.lengths)
    firsts, lengths = sentences.offsets[sentence_of], sentences.lengths[sentence_of]
    ids = np.arange(len(heads)) - firsts + 1
    roots_before = np.cumsum(heads == 0) - (heads == 0)
    linked = (heads > 0) & (heads <= lengths)
    checks = [
        (heads == NOT_A_NUMBER, "HEAD {head!r} is not a number from 0 to {length}"),
        ((heads == BLANK) & (not partial), "no HEAD: the word is not annotated"),
        (heads > lengths, "HEAD {head} is outside the sentence, which has {length} words"),
        (heads == ids, "word {id} is its own head"),
        (
            _in_cycle(np.where(linked, firsts + heads - 1, -1), int(lengths.max(initial=0))),
            "word {id} is in a cycle of heads, so it does not lead to a root",
        ),
        (
            (heads == 0) & (roots_before > roots_before[firsts]) & single_root,
            "word {id} is a second root, and this model's trees have one",
        ),
    ]
    faults: dict[int, InputError] = {}
    for is_bad, message in checks:
        for word in np.flatnonzero(is_bad).tolist():
            if (sentence := int(sentence_of[word])) not in faults:
                head = sentences.column("head").text(word)[:40]
                cause = message.format(head=head, length=lengths[word], id=ids[word])
                if heads[word] == NOT_A_NUMBER and head[0] == "-" and head[1:].isdigit():
                    cause = f"HEAD {head} is negative"
                faults[sentence] = InputError(cause, sentences.source, int(sentences.lines[word]))
    return dict(sorted(faults.items()))


def checked_heads(sentences: Sentences, *, partial: bool = False) -> Array:
    """Each word's sentence-local head. Raises the first fault."""
    heads = sentences.column("head").numbers()
    visitors = np.zeros(len(heads), np.int32)
    if not _are_trees(sentences.offsets, heads, partial, visitors):
        raise next(iter(head_faults(sentences, heads, partial=partial).values()))
    return heads


@kernel
def _are_trees(offsets: Array, heads: Array, partial: bool, visitors: Array) -> bool:
    """Quicker than `head_faults`. `visitors` notes whose walk up first passed a word."""
    for sentence in range(len(offsets) - 1):
        before, length = offsets[sentence] - 1, offsets[sentence + 1] - offsets[sentence]
        for start in range(1, length + 1):
            id = start
            while id > 0 and not visitors[before + id]:
                visitors[before + id] = start
                id = heads[before + id]
                if id > length or id == NOT_A_NUMBER or (id == BLANK and not partial):
                    return False
                if id > 0 and visitors[before + id] == start:
                    return False
    return True


def _in_cycle(parents: Array, longest: int) -> Array:
    """After more steps up than a sentence has words, a walk has ended or is on a cycle."""
    ancestors = np.append(parents, -1)
    for _ in range(longest.bit_length()):
        ancestors = ancestors[ancestors]
    in_cycle = np.zeros(len(ancestors), bool)
    in_cycle[ancestors] = True
    return in_cycle[:-1]
