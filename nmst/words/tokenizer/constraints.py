"""What punctuation settles in any language, before the network is asked.

Quotation marks are told apart by their place, since `»` opens in some languages and closes in
others. The network then sees them, and spaced ellipses, in one standard spacing.
"""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.machine.jit import inlined, kernel
from nmst.words.tokenizer.atoms import WORD, Atoms
from nmst.words.tokenizer.characters import (
    APOSTROPHE,
    BULLET,
    CLOSING_BRACKET,
    CLOSING_QUOTE,
    DASH,
    DIGIT,
    ELLIPSIS,
    EMOJI,
    HYPHEN,
    INVERTED,
    LINK,
    OPENING_BRACKET,
    OPENING_QUOTE,
    QUOTE,
    STOP,
    UNDERSCORE,
    UPPER,
)

# What can follow an atom: more of its token, the token's end, or the end of the sentence too.
# They are bits, so that a set of them is one number.
INSIDE, TOKEN_END, SENTENCE_END = 1, 2, 4
NO_SENTENCE_END = INSIDE | TOKEN_END
ANY_END = TOKEN_END | SENTENCE_END
ANYTHING = INSIDE | TOKEN_END | SENTENCE_END

MAX_QUOTED_ATOMS = 200  # after so many, an opening mark is taken to have no partner


class Constraints(NamedTuple):
    allowed: Array  # uint8: the decisions that are open after each atom
    touches_next: Array  # in the standard spacing


def constrain(atoms: Atoms, *, has_spaces: bool, tokens_hold_spaces: bool) -> Constraints:
    """Also sets the `marks` of quotation marks to the way that they face."""
    constraints = Constraints(np.empty(len(atoms.starts), np.uint8), ~atoms.is_spaced)
    _constrain(atoms, has_spaces, tokens_hold_spaces, *constraints)
    return constraints


@inlined
def _closes(
    atoms: Atoms, i: int, touches_previous: bool, is_quoting: bool, is_unspaced: bool
) -> bool:
    """Whether a quotation mark does. Its spacing tells best, then its pairing, then its shape."""
    marks, shape = atoms.marks, atoms.marks[i]
    follows_opener = OPENING_BRACKET <= marks[i - 1] <= HYPHEN or marks[i - 1] == OPENING_QUOTE
    leans_back = touches_previous and not follows_opener
    leans_on = not atoms.is_spaced[i] and not STOP <= marks[i + 1] <= CLOSING_BRACKET
    if is_unspaced and shape != QUOTE:
        return bool(shape == CLOSING_QUOTE)
    if leans_back != leans_on:
        return leans_back
    return bool(is_quoting or shape == CLOSING_QUOTE)


@inlined
def _repeats(atoms: Atoms, i: int) -> bool:
    """Whether one space at most lies between atom i and a copy of it."""
    if i < 0 or i + 1 >= len(atoms.starts) or atoms.passages[i] != atoms.passages[i + 1]:
        return False
    is_near = atoms.starts[i + 1] - atoms.ends[i] <= 1
    return bool(is_near and atoms.spellings[i, WORD] == atoms.spellings[i + 1, WORD])


@inlined
def _is_inside_ellipsis(atoms: Atoms, i: int) -> bool:
    """Whether a stop is one of three or more in a row, and not the last."""
    return _repeats(atoms, i) and (_repeats(atoms, i - 1) or _repeats(atoms, i + 1))


@kernel
def _constrain(
    atoms: Atoms, has_spaces: bool, tokens_hold_spaces: bool, allowed: Array, touches_next: Array
) -> None:
    kinds, marks, is_spaced, count = atoms.kinds, atoms.marks, atoms.is_spaced, len(allowed)
    quote_reach = 0
    for i in range(count):
        is_first = i == 0 or atoms.passages[i - 1] != atoms.passages[i]
        is_last = i == count - 1 or atoms.passages[i + 1] != atoms.passages[i]
        allowed[i] = ANY_END if is_spaced[i] and not tokens_hold_spaces else ANYTHING
        quote_reach = 0 if is_first else quote_reach
        if kinds[i] < DIGIT:
            mark, before, after = marks[i], ANYTHING, ANYTHING
            touches_previous = not is_first and not is_spaced[i - 1]
            word_before = touches_previous and kinds[i - 1] >= DIGIT
            word_after = not is_spaced[i] and kinds[i + 1] >= DIGIT

            if kinds[i] == EMOJI or kinds[i] == LINK:
                before = after = ANY_END
            elif mark >= QUOTE:
                if word_before and word_after and has_spaces:  # in an abbreviation, or a suffix
                    marks[i], quote_reach = QUOTE, 0
                elif _closes(atoms, i, touches_previous, i < quote_reach, not has_spaces):
                    marks[i], quote_reach = CLOSING_QUOTE, 0
                    before, after = TOKEN_END, ANY_END
                    touches_next[i - 1] |= not is_first
                else:
                    marks[i], quote_reach = OPENING_QUOTE, i + MAX_QUOTED_ATOMS
                    before, after = ANY_END, TOKEN_END
                    touches_next[i] = not is_last
            elif mark == CLOSING_BRACKET or (
                mark == APOSTROPHE and touches_previous and is_spaced[i]
            ):
                before = NO_SENTENCE_END
            elif mark == INVERTED:
                before, after = ANY_END, TOKEN_END if word_after else ANYTHING
            elif mark == DASH and word_before != word_after:  # but a number may have a minus
                before = ANY_END if word_before and kinds[i - 1] >= UPPER else ANYTHING
                after = ANY_END if word_after and kinds[i + 1] >= UPPER else ANYTHING
            elif mark == UNDERSCORE and word_before and word_after:
                before = after = INSIDE
            elif mark == STOP and _is_inside_ellipsis(atoms, i):
                after, touches_next[i] = NO_SENTENCE_END, True

            follows_sentence = is_first or (STOP <= marks[i - 1] <= ELLIPSIS and is_spaced[i - 1])
            if mark == BULLET or (DASH <= mark <= HYPHEN and follows_sentence):
                after &= NO_SENTENCE_END
            allowed[i] &= after
            if not is_first:
                allowed[i - 1] &= before
        if is_last:
            allowed[i] = SENTENCE_END
