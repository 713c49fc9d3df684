"""The kernel that binds a `Plan`'s slots to the words of each sentence, in every way that fits.

`ids[slot]` is the ID of the word in that slot, and 0 is ROOT. The last entry of `ids` counts down
the trials that the sentence may still take.
"""

from nmst.core.arrays import Array, Arrays
from nmst.machine.jit import inlined, int64, kernel, subroutine
from nmst.query.plan import ANCESTOR, ARC, BEFORE, EQUAL, JUST_BEFORE, SENTENCE, WORD

# A sentence may take so many trials, and more for each pair of its words: an edge tries them all.
_TRIALS, _TRIALS_PER_PAIR = 50_000_000, 20
_TRIALS_LEFT = -1
_UNBOUND = -1
_FIRST, _NEXT = range(2)


@kernel
def find_matches(
    plan: Arrays, graph: Arrays, masks: Arrays, start: int, limit: int, ids: Array, found: Array
) -> tuple[int, int, bool]:
    """Fills rows of `found` from the sentence `start` on, while it has room for `limit` more.

    Gives the number of rows, the sentence that it stopped at, and whether that one was too much.
    """
    blocks, offsets = plan[0], graph[0]
    count = int64(0)
    for sentence in range(start, len(offsets) - 1):
        if count + limit > len(found):
            return count, sentence, False
        length, count_before = offsets[sentence + 1] - offsets[sentence], count
        ids[_TRIALS_LEFT] = _TRIALS + _TRIALS_PER_PAIR * length * length
        which = int64(_FIRST)
        while _bind(plan, graph, masks, sentence, int64(0), which, ids):
            which = int64(_NEXT)
            if not _passes_filters(plan, graph, masks, sentence, ids):
                continue
            if count - count_before == limit:
                return count_before, sentence, True
            found[count, 0] = sentence
            for slot in range(blocks[0, 2]):
                found[count, 1 + slot] = ids[slot]
            count += 1
        if ids[_TRIALS_LEFT] < 0:
            return count_before, sentence, True
    return count, len(offsets) - 1, False


@inlined
def _passes_filters(plan: Arrays, graph: Arrays, masks: Arrays, sentence: int, ids: Array) -> bool:
    """Whether each `with` block can be bound too, and no `without` block can."""
    blocks = plan[0]
    for block in range(1, len(blocks)):
        is_negated = blocks[block, 3] == 1
        if _bind(plan, graph, masks, sentence, block, int64(_FIRST), ids) == is_negated:
            return False
    return True


@subroutine
def _bind(
    plan: Arrays, graph: Arrays, masks: Arrays, sentence: int, block: int, which: int, ids: Array
) -> bool:
    """Finds the block's first binding, or the next after the one that is in `ids`."""
    blocks, steps, _ = plan
    first_step, first_slot, stop_slot = blocks[block, 0], blocks[block, 1], blocks[block, 2]
    offsets, word_masks = graph[0], masks[0]
    first_word, root = offsets[sentence], offsets[-1] + sentence
    length = offsets[sentence + 1] - first_word
    slot = stop_slot - 1
    if which == _FIRST:
        if not _passes(plan, graph, masks, sentence, first_step, ids):
            return False
        if first_slot == stop_slot:
            return True
        slot = first_slot
        ids[slot] = _UNBOUND
    while slot >= first_slot and ids[_TRIALS_LEFT] >= 0:
        step = first_step + 1 + slot - first_slot
        word_filter, id = steps[step, 0], ids[slot] + 1
        while id <= length and not word_masks[word_filter, _word(first_word, root, id)]:
            id += 1
        ids[_TRIALS_LEFT] -= 1 + (id - ids[slot]) // 8  # passing over a word costs less
        ids[slot] = id
        if id > length:
            slot -= 1
        elif _is_free(ids, slot) and _passes(plan, graph, masks, sentence, step, ids):
            if slot == stop_slot - 1:
                return True
            slot += 1
            ids[slot] = _UNBOUND
    return False


@inlined
def _word(first_word: int, root: int, id: int) -> int:
    """Its place in a mask of words."""
    return first_word + id - 1 if id else root


@inlined
def _is_free(ids: Array, slot: int) -> bool:
    """Two names never share a word."""
    earlier = 0
    while ids[earlier] != ids[slot]:
        earlier += 1
    return earlier == slot


@inlined
def _passes(
    plan: Arrays, graph: Arrays, masks: Arrays, sentence: int, step: int, ids: Array
) -> bool:
    _, steps, tests = plan
    offsets, heads, arc_offsets, arc_heads = graph
    word_masks, arc_masks, sentence_masks, hashes = masks
    first_word, root = offsets[sentence], offsets[-1] + sentence
    for test in range(steps[step, 1], steps[step, 2]):
        kind, index = tests[test, 0], tests[test, 3]
        left, right = ids[tests[test, 1]], ids[tests[test, 2]]
        left_word, right_word = _word(first_word, root, left), _word(first_word, root, right)
        holds = False
        if kind == ARC:
            if right:
                for arc in range(arc_offsets[right_word], arc_offsets[right_word + 1]):
                    holds |= arc_heads[arc] == left and arc_masks[index, arc]
        elif kind == WORD:
            holds = word_masks[index, left_word]
        elif kind == SENTENCE:
            holds = sentence_masks[index, sentence]
        elif kind == JUST_BEFORE:
            holds = left + 1 == right
        elif kind == BEFORE:
            holds = left < right
        elif kind == ANCESTOR:
            while right > 0 and not holds:
                right = heads[first_word + right - 1]
                holds = right == left
                ids[_TRIALS_LEFT] -= 1
        else:
            one, other = hashes[index, left_word], hashes[index + 1, right_word]
            holds = one != 0 and other != 0 and (one == other) == (kind == EQUAL)
        if not holds:
            return False
    return True
