"""What the language detector sees of a text: its words, and their hashed character n-grams."""

import re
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

# Addresses, handles, file names and markup belong to no language. Looking for their signs first is
# several times faster than looking for the whole token.
_CODE_SIGN = re.compile(r"@|#|_|\\|=|<|>|://|\.(?<=[A-Za-z]\.)[a-z]{2}")
_CODE_TOKEN = re.compile(rf"(?<![!-~])[!-~]*?(?:{_CODE_SIGN.pattern})[!-~]*")
_WORD_BOUNDARY = np.uint64(ord(" "))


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


def _cleaned(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    return _CODE_TOKEN.sub(" ", text) if _CODE_SIGN.search(text) else text


def split_words(texts: Sequence[str]) -> Words:
    cleaned = [_cleaned(text) for text in texts]
    joined = f" {' '.join(cleaned)} "
    joined = joined.encode(errors="replace").decode()  # a lone surrogate becomes "?"
    joined = joined.replace("İ", "I")  # the one letter whose lower case is longer
    classes = _CLASSES.of(joined)

    starts, ends = np.empty(len(classes), np.int64), np.empty(len(classes), np.int64)
    count = _find_words(classes, starts, ends)
    starts, ends = starts[:count], ends[:count]
    text_starts = starts.searchsorted(offsets_of(np.array([len(text) + 1 for text in cleaned])))
    return Words(code_points(joined.lower()), starts, ends, classes[starts], text_starts)


@kernel
def _find_words(classes: Array, starts: Array, ends: Array) -> int:
    """Gives their number."""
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
