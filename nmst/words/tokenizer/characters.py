"""What the segmenter knows of a character: its kind, its class of punctuation and a hash key."""

import sys
import unicodedata
import zlib
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.characters import code_points
from nmst.core.spelling import fold
from nmst.formats.text.spaces import is_space
from nmst.machine.jit import inlined, kernel
from nmst.words.cleaning import clean
from nmst.words.punctuation import MarkKind, mark_kind

# Kinds of characters. Model files depend on these numbers. Kinds from DIGIT on form runs.
(
    IGNORED,  # a line break that only wraps a word
    MARKUP,  # parts two atoms, but is neither an atom nor a space
    SPACE,
    COMBINING,  # belongs to the character before it
    JOINER,  # a combining character that also binds the emoji after it
    FLAG,  # half of a flag
    EMOJI,
    LINK,  # the first character of a URL or the like; the others count as COMBINING
    OPEN_PUNCTUATION,
    CLOSE_PUNCTUATION,
    DASH_PUNCTUATION,
    OTHER_PUNCTUATION,
    SYMBOL,
    DIGIT,
    UPPER,
    LOWER,
    _FIRST_SCRIPT,  # a letter without case has a kind for its script
) = range(-1, 16)
KINDS = 256

# Classes of punctuation marks. Model files depend on these numbers too.
(
    NO_MARK,
    STOP,
    QUESTION,
    EXCLAMATION,
    ELLIPSIS,
    COMMA,
    COLON,
    SEMICOLON,
    CLOSING_BRACKET,
    OPENING_BRACKET,
    INVERTED,  # a question or exclamation mark that opens
    DASH,
    HYPHEN,
    BULLET,
    UNDERSCORE,
    APOSTROPHE,  # or a single quotation mark
    QUOTE,  # its shape does not show which way it faces
    OPENING_QUOTE,
    CLOSING_QUOTE,
) = range(19)

HYPHENS = "-\u2010\u2011"
BULLETS = "•‣⁃∙▪▫■□●○◦►➢✓"

_KINDS_BY_CATEGORY = {
    "Ps": OPEN_PUNCTUATION,
    "Pe": CLOSE_PUNCTUATION,
    "Pd": DASH_PUNCTUATION,
    "Lu": UPPER,
    "Lt": UPPER,
    "Ll": LOWER,
}
_KINDS_BY_MAJOR_CATEGORY = {"P": OTHER_PUNCTUATION, "N": DIGIT, "M": COMBINING}
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_FLAG_HALVES = range(0x1F1E6, 0x1F200)
_HANGUL_TAILS = range(0x1160, 0x1200)  # the vowels and finals of a decomposed syllable
_EMOJI_BLOCKS = (
    range(0x231A, 0x2400),
    range(0x2600, 0x2768),
    range(0x2B00, 0x2C00),
    range(0x1F000, 0x1FB00),
)
_MARKS_BY_KIND = {
    MarkKind.STOP: STOP,
    MarkKind.QUESTION: QUESTION,
    MarkKind.EXCLAMATION: EXCLAMATION,
    MarkKind.ELLIPSIS: ELLIPSIS,
    MarkKind.COMMA: COMMA,
    MarkKind.COLON: COLON,
    MarkKind.SEMICOLON: SEMICOLON,
    MarkKind.CLOSING: CLOSING_BRACKET,
    MarkKind.OPENING: OPENING_BRACKET,
    MarkKind.DASH: DASH,
    MarkKind.BULLET: BULLET,
}
_QUOTES_BY_CATEGORY = {
    "Pi": OPENING_QUOTE,
    "Ps": OPENING_QUOTE,
    "Pf": CLOSING_QUOTE,
    "Pe": CLOSING_QUOTE,
}

# Bits of a character's `flags`.
_NEEDS_CLEANING, _IS_CUE, _IS_ROMAN_NUMERAL = 1, 2, 4
_CUE_CHARACTERS = "@#<>&*_~`|" + BULLETS
_FULL_STOP, _COLON, _SLASH, _EQUALS, _W = b".:/=w"
_LOWER_CASE_BIT = 0x20
_OPENING_PARENTHESIS, _CLOSING_PARENTHESIS, _CLOSING_SQUARE = b"()]"
_MARGIN = 3  # spaces that let the kernels look past the end of the text, and before its start

# Each character's properties, packed by `_table_row` when it is first met.
# Threads share it: at worst two of them store the same row.
_table = np.zeros(sys.maxunicode + 1, np.uint64)


class Characters(NamedTuple):
    """The arrays have an entry for each character of the text, and then some for spaces."""

    text: str
    codes: Array
    kinds: Array
    marks: Array
    keys: Array  # uint32 hashes that ignore case and typography
    # Where a link, markup, a list's marker or a hyphenated word may be. Patterns are tried
    # only there, since a search of the whole text is slow and holds the GIL.
    cues: list[int]
    needs_cleaning: bool

    def merge(self, start: int, end: int, kind: int, key: int, mark: int = NO_MARK) -> None:
        """Makes a span read as one character."""
        self.kinds[start], self.keys[start], self.marks[start] = kind, key, mark
        self.kinds[start + 1 : end] = COMBINING
        self.keys[start + 1 : end] = 0


def describe(text: str) -> Characters:
    codes = code_points(text + " " * _MARGIN)
    kinds, keys = np.empty(len(codes), np.int16), np.empty(len(codes), np.uint32)
    marks, flags = np.empty((2, len(codes)), np.uint8)
    cues = np.empty(len(codes), np.int32)
    while True:
        cue_count, all_flags = _look_up(codes, _table, kinds, marks, keys, flags, cues)
        if cue_count >= 0:
            found, needs_cleaning = cues[:cue_count].tolist(), bool(all_flags & _NEEDS_CLEANING)
            return Characters(text, codes, kinds, marks, keys, found, needs_cleaning)
        for code in np.unique(codes[_table[codes] == 0]).tolist():
            _table[code] = _table_row(chr(code))


def properties(character: str) -> tuple[int, int, int]:
    """The kind, the key and the class of mark.

    A composed letter's key is the sum of its parts' keys, so both spellings read alike.
    All quotation marks but the apostrophe have the kind and the key of `"`.
    """
    mark = _mark(character)
    plain = '"' if mark >= QUOTE else unicodedata.normalize("NFD", fold(character)) or character
    visible = [part for part in plain.lower() if unicodedata.category(part) != "Cf"]
    key = sum(zlib.crc32(part.encode()) for part in visible) % 2**32
    return SPACE if is_space(character) else _kind(plain[0]), key, mark


def _table_row(character: str) -> int:
    kind, key, mark = properties(character)
    flags = _NEEDS_CLEANING * (clean(f"a{character}") != f"a{character}")
    flags |= _IS_CUE * (character in _CUE_CHARACTERS)
    flags |= _IS_ROMAN_NUMERAL * (character in "ivxIVX")
    return key << 32 | flags << 16 | mark << 8 | kind


def _kind(character: str) -> int:
    code, category = ord(character), unicodedata.category(character)
    if character == "\u200d":
        return JOINER
    if category == "Cf" or code in _SKIN_TONES or code in _HANGUL_TAILS:
        return COMBINING
    if code in _FLAG_HALVES:
        return FLAG
    if any(code in block for block in _EMOJI_BLOCKS):
        return EMOJI
    if category in ("Lo", "Lm"):
        script = unicodedata.name(character, "").replace("-", " ").partition(" ")[0]
        return _FIRST_SCRIPT + zlib.crc32(script.encode()) % (KINDS - _FIRST_SCRIPT)
    return _KINDS_BY_CATEGORY.get(category) or _KINDS_BY_MAJOR_CATEGORY.get(category[0], SYMBOL)


def _mark(character: str) -> int:
    if fold(character) in ("'", "`", "´"):
        return APOSTROPHE
    if character.isalnum():
        return NO_MARK
    for characters, mark in (HYPHENS, HYPHEN), (BULLETS, BULLET), ("_", UNDERSCORE):
        if character in characters:
            return mark
    kind, category = mark_kind(character), unicodedata.category(character)
    if kind is MarkKind.QUOTE:
        return _QUOTES_BY_CATEGORY.get(category, QUOTE)
    if kind is MarkKind.OPENING and category != "Ps":
        return INVERTED
    return NO_MARK if kind is None else _MARKS_BY_KIND[kind]


@kernel
def _look_up(
    codes: Array, table: Array, kinds: Array, marks: Array, keys: Array, flags: Array, cues: Array
) -> tuple[int, int]:
    """Gives the number of cues, or -1 if the table lacks a character, and the union of flags."""
    all_flags = 0
    for position in range(len(codes)):
        row = table[codes[position]]
        if not row:
            return -1, 0
        kinds[position] = row & np.uint64(0xFF)
        marks[position] = (row >> np.uint64(8)) & np.uint64(0xFF)
        flags[position] = (row >> np.uint64(16)) & np.uint64(0xFF)
        keys[position] = row >> np.uint64(32)
        all_flags |= flags[position]
    count = 0
    for position in range(len(codes) - _MARGIN):
        is_sign = EMOJI <= kinds[position] <= SYMBOL
        if is_sign and _is_cue(codes, kinds, marks, flags, position):
            cues[count] = position
            count += 1
    return count, all_flags


@inlined
def _is_cue(codes: Array, kinds: Array, marks: Array, flags: Array, at: int) -> bool:
    code, before, after = codes[at], kinds[at - 1], kinds[at + 1]
    if flags[at] & _IS_CUE:
        return True
    if code == _COLON:
        return bool(codes[at + 1] == _SLASH)
    if code == _CLOSING_SQUARE:
        return bool(codes[at + 1] == _OPENING_PARENTHESIS)
    if marks[at] == HYPHEN or code == _EQUALS:
        starts_rule = before == SPACE and codes[at + 1] == code
        return bool(starts_rule or (before != SPACE and after == SPACE))
    if code != _FULL_STOP and code != _CLOSING_PARENTHESIS:
        return False
    if after == SPACE:  # does a list's marker end here?
        is_short = kinds[at - 2] < DIGIT or (before == DIGIT and kinds[at - 3] != DIGIT)
        is_roman = flags[at - 1] & flags[at - 2] & _IS_ROMAN_NUMERAL
        return bool(before != SPACE and (is_short or is_roman or codes[at - 1] == _FULL_STOP))
    may_end_domain = before >= DIGIT and after == LOWER and kinds[at + 2] == LOWER
    may_follow_www = codes[at - 1] == codes[at - 2] and codes[at - 1] | _LOWER_CASE_BIT == _W
    return bool(may_end_domain or may_follow_www)
