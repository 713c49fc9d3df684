"""BERT's splitting of words into pieces, as the `tokenizers` library does it."""

import string
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.characters import CharacterClasses
from nmst.core.hashing import HashIndex, hash_span, probe
from nmst.core.strings import Strings, byte_array
from nmst.core.vocab import Vocab
from nmst.embeddings.normalising import one_a_line
from nmst.machine.jit import kernel, subroutine

CONTINUATION = "##"  # leads each piece that does not start a word
_HASH_SIGN = ord("#")
_PLAIN, _DROPPED, _SPACE, _PUNCTUATION, _FORM_END, _ACCENT, _IDEOGRAPH = range(1, 8)
_IDEOGRAPH_BLOCKS = (
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2B81F),
    (0x2B920, 0x2CEAF),  # Unicode's block starts at 2B820; the library's does not
    (0x2F800, 0x2FA1F),
)


def _classify(character: str) -> int:
    category = unicodedata.category(character)
    if character == "\n":
        return _FORM_END
    if character in "\t\r" or category[0] == "Z":
        return _SPACE
    if category in ("Cc", "Cf", "Co") or character == "\ufffd":
        return _DROPPED
    if category[0] == "P" or character in string.punctuation:
        return _PUNCTUATION
    if any(first <= ord(character) <= last for first, last in _IDEOGRAPH_BLOCKS):
        return _IDEOGRAPH
    return _ACCENT if category == "Mn" else _PLAIN


_CLASSES = CharacterClasses(_classify)


class _Pieces(NamedTuple):
    slots: Array  # these two of a HashIndex
    keys: Array
    longest: int
    max_characters: int
    unknown: int


@subroutine
def _split_word(
    word: Array, end: int, slots: Array, keys: Array, longest: int, ids: Array, count: int
) -> int:
    """Appends the greedy longest pieces of word[2:end] to ids[:count]. The new count, or -1."""
    start = lead = 2
    while start < end:
        stop, found = min(end, lead + longest), -1
        while stop > start:
            is_inside_character = stop < end and word[stop] & 0xC0 == 0x80
            if not is_inside_character:
                found = slots[probe(slots, keys, hash_span(word, lead, stop))]
                if found >= 0:
                    break
            stop -= 1
        if found < 0:
            return -1
        ids[count] = found
        count += 1
        # The bytes just matched are spent, so the mark of a later piece can take their place.
        start, lead = stop, stop - 2
        word[lead] = word[lead + 1] = _HASH_SIGN
    return count


@kernel
def _split_forms(
    data: Array, classes: Array, pieces: _Pieces, word: Array, ids: Array, offsets: Array
) -> None:
    slots, keys, longest, max_characters, unknown = pieces
    position = count = forms = characters = 0
    end, after_punctuation = 2, False
    for kind in classes:
        first = data[position]
        width = 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0)  # in UTF-8
        if kind != _DROPPED:
            if characters and (kind != _PLAIN or after_punctuation):
                grown = -1
                if characters <= max_characters:
                    grown = _split_word(word, end, slots, keys, longest, ids, count)
                if grown < 0:
                    ids[count] = unknown
                    grown = count + 1
                count, characters, end = grown, 0, 2
            after_punctuation = kind == _PUNCTUATION
            if kind == _FORM_END:
                forms += 1
                offsets[forms] = count
            elif kind != _SPACE:
                for i in range(width):
                    word[end + i] = data[position + i]
                end += width
                characters += 1
        position += width


@dataclass(frozen=True)
class PieceRules:
    """The settings of a BERT tokenizer."""

    lowercase: bool = False
    strip_accents: bool = False
    split_ideographs: bool = True
    max_characters: int = 100  # a longer word is unknown

    def __post_init__(self) -> None:
        if type(self.max_characters) is not int or not 0 < self.max_characters < 2**31:
            raise ValueError(f"the longest word cannot be {self.max_characters!r} characters")


class PieceSplitter:
    def __init__(self, pieces: Vocab, unknown: int, rules: PieceRules):
        index, longest = HashIndex(pieces.strings.hashes()), int(pieces.strings.sizes.max())
        self._pieces = _Pieces(index.slots, index.keys, longest, rules.max_characters, unknown)
        self._rules = rules
        self._actions = np.arange(_IDEOGRAPH + 1, dtype=np.uint8)
        self._actions[_ACCENT] = _DROPPED if rules.strip_accents else _PLAIN
        self._actions[_IDEOGRAPH] = _PUNCTUATION if rules.split_ideographs else _PLAIN

    def split(self, forms: Strings) -> tuple[Array, Array]:
        """`ids, offsets`: form i has the pieces ids[offsets[i]:offsets[i + 1]], perhaps none."""
        rules = self._rules
        text = unicodedata.normalize("NFD" if rules.strip_accents else "NFC", one_a_line(forms))
        if rules.lowercase:
            text = text.replace("Σ", "σ").lower()  # BERT knows no word-final sigma
        data = byte_array(text.encode())
        ids, offsets = np.empty(len(text), np.int32), np.zeros(len(forms) + 1, np.int64)
        classes, word = self._actions.take(_CLASSES.of(text)), np.empty(len(data) + 2, np.uint8)
        _split_forms(data, classes, self._pieces, word, ids, offsets)
        return ids[: offsets[-1]], offsets
