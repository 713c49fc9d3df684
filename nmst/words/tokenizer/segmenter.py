"""Finds the tokens and the sentences of a text.

Markup, links and words broken over a line are found first, by their characters. The rest is cut
into atoms. After each atom, a network decides whether the token goes on, ends, or ends its
sentence too, among the decisions that punctuation and layout allow.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nmst.core.arrays import Array, lengths_of
from nmst.core.memo import Memo
from nmst.core.state import State
from nmst.machine.jit import kernel
from nmst.words.cleaning import CleanText
from nmst.words.tokenizer.atoms import Atoms, find_atoms
from nmst.words.tokenizer.characters import DIGIT, IGNORED, LOWER, SPACE, Characters, describe
from nmst.words.tokenizer.constraints import (
    ANY_END,
    INSIDE,
    NO_SENTENCE_END,
    SENTENCE_END,
    TOKEN_END,
)
from nmst.words.tokenizer.features import PLACE_VALUES, Features
from nmst.words.tokenizer.featurizer import Featurizer
from nmst.words.tokenizer.hyphenation import LINE_BREAK, Hyphenation
from nmst.words.tokenizer.key_set import KeySet
from nmst.words.tokenizer.lines import LineBreaks, find_line_breaks
from nmst.words.tokenizer.links import merge_links
from nmst.words.tokenizer.lists import find_list_markers, separate_items
from nmst.words.tokenizer.markup import (
    BREAKS_LINE,
    ENDS_SENTENCE,
    JOINS,
    Markup,
    hide_markup,
    with_markup,
)
from nmst.words.tokenizer.network import Network

MAX_SENTENCE_TOKENS = 800

_MEMO_BITS = 16
_NO_ATOMS = np.empty(0, np.int64)
_NO_SPANS = np.empty((0, 2), np.int64)
_BREAK_AT_SOFT_HYPHEN = re.compile(rf"\u00ad(?<=\w.)({LINE_BREAK.pattern})")

_Span = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Segments:
    """Token i is text[starts[i]:ends[i]]."""

    starts: Array
    ends: Array
    offsets: Array  # (B + 1,) each sentence's first token
    cuts: Sequence[int] = ()  # the first tokens of the sentences that were ended by force
    # (N, 2): the line breaks inside tokens, with any hyphen that is no part of the word
    wraps: Array = field(default_factory=lambda: _NO_SPANS)


class Segmenter:
    def __init__(
        self, featurizer: Featurizer, feature_keys: KeySet, network: Network,
        hyphenation: Hyphenation | None,
    ):  # fmt: skip
        """The network has an embedding for each of the `feature_keys`."""
        self.featurizer, self.feature_keys = featurizer, feature_keys
        self.network, self.hyphenation = network, hyphenation
        place_ids = feature_keys.find(np.arange(PLACE_VALUES, dtype=np.uint64))
        self._type_vectors = Memo(_MEMO_BITS)
        self._place_vectors = network.embed(place_ids[:, None])

    def segment(self, text: str, passage_ends: Array, *, by_line: bool) -> Segments:
        """Passages end in white space and are not blank. With `by_line`, each is one sentence."""
        view, characters = CleanText(text), describe(text)
        if characters.needs_cleaning:
            view = CleanText.of(text)
            characters, passage_ends = describe(view.text), view.places(passage_ends)
        markup = hide_markup(characters, passage_ends)
        merge_links(characters, self.featurizer.short_words)
        markup = markup and markup.outside_links(characters)

        markers, breaks, wraps = [], None, []
        if not by_line:
            markers = find_list_markers(characters)
            breaks = find_line_breaks(
                characters, passage_ends, [marker.start for marker in markers],
                has_spaces=self.featurizer.has_spaces,
            )  # fmt: skip
        if breaks:
            wraps = self._rejoin_words(text, view, characters, passage_ends, breaks)
            is_open = characters.kinds[breaks.starts] == SPACE
            breaks = LineBreaks(*(column[is_open] for column in breaks))

        atoms = find_atoms(characters, passage_ends, self.featurizer.split_kinds)
        starts, ends, odds = self._tokens(atoms, view, breaks, markup)
        if markers:
            separate_items(markers, characters, starts, ends, odds)
        if markup:
            starts, ends, odds = with_markup(starts, ends, odds, markup, passage_ends)
        cuts: list[int] = []
        if by_line:
            offsets = np.append(0, starts.searchsorted(passage_ends))
        else:
            offsets, cuts = _sentence_offsets(odds)
        inner_wraps = _spans_inside(wraps, starts, ends, view) if wraps else _NO_SPANS
        return Segments(*view.spans(starts, ends), offsets, cuts, inner_wraps)

    def _rejoin_words(
        self, source: str, view: CleanText, characters: Characters, passage_ends: Array,
        breaks: LineBreaks,
    ) -> list[_Span]:  # fmt: skip
        """Hides the line breaks that may lie inside words, and gives their spans."""
        wraps = self.hyphenation.rejoin(characters) if self.hyphenation else []
        for found in _BREAK_AT_SOFT_HYPHEN.finditer(source) if view.text != source else ():
            start, end = view.places(np.array(found.span(1))).tolist()
            characters.kinds[start:end] = IGNORED
            wraps.append((start, end))
        if not self.featurizer.has_spaces:
            wraps += self._rejoin_unspaced(characters, passage_ends, breaks)
        return wraps

    def _rejoin_unspaced(
        self, characters: Characters, passage_ends: Array, breaks: LineBreaks
    ) -> list[_Span]:
        """Without spaces, a line break is nothing if it wraps the text or falls inside a word."""
        kinds, split_kinds = characters.kinds, self.featurizer.split_kinds
        sides = np.maximum(np.array([kinds[breaks.starts - 1], kinds[breaks.ends]]), SPACE)
        has_case = (sides > DIGIT) & (sides <= LOWER)
        is_in_word = (split_kinds[sides] & (sides > LOWER)).all(axis=0)
        is_in_number = (sides == DIGIT).all(axis=0) & ~breaks.precedes_item
        is_in_number &= _is_near_script(kinds, breaks.starts, split_kinds)
        is_hidden = np.where(breaks.is_meant, is_in_word | is_in_number, ~has_case.all(axis=0))
        is_hidden &= kinds[breaks.starts] == SPACE
        spans = np.array([breaks.starts, breaks.ends]).T
        for start, end in spans[is_hidden].tolist():
            kinds[start:end] = IGNORED

        doubted = np.flatnonzero(is_hidden & breaks.is_meant & is_in_word)
        if len(doubted):
            atoms = find_atoms(characters, passage_ends, split_kinds)
            logits = self._logits(self.featurizer(atoms, _NO_ATOMS)[0], atoms)
            ends_token = logits[_atoms_before(atoms, breaks.starts[doubted])].argmax(axis=1) > 0
            is_hidden[doubted[ends_token]] = False
            for start, end in spans[doubted[ends_token]].tolist():
                kinds[start:end] = SPACE
        return list(map(tuple, spans[is_hidden].tolist()))

    def _tokens(
        self, atoms: Atoms, view: CleanText, breaks: LineBreaks | None, markup: Markup | None
    ) -> tuple[Array, Array, Array]:
        """Their starts, their ends, and their log odds of ending a sentence."""
        if not len(atoms.starts):
            return atoms.starts, atoms.ends, np.empty(0, np.float32)
        line_ends = sentence_ends = before_items = before_markup = _NO_ATOMS
        if breaks:
            before_breaks = _atoms_before(atoms, breaks.starts)
            line_ends = before_breaks[breaks.is_meant]
            sentence_ends = before_items = before_breaks[breaks.precedes_item]
        if markup:
            before_markup = _atoms_before(atoms, markup.starts)
            atoms.is_spaced[before_markup[markup.effects != JOINS]] = True
            line_ends = np.append(line_ends, before_markup[markup.effects == BREAKS_LINE])
            heading_ends = _atoms_before(atoms, np.array(markup.heading_ends, np.int64))
            block_ends = before_markup[markup.effects == ENDS_SENTENCE]
            sentence_ends = np.concatenate([sentence_ends, heading_ends, block_ends])

        features, allowed = self.featurizer(atoms, line_ends)
        allowed[before_markup] &= ANY_END
        if len(before_items):
            bullets = np.minimum(before_items + 1, len(allowed) - 1)
            allowed[bullets[allowed[bullets] != SENTENCE_END]] &= NO_SENTENCE_END
        allowed[sentence_ends] = SENTENCE_END
        if view.starts is not None:  # no token ends within a ligature
            source_starts, source_ends = view.spans(atoms.starts, atoms.ends)
            allowed[:-1][source_ends[:-1] > source_starts[1:]] = INSIDE
        starts, ends = np.empty((2, len(allowed)), np.int64)
        odds = np.empty(len(allowed), np.float32)
        logits = self._logits(features, atoms)
        count = _decide(logits, allowed, atoms.starts, atoms.ends, starts, ends, odds)
        return starts[:count], ends[:count], odds[:count]

    def _logits(self, features: Features, atoms: Atoms) -> Array:
        types, word_classes = features.types, self.featurizer.word_classes

        def embed(new: Array) -> list[Array]:
            return [
                self.network.embed(self.feature_keys.find(types.all_features(word_classes, new)))
            ]

        (type_vectors,) = self._type_vectors.rows(types.keys, embed)
        return self.network(
            type_vectors, features.type_ids, self._place_vectors, features.of_places, atoms.passages
        )

    def state(self) -> State:
        state = State()
        for name in ("featurizer", "feature_keys", "network", "hyphenation"):
            if (part := getattr(self, name)) is not None:
                state.put_part(name, part.state())
        return state

    @classmethod
    def from_state(cls, state: State) -> "Segmenter":
        featurizer = Featurizer.from_state(state.part("featurizer"))
        feature_keys = KeySet.from_state(state.part("feature_keys"))
        network = Network.from_state(state.part("network"), len(feature_keys))
        hyphenation = None
        if "hyphenation" in state.meta:
            hyphenation = Hyphenation.from_state(state.part("hyphenation"), featurizer.word_classes)
        return cls(featurizer, feature_keys, network, hyphenation)


def _is_near_script(kinds: Array, positions: Array, split_kinds: Array) -> Array:
    """Whether a character of a script without spaces comes shortly before each position."""
    nearby = np.maximum(kinds.take(positions[:, None] - np.arange(1, 9), mode="clip"), SPACE)
    return np.asarray((split_kinds[nearby] & (nearby > LOWER)).any(axis=1))


def _atoms_before(atoms: Atoms, positions: Array) -> Array:
    """The last that ends by each position. With none it is -1, where a sentence ends anyway."""
    return atoms.ends.searchsorted(positions, "right") - 1


def _spans_inside(spans: list[_Span], starts: Array, ends: Array, view: CleanText) -> Array:
    """Those that lie inside a token, as positions in the source."""
    span_starts, span_ends = np.array(spans).T
    is_inside = span_ends < ends[starts.searchsorted(span_starts) - 1]
    return np.array(view.spans(span_starts[is_inside], span_ends[is_inside])).T


@kernel
def _decide(
    logits: Array, allowed: Array, atom_starts: Array, atom_ends: Array, starts: Array, ends: Array,
    odds: Array,
) -> int:  # fmt: skip
    """Takes the best allowed decision after each atom. Gives the number of tokens."""
    count = first = 0
    for atom in range(len(allowed)):
        choices = allowed[atom] if allowed[atom] else TOKEN_END
        ends_token = logits[atom, 1] if choices & TOKEN_END else -np.inf
        ends_sentence = logits[atom, 2] if choices & SENTENCE_END else -np.inf
        # A decision that is forced ignores the logits, which a damaged model may make NaN.
        if not choices & INSIDE or max(ends_token, ends_sentence) > logits[atom, 0]:
            starts[count], ends[count] = atom_starts[first], atom_ends[atom]
            odds[count] = ends_sentence - ends_token if choices & TOKEN_END else np.inf
            count, first = count + 1, atom + 1
    return count


def _sentence_offsets(odds: Array) -> tuple[Array, list[int]]:
    """The offsets and the cuts. A sentence that is too long ends at its likeliest place."""
    is_last = odds > 0
    offsets = _offsets(is_last)
    if len(odds) <= MAX_SENTENCE_TOKENS:
        return offsets, []
    cuts = []
    for sentence in (lengths_of(offsets) > MAX_SENTENCE_TOKENS).nonzero()[0].tolist():
        first, stop = offsets[sentence : sentence + 2].tolist()
        while stop - first > MAX_SENTENCE_TOKENS:
            cuts.append(first)
            earliest = first + MAX_SENTENCE_TOKENS // 8
            first = earliest + int(odds[earliest : first + MAX_SENTENCE_TOKENS].argmax()) + 1
            is_last[first - 1] = True
    return _offsets(is_last) if cuts else offsets, cuts


def _offsets(is_last: Array) -> Array:
    return np.concatenate([[0], is_last.nonzero()[0] + 1])
