"""Rejoins words that a line break has cut at a hyphen.

`develop-` and `ment` lose the hyphen, `well-` and `known` keep it, and in `pre-` and `and post-war`
the break is a space. Plain text tells which is likeliest.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.words.tokenizer.characters import (
    COMBINING,
    DASH_PUNCTUATION,
    DIGIT,
    HYPHENS,
    IGNORED,
    Characters,
)
from nmst.words.tokenizer.word_classes import WordClasses

LINE_BREAK = re.compile(r"[ \t]*+(?:\r\n?+|\n)[ \t]*+(?=\w)")
_LETTERS = r"[^\W\d_]++"
_HYPHENATED = re.compile(rf"\b({_LETTERS})-({_LETTERS})\b")
_AFTER_SUSPENDED_HYPHEN = re.compile(rf"-(?<=[^\W\d_]-) ({_LETTERS}) ")
_WORD = re.compile(_LETTERS)
_SHORTEST_PART = 3  # of a compound; shorter known words are as often syllables
_LONGEST_WORD = 60
_MAX_EXCEPTIONS = 1000
_MAX_CHARACTERS = 8_000_000  # of the text that is learned from
_SAMPLED_WORDS = 20_000
_BREAK_CHANCE = 0.5  # that a line may be broken between two words that make up a longer one


@dataclass(frozen=True)
class Hyphenation:
    word_classes: WordClasses
    hyphenates_compounds: bool  # two known words that make no known word mostly have a hyphen
    exceptions: frozenset[str]  # common words whose hyphen would otherwise be dropped
    conjunctions: frozenset[str]  # the words that follow a suspended hyphen

    @classmethod
    def learn(cls, paragraphs: Sequence[str], word_classes: WordClasses) -> "Hyphenation":
        stride = 1 + sum(map(len, paragraphs)) // _MAX_CHARACTERS
        text = "\n".join(paragraphs[::stride])
        pairs = Counter(
            (left.lower(), right) for left, right in _HYPHENATED.findall(text) if right.islower()
        )
        words = _WORD.findall(text.lower())
        followers = Counter(filter(str.islower, _AFTER_SUSPENDED_HYPHEN.findall(text)))
        fewest = max(3, followers.total() // 20)
        conjunctions = frozenset(word for word, count in followers.items() if count >= fewest)

        # Compare hyphens between known words with such joints inside unknown words.
        model = cls(word_classes, True, frozenset(), frozenset())
        hyphens = np.dot(model._keeps_hyphens(list(pairs)), list(pairs.values()))
        step = 1 + len(words) // _SAMPLED_WORDS
        unknown = np.array(words[::step], object)[~word_classes.knows(words[::step])]
        cuts = [
            (word[:cut], word[cut:])
            for word in unknown
            for cut in range(_SHORTEST_PART, min(len(word), _LONGEST_WORD) - _SHORTEST_PART + 1)
        ]
        joints = step * model._keeps_hyphens(cuts).sum()
        model = cls(word_classes, bool(hyphens > _BREAK_CHANCE * joints), frozenset(), frozenset())

        word_counts, common = Counter(words), [pair for pair, _ in pairs.most_common()]
        exceptions = [
            f"{left}-{right}"
            for (left, right), is_kept in zip(common, model._keeps_hyphens(common), strict=True)
            if not is_kept and pairs[left, right] > max(word_counts[left + right], 1)
        ]
        kept = frozenset(exceptions[:_MAX_EXCEPTIONS])
        return cls(word_classes, model.hyphenates_compounds, kept, conjunctions)

    def rejoin(self, characters: Characters) -> list[tuple[int, int]]:
        """Makes the broken words read whole. Gives the spans that are no part of them."""
        text, kinds, breaks, pairs = characters.text, characters.kinds, [], []
        for cue in characters.cues:
            if text[cue] in HYPHENS and kinds[cue] == DASH_PUNCTUATION:
                line_break = LINE_BREAK.match(text, cue + 1)
                left = line_break and text[_word_edge(kinds, cue - 1, -1) + 1 : cue]
                if line_break and left and kinds[line_break.end()] >= DIGIT:
                    right = text[line_break.end() : _word_edge(kinds, line_break.end(), 1)]
                    breaks.append(line_break.span())
                    pairs.append((left, right))
        if not pairs:
            return []
        spans, is_word = [], self.word_classes.knows([left + right for left, right in pairs])
        for i, keeps_hyphen in enumerate(self._keeps_hyphens(pairs).tolist()):
            if pairs[i][1] in self.conjunctions and not is_word[i]:
                continue
            start, end = breaks[i]
            kinds[start:end] = IGNORED
            if not keeps_hyphen:
                start -= 1
                kinds[start], characters.keys[start] = COMBINING, 0
            spans.append((start, end))
        return spans

    def _keeps_hyphens(self, pairs: list[tuple[str, str]]) -> Array:
        words = [word for left, right in pairs for word in (left, right, left + right)]
        is_known = self.word_classes.knows(words).reshape(-1, 3).tolist()
        keeps = []
        for (left, right), (knows_left, knows_right, knows_whole) in zip(
            pairs, is_known, strict=True
        ):
            whole = left + right
            is_one_word = whole.isupper() or (left[1:] + right).islower()
            has_number = left[-1].isdigit() or right[0].isdigit()
            is_listed = f"{left}-{right}".lower() in self.exceptions
            is_long = min(len(left), len(right)) >= _SHORTEST_PART
            is_compound = is_long and knows_left and knows_right and not knows_whole
            is_clear = not is_one_word or has_number or len(left) == 1
            keeps.append(is_clear or is_listed or (is_compound and self.hyphenates_compounds))
        return np.array(keeps, bool)

    def state(self) -> State:
        lists = {
            name: " ".join(sorted(getattr(self, name))) for name in ("exceptions", "conjunctions")
        }
        return State({"hyphenates_compounds": self.hyphenates_compounds, **lists})

    @classmethod
    def from_state(cls, state: State, word_classes: WordClasses) -> "Hyphenation":
        return cls(
            word_classes,
            bool(state.meta["hyphenates_compounds"]),
            frozenset(state.meta["exceptions"].split()),
            frozenset(state.meta["conjunctions"].split()),
        )


def _word_edge(kinds: Array, position: int, step: int) -> int:
    """The first position in this direction that holds no letter, accent or digit."""
    limit = position + step * _LONGEST_WORD
    while position != limit and (kinds[position] >= DIGIT or kinds[position] == COMBINING):
        position += step
    return position
