"""A tree in box-drawing characters, with a row for each word and the root at the left.

Each head has an upright line, its trunk, at some depth. Depths count from 1, leftwards from
the words. A word's branch leaves its head's trunk, meets its own, and runs on to the word.
"""

from collections.abc import Sequence

MAX_DEPTH = 16

# By whether the trunk goes on above and below the row.
_LEAVING = {(False, True): "╭", (True, True): "├", (True, False): "╰"}
_MEETING = {(False, True): "┬", (True, True): "┼", (True, False): "┴"}


def draw_branches(heads: Sequence[int | None]) -> tuple[list[str], set[int]]:
    """Rows of one width, and the IDs of the words whose arcs found no room.

    `heads` must have no cycle.
    """
    depths, joined = _plan(heads)
    width = 2 * max(depths) + 3
    rows = [[" "] * width for _ in heads]

    def column(word: int) -> int:
        return width - 1 - 2 * depths[word]

    cut = set()
    for word, head in enumerate(heads, 1):
        if head and word in joined[head]:
            start, tip = column(head), "─"
        elif head == 0:
            start, tip = 0, "─"
        elif head is None:
            start, tip = column(word) - 1, "·"
        else:
            start, tip = column(word) - 1, "┄"
            cut.add(word)
        rows[word - 1][start:] = tip + "─" * (width - start - 1)
    for head, dependents in enumerate(joined):
        if dependents:
            top, bottom = min(head, *dependents), max(head, *dependents)
            for word in range(top, bottom + 1):
                goes_on = word > top, word < bottom
                if word == head:
                    shape = _MEETING[goes_on]
                else:
                    shape = _LEAVING[goes_on] if word in dependents else "│"
                rows[word - 1][column(head)] = shape
    return ["".join(row) for row in rows], cut


def _plan(heads: Sequence[int | None]) -> tuple[list[int], list[set[int]]]:
    """By ID, each trunk's depth (0 for none) and the dependents that leave its trunk."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        dependents[head or 0].append(word)
    top_down = list(dependents[0])
    for word in top_down:
        top_down.extend(dependents[word])

    depths = [0] * len(dependents)
    joined: list[set[int]] = [set() for _ in dependents]
    taken = [0] * (MAX_DEPTH + 1)  # for each depth, a bit for each row
    for head in reversed(top_down):
        if fitting := {word for word in dependents[head] if depths[word] < MAX_DEPTH}:
            top, bottom = min(head, *fitting), max(head, *fitting)
            rows = (2 << bottom) - (1 << top)  # the bits from top to bottom
            for depth in range(max(depths[word] for word in fitting) + 1, MAX_DEPTH + 1):
                if not taken[depth] & rows:
                    taken[depth] |= rows
                    depths[head], joined[head] = depth, fitting
                    break
    return depths, joined
