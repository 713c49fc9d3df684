"""What a treebank shows of its language's writing, and of its annotators' conventions."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.characters import code_points
from nmst.words.tokenizer.atoms import find_atoms
from nmst.words.tokenizer.characters import DIGIT, KINDS, LOWER, UPPER, describe
from nmst.words.tokenizer.gold import GoldText

_SPLIT_SHARE = 0.02  # of the places inside runs of one kind, or of all tokens, that end a token
_DECIMAL_POINT = re.compile(r"(?<=\d)[.,]\d")
_SPACED_SHARE = 0.3  # of the tokens


class Conventions(NamedTuple):
    split_kinds: Array  # the kinds of characters inside whose runs tokens often end
    has_spaces: bool  # between most words
    tokens_hold_spaces: bool
    final_marks: str  # those that end sentences, commonest first
    keeps_stops: bool  # an abbreviation and its stop are one token
    keeps_decimals: bool  # `3.14` is one token
    unstopped_share: float  # of the sentences inside a paragraph, those with no final mark

    @classmethod
    def of(cls, gold: GoldText) -> "Conventions":
        codes, is_spaced = code_points(gold.text), gold.ends[:-1] < gold.starts[1:]
        spaces_before = np.cumsum(codes == ord(" "))
        sentence_ends = gold.ends[gold.offsets[1:] - 1][~np.roll(gold.opens_paragraph, -1)]
        is_unstopped = [gold.text[end - 1].isalnum() for end in sentence_ends.tolist()]
        decimal_points = [found.start() for found in _DECIMAL_POINT.finditer(gold.text)]
        return cls(
            _split_kinds(gold),
            bool(is_spaced.mean() > _SPACED_SHARE) if len(is_spaced) else True,
            bool((spaces_before[gold.ends - 1] > spaces_before[gold.starts]).any()),
            _final_marks(gold, codes),
            _keeps_stops(gold, codes),
            bool(2 * np.isin(decimal_points, gold.ends).sum() <= len(decimal_points)),
            sum(is_unstopped) / max(len(is_unstopped), 1),
        )


def _split_kinds(gold: GoldText) -> Array:
    letters = find_atoms(describe(gold.text), np.array([len(gold.text)]), np.ones(KINDS, bool))
    kinds = np.where(letters.kinds == UPPER, LOWER, letters.kinds)
    is_in_run = ~letters.is_spaced[:-1] & (kinds[:-1] == kinds[1:]) & (kinds[1:] >= DIGIT)
    in_runs = np.flatnonzero(is_in_run)
    token_ends = np.bincount(kinds[in_runs], np.isin(letters.ends[in_runs], gold.ends), KINDS)
    places = np.bincount(kinds[in_runs], minlength=KINDS).clip(max=len(gold.ends))
    is_split = token_ends > _SPLIT_SHARE * places
    is_split[UPPER] = is_split[LOWER]
    return np.asarray(is_split)


def _final_marks(gold: GoldText, codes: Array) -> str:
    """The common signs that end a sentence more often than not, where they end a token."""
    last_codes = codes[gold.ends - 1]
    uses = Counter(map(chr, last_codes.tolist()))
    ends = Counter(map(chr, last_codes[gold.offsets[1:] - 1].tolist()))
    fewest = ends.total() / 200
    signs = (sign for sign, count in ends.most_common() if 2 * count > uses[sign] > fewest)
    return "".join(sign for sign in signs if not sign.isalnum())


def _keeps_stops(gold: GoldText, codes: Array) -> bool:
    """Whether a stop that ends no sentence mostly belongs to the word before it."""
    inner = np.delete(np.arange(len(gold.ends)), gold.offsets[1:] - 1)
    ends = gold.ends[inner]
    follows_letter = np.array([gold.text[end - 2].isalpha() for end in ends.tolist()], bool)
    stopped = inner[(codes[ends - 1] == ord(".")) & (codes[ends] == ord(" ")) & follows_letter]
    return bool(2 * (gold.ends - gold.starts > 1)[stopped].sum() >= len(stopped))
