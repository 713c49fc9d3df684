"""What counts as white space in text."""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.characters import code_points
from nmst.machine.jit import inlined

BYTE_ORDER_MARK = "\ufeff"
# All for which `str.isspace` holds. Files joined by `cat` also leave their byte-order marks.
WHITE_SPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000" + BYTE_ORDER_MARK
)
IS_SPACE = np.zeros(ord(BYTE_ORDER_MARK) + 1, bool)  # by code point
IS_SPACE[code_points(WHITE_SPACE)] = True


def is_space(character: str) -> bool:
    return character in WHITE_SPACE


@inlined
def is_space_code(table: Array, code: int) -> bool:
    """`table` is IS_SPACE, which is too large to be compiled into a kernel."""
    return bool(code < len(table) and table[np.uint64(code)])


def space_separated(codes: Array) -> tuple[Array, Array]:
    """The starts and the ends of the runs of characters between white space."""
    is_solid = ~IS_SPACE.take(codes, mode="clip") | (codes >= len(IS_SPACE))
    edges = np.flatnonzero(np.diff(is_solid, prepend=False, append=False))
    return edges[::2].copy(), edges[1::2].copy()
