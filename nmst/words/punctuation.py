"""Punctuation that a treebank lacks is shown to the model as a mark of the same kind that it has.

The kinds come from Unicode's categories and character names, so they hold for every script.
"""

import re
import unicodedata
from enum import Enum, auto
from functools import cached_property, lru_cache

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.spelling import fold
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab


class MarkKind(Enum):
    QUOTE = auto()
    OPENING = auto()  # a bracket, or an inverted question or exclamation mark
    CLOSING = auto()
    DASH = auto()
    STOP = auto()
    QUESTION = auto()
    EXCLAMATION = auto()
    COMMA = auto()
    COLON = auto()
    SEMICOLON = auto()
    ELLIPSIS = auto()
    BULLET = auto()  # also daggers, middle dots and any other separator


# The first pattern that is found in a character's name gives its kind.
_KINDS_BY_NAME = [
    ("QUOTATION MARK|APOSTROPHE|^(HALFWIDTH )?(LEFT|RIGHT) (WHITE )?CORNER", MarkKind.QUOTE),
    ("INVERTED (QUESTION|EXCLAMATION|INTERROBANG)", MarkKind.OPENING),
    ("QUESTION|INTERROBANG", MarkKind.QUESTION),
    ("EXCLAMATION", MarkKind.EXCLAMATION),
    ("ELLIPSIS|DOT LEADER", MarkKind.ELLIPSIS),
    ("FULL STOP|DANDA|SHAD$|SECTION$|SIGN KHAN|SOF PASUQ", MarkKind.STOP),
    ("SEMICOLON|ANO TELEIA", MarkKind.SEMICOLON),
    ("COLON", MarkKind.COLON),
    ("COMMA", MarkKind.COMMA),
]
_KINDS_BY_CATEGORY = {
    "Pi": MarkKind.QUOTE,
    "Pf": MarkKind.QUOTE,
    "Ps": MarkKind.OPENING,
    "Pe": MarkKind.CLOSING,
    "Pd": MarkKind.DASH,
    "Po": MarkKind.BULLET,
}
# Unicode files these under punctuation, but they stand for words or units.
_SIGN_NAMES = re.compile(
    "PERCENT|PER MILLE|PER TEN|NUMBER SIGN|AMPERSAND|COMMERCIAL AT|SOLIDUS|ASTERISK"
    "|SECTION SIGN|PILCROW|PRIME|GERESH|GERSHAYIM"
)
_TYPEWRITER_QUOTES = ("`", "``", "´", "´´", ",,")
_SENTENCE_ENDS = {MarkKind.STOP, MarkKind.QUESTION, MarkKind.EXCLAMATION, MarkKind.ELLIPSIS}
_MAX_MARK_CHARACTERS = 3  # a longer run is a rule or an ornament
_SHORT_NONWORD = re.compile(rf"\n([^\w\s]{{1,{_MAX_MARK_CHARACTERS}}})(?=\n)")
_NO_SPACE_AFTER = b"SpaceAfter=No"

# Where the treebank has no mark of a kind, the next kind here is tried.
_NEAREST_KINDS = {
    MarkKind.QUESTION: MarkKind.STOP,
    MarkKind.EXCLAMATION: MarkKind.STOP,
    MarkKind.ELLIPSIS: MarkKind.STOP,
    MarkKind.SEMICOLON: MarkKind.COLON,
    MarkKind.COLON: MarkKind.COMMA,
    MarkKind.BULLET: MarkKind.DASH,
    MarkKind.DASH: MarkKind.COMMA,
    MarkKind.OPENING: MarkKind.DASH,
    MarkKind.CLOSING: MarkKind.DASH,
}
# Opening and closing quotation marks. Guillemets come last, since they point either way.
_QUOTE_PAIRS = [('"', '"'), ("``", "''"), (",,", "''"), ("「", "」"), ("『", "』"), ("'", "'")]
_GUILLEMETS = ("«", "»")


def _character_kind(character: str) -> MarkKind | None:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category not in _KINDS_BY_CATEGORY and "QUOTATION MARK" not in name:
        return None
    for pattern, kind in _KINDS_BY_NAME:
        if re.search(pattern, name):
            return kind
    return None if _SIGN_NAMES.search(name) else _KINDS_BY_CATEGORY[category]


@lru_cache(maxsize=4096)
def mark_kind(mark: str) -> MarkKind | None:
    """The kind of one character or of a run such as `?!`. None for words, signs and emoticons."""
    if mark in _TYPEWRITER_QUOTES:
        return MarkKind.QUOTE
    kinds = [_character_kind(character) for character in mark]
    if len(kinds) > 1 and set(kinds) == {MarkKind.STOP}:
        return MarkKind.ELLIPSIS
    if len(set(kinds)) == 1 or (kinds and set(kinds) <= _SENTENCE_ENDS):
        return kinds[0]
    return None


def _short_nonwords(forms: Strings) -> list[str]:
    short = forms[forms.sizes <= 3 * _MAX_MARK_CHARACTERS]  # in bytes
    return _SHORT_NONWORD.findall("\n" + short.lines().decode())


class StandIns:
    """Replaces the marks that are not among a treebank's `words`, which come commonest first."""

    def __init__(self, words: Vocab):
        self._words = words

    def applied(self, sentences: Sentences) -> Sentences:
        """The sentences as the model should see them."""
        forms = sentences.column("form")
        (unknown,) = (self._words.ids(forms) < 0).nonzero()
        if not len(unknown):
            return sentences
        marks = [mark for mark in set(_short_nonwords(forms[unknown])) if mark_kind(mark)]
        if not marks:
            return sentences
        mark_ids = Vocab(Strings.from_list(marks)).ids(forms)
        pairs = [self._stand_ins(mark) for mark in marks]
        rows = 2 * np.maximum(mark_ids, 0)
        if any(opening != closing for opening, closing in pairs):
            rows += _closes_quotation(sentences)
        stand_ins = Strings.from_list(mark for pair in pairs for mark in pair)[rows]
        return sentences.with_columns({"form": forms.replaced(mark_ids >= 0, stand_ins)})

    def _stand_ins(self, mark: str) -> tuple[str, str]:
        """What replaces the mark where it opens a quotation, and where it closes one."""
        for spelling in (fold(mark), fold(unicodedata.normalize("NFKC", mark))):
            if spelling in self._known:
                return self._known[spelling], self._known[spelling]
        kind = mark_kind(mark)
        if kind is MarkKind.QUOTE:
            return self._quotes or (mark, mark)
        stand_in = self._commonest(kind) or mark
        return stand_in, stand_in

    @cached_property
    def _known(self) -> dict[str, str]:
        """The treebank's marks by their plain spelling, commonest first."""
        known: dict[str, str] = {}
        for mark in _short_nonwords(self._words.strings):
            known.setdefault(fold(mark), mark)
        return known

    def _commonest(self, kind: MarkKind | None) -> str | None:
        while kind is not None:
            marks = [mark for mark in self._known.values() if mark_kind(mark) is kind]
            if marks:
                # A hyphen mostly joins words, so any true dash is the better stand-in.
                return min(marks, key=lambda mark: mark == "-")
            kind = _NEAREST_KINDS.get(kind)
        return None

    @cached_property
    def _quotes(self) -> tuple[str, str] | None:
        """The treebank's usual quotation marks, or else its brackets."""
        ranks = {mark: rank for rank, mark in enumerate(self._known)}
        pairs = [pair for pair in _QUOTE_PAIRS if pair[0] in ranks and pair[1] in ranks]
        pairs.sort(key=lambda pair: ranks[pair[0]])
        for opening, closing in [*pairs, _GUILLEMETS]:
            if opening in ranks and closing in ranks:
                return self._known[opening], self._known[closing]
        brackets = self._commonest(MarkKind.OPENING), self._commonest(MarkKind.CLOSING)
        return (brackets[0], brackets[1]) if brackets[0] and brackets[1] else None


def lacks_space_after(sentences: Sentences) -> Array:
    """Which words touch the next one, as far as MISC says."""
    touches = sentences.column("misc").contain(_NO_SPACE_AFTER)
    multiwords = sentences.multiwords
    touches[multiwords.lasts[multiwords.misc.contain(_NO_SPACE_AFTER)]] = True
    return touches


def _closes_quotation(sentences: Sentences) -> Array:
    """Which words are closing quotation marks. Shape cannot tell: `»` opens in some languages."""
    forms, offsets = sentences.column("form"), sentences.offsets
    marks = {mark for mark in _short_nonwords(forms) if mark_kind(mark) is MarkKind.QUOTE}
    quotes = np.flatnonzero(Vocab(Strings.from_list(marks)).ids(forms) >= 0)
    owners = offsets.searchsorted(quotes, "right") - 1
    touches = lacks_space_after(sentences)
    touches_previous, touches_next = touches[quotes - 1], touches[quotes]

    # Each sign overrules those before it: marks alternate, lean on their quotation, and end it.
    closes = (np.arange(len(quotes)) - owners.searchsorted(owners)) % 2 == 1
    closes = np.where(touches_previous != touches_next, touches_previous, closes)
    closes[quotes == offsets[owners]] = False
    closes[quotes == offsets[owners + 1] - 1] = True

    by_word = np.zeros(sentences.word_count, bool)
    by_word[quotes] = closes
    return by_word
