"""What the language detector sees of a text: its words, and their hashed character n-grams."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.characters import CharacterClasses, code_points
from nmst.core.hashing import HASH_MULTIPLIER
from nmst.machine.jit import inlined, kernel

LONGEST_NGRAM = 4
LONGEST_WORD = 24  # letters; the rest of a longer word is not read
MOST_NGRAMS = LONGEST_NGRAM * (LONGEST_WORD + 2)

# The classes of characters. From IDEOGRAPH on, scripts have no spaces, so a character is a word.
NOT_LETTER, LATIN_LOWER, LATIN_UPPER, OTHER_LETTER, IDEOGRAPH, UNSPACED_LETTER = range(1, 7)
CLASS_COUNT = 7
_IDEOGRAPHIC_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA")
_UNSPACED_SCRIPTS = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")

_CODE_SIGNS = np.zeros(128, bool)
_CODE_SIGNS[list(b"@#_\\=<>")] = True
_SPACE, _STOP, _COLON, _SLASH, _DELETE = b" .:/\x7f"
_WORD_BOUNDARY = np.uint64(_SPACE)


class Words(NamedTuple):
    """The words of some texts, end to end."""

    characters: Array  # code points, in lower case
    starts: Array
    ends: Array
    classes: Array  # of each word's first character
    text_starts: Array  # each text's first word, then the number of words


def _classify(character: str) -> int:
    if unicodedata.category(character)[0] not in "LM":
        return NOT_LETTER
    name = unicodedata.name(character, "")
    if name.startswith(("LATIN", "COMBINING", "MODIFIER")):
        return LATIN_UPPER if character.isupper() else LATIN_LOWER
    if name.startswith(_IDEOGRAPHIC_SCRIPTS):
        return IDEOGRAPH
    if name.startswith(_UNSPACED_SCRIPTS):
        return UNSPACED_LETTER
    return OTHER_LETTER if name else NOT_LETTER


_CLASSES = CharacterClasses(_classify)


def split_words(texts: Sequence[str]) -> Words:
    normalised = [unicodedata.normalize("NFKC", text) for text in texts]
    joined = f" {' '.join(normalised)}  "
    joined = joined.encode(errors="replace").decode()  # a lone surrogate becomes "?"
    joined = joined.replace("İ", "I")  # the one letter whose lower case is longer
    characters, classes = code_points(joined.lower()), _CLASSES.of(joined)

    starts, ends = np.empty(len(classes), np.int64), np.empty(len(classes), np.int64)
    count = _find_words(characters, classes, starts, ends)
    starts, ends = starts[:count], ends[:count]
    text_offsets = offsets_of(np.array([len(text) + 1 for text in normalised]))
    return Words(characters, starts, ends, classes[starts], starts.searchsorted(text_offsets))


@inlined
def _is_code_sign(characters: Array, classes: Array, at: int) -> bool:
    """For an ASCII character: one of `_CODE_SIGNS`, the start of `://`, or the stop in `a.bc`."""
    character, second, third = characters[at], characters[at + 1], characters[at + 2]
    if character != _STOP:
        return bool(_CODE_SIGNS[character] or (character == _COLON and second == third == _SLASH))
    is_ascii = max(characters[at - 1], second, third) < _DELETE
    precedes_lower_case = classes[at + 1] == classes[at + 2] == LATIN_LOWER
    return bool(is_ascii and classes[at - 1] != NOT_LETTER and precedes_lower_case)


@kernel
def _find_words(characters: Array, classes: Array, starts: Array, ends: Array) -> int:
    """Gives their number. Addresses, handles, file names and markup are in no language.

    So first, a run of printable ASCII that has a sign of those loses its letters.
    """
    run_start, is_code = 0, False
    for position in range(len(classes)):
        if not _SPACE < characters[position] < _DELETE:
            if is_code:
                for at in range(run_start, position):
                    classes[at] = NOT_LETTER
            run_start, is_code = position + 1, False
        elif classes[position] == NOT_LETTER:
            is_code |= _is_code_sign(characters, classes, position)
    count, follows_spaced = 0, False
    for position in range(len(classes)):
        is_spaced = NOT_LETTER < classes[position] < IDEOGRAPH
        if classes[position] != NOT_LETTER:
            if not (is_spaced and follows_spaced):
                starts[count] = position
                count += 1
            ends[count - 1] = position + 1
        follows_spaced = is_spaced
    return count


@inlined
def hash_ngrams(characters: Array, start: int, end: int, hashes: Array) -> int:
    """Hashes a word's n-grams, with a space at each end, and the whole word. Gives their number."""
    end = min(end, start + LONGEST_WORD)
    count = 0
    for first in range(start - 1, end):
        value = np.uint64(0)
        # The n-gram that starts at the first space goes on to the last, to hash the whole word.
        last = end if first < start else min(first + LONGEST_NGRAM - 1, end)
        for at in range(first, last + 1):
            character = np.uint64(characters[at]) if start <= at < end else _WORD_BOUNDARY
            value = ((value ^ (value >> np.uint64(32))) + character) * HASH_MULTIPLIER
            if at >= start and (at - first < LONGEST_NGRAM or at == end):
                hashes[count] = value
                count += 1
    return count
