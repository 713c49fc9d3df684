"""The arc-standard transition system, and what the scorers see of its states.

Words are numbered from 1, and ROOT, 0, lies at the bottom of the stack. A sentence of n words
takes 2n actions. Action 0 is SHIFT, 1 + 2l is LEFT with label l, and 2 + 2l is RIGHT: so new
labels leave the old actions' numbers alone.

A state is the stack, its `depth`, the word at the `front` of the buffer, and `nodes`, which has a
row for each word with the arcs built so far.
"""

from nmst.core.arrays import Array
from nmst.machine.jit import kernel

SHIFT, LEFT, RIGHT = range(3)
NO_ACTION = -1

# Which moves a state allows: CAN_SHIFT or not, plus one kind of arc or none.
CAN_SHIFT, WORD_ARCS, ROOT_ARC = 1, 2, 4
MOVE_SETS = 6

# A state's context is all that the scorers see of it: the words at these positions (-1 for none),
# the labels of the children among them, and the measures. `s0l2` is the second leftmost child of
# the top of the stack, and `s0ll` the leftmost child of its leftmost child.
_CHILDREN = ("l", "l2", "r", "r2", "ll", "rr")
_PARENTS = ("s0", "s1")
POSITIONS = ("s0", "s1", "s2", "b0", "b1", "b2", *(s + c for s in _PARENTS for c in _CHILDREN))
# The valency and the set of labels, on the left and on the right.
_WORD_MEASURES = ("vl", "vr", "sl", "sr")
MEASURES = ("distance", *(f"{s}.{m}" for s in _PARENTS for m in _WORD_MEASURES))
WORDS, LABELS = len(POSITIONS), 2 * len(_CHILDREN)
CONTEXT_SIZE = WORDS + LABELS + len(MEASURES)
_FIRST_BUFFERED, _FIRST_CHILD, _DISTANCE = 3, 6, WORDS + LABELS  # indices into a context

# The columns of `nodes`. Each of these four is two columns, for the left and the right side.
_OUTER_CHILD, _SECOND_CHILD, _VALENCY, _LABEL_SET = 0, 2, 4, 6
NODE_HEAD, NODE_LABEL, NODE_FIELDS = 8, 9, 10
_LAST_LABEL_BIT = 61  # the rarest labels of a large set share it


@kernel
def reset_state(nodes: Array, stack: Array, length: int) -> None:
    stack[0] = 0
    for word in range(length + 1):
        for field in range(NODE_FIELDS):
            nodes[word, field] = 0 if _VALENCY <= field < NODE_HEAD else -1


@kernel
def allowed_moves(depth: int, buffered: int, single_root: bool) -> int:
    """`buffered` is the number of words left in the buffer."""
    moves = CAN_SHIFT if buffered else 0
    if depth > 2:
        return moves + WORD_ARCS
    root_must_wait = buffered and single_root
    return moves + ROOT_ARC if depth == 2 and not root_must_wait else moves


@kernel
def reduce(nodes: Array, stack: Array, depth: int, move: int, label: int) -> None:
    """Join the top two words of the stack, and leave the head where the lower one was."""
    side = move - LEFT  # 0 for a left child, and 1 for a right one
    head, child = stack[depth - 1 - side], stack[depth - 2 + side]
    stack[depth - 2] = head
    nodes[child, NODE_HEAD], nodes[child, NODE_LABEL] = head, label
    nodes[head, _SECOND_CHILD + side] = nodes[head, _OUTER_CHILD + side]
    nodes[head, _OUTER_CHILD + side] = child
    nodes[head, _VALENCY + side] += 1
    if label >= 0:
        nodes[head, _LABEL_SET + side] |= 1 << min(label, _LAST_LABEL_BIT)


@kernel
def extract_context(
    nodes: Array, stack: Array, depth: int, front: int, length: int, context: Array
) -> None:
    for i in range(CONTEXT_SIZE):
        context[i] = -1
    for i in range(3):
        if i < depth:
            context[i] = stack[depth - 1 - i]
        if front + i <= length:
            context[_FIRST_BUFFERED + i] = front + i
    for i in range(min(depth, 2)):
        word = context[i]
        children = _FIRST_CHILD + i * len(_CHILDREN)
        measures = _DISTANCE + 1 + i * len(_WORD_MEASURES)
        for side in range(2):
            outer = nodes[word, _OUTER_CHILD + side]
            context[children + 2 * side] = outer
            context[children + 2 * side + 1] = nodes[word, _SECOND_CHILD + side]
            if outer >= 0:
                context[children + 4 + side] = nodes[outer, _OUTER_CHILD + side]
            context[measures + side] = nodes[word, _VALENCY + side]
            context[measures + 2 + side] = nodes[word, _LABEL_SET + side]
    for i in range(LABELS):
        if context[_FIRST_CHILD + i] >= 0:
            context[WORDS + i] = nodes[context[_FIRST_CHILD + i], NODE_LABEL]
    if depth > 2:
        distance = context[0] - context[1]
        context[_DISTANCE] = min(distance, 5) + (distance >= 10)  # 1 to 4, 5 to 9, 10 or more
