"""From atoms to the network's input, with what a language's data has taught about its writing."""

from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.words.tokenizer.atoms import Atoms
from nmst.words.tokenizer.characters import KINDS
from nmst.words.tokenizer.constraints import constrain
from nmst.words.tokenizer.features import LINE_BREAK, LINE_BREAK_COLUMN, Features, atom_features
from nmst.words.tokenizer.lexicon import Lexicon
from nmst.words.tokenizer.word_classes import WordClasses


@dataclass(frozen=True, eq=False)
class Featurizer:
    split_kinds: Array  # bool (KINDS,): each character of these kinds is an atom
    has_spaces: bool  # between most words
    tokens_hold_spaces: bool
    short_words: frozenset[str]  # these end no domain
    word_classes: WordClasses
    lexicon: Lexicon | None

    def __call__(self, atoms: Atoms, line_ends: Array) -> tuple[Features, Array]:
        """The features, and the decisions that are allowed after each atom.

        `line_ends` are the atoms that a line break follows, if the writer meant it.
        """
        allowed, touches_next = constrain(
            atoms, has_spaces=self.has_spaces, tokens_hold_spaces=self.tokens_hold_spaces
        )
        features = atom_features(atoms, touches_next)
        features.of_places[line_ends, LINE_BREAK_COLUMN] = LINE_BREAK
        if self.lexicon:
            of_words = self.lexicon.features(atoms, self.split_kinds)
            features = features._replace(of_places=np.hstack([features.of_places, of_words]))
        return features, allowed

    def state(self) -> State:
        state = State(
            {"has_spaces": self.has_spaces, "tokens_hold_spaces": self.tokens_hold_spaces}
        )
        state.meta["short_words"] = " ".join(sorted(self.short_words))
        state.arrays["split_kinds"] = np.flatnonzero(self.split_kinds).astype(np.int32)
        state.put_part("word_classes", self.word_classes.state())
        if self.lexicon:
            state.put_part("lexicon", self.lexicon.state())
        return state

    @classmethod
    def from_state(cls, state: State) -> "Featurizer":
        split_kinds = np.zeros(KINDS, bool)
        split_kinds[state.indices("split_kinds", (None,), 0, KINDS)] = True
        return cls(
            split_kinds,
            bool(state.meta["has_spaces"]),
            bool(state.meta["tokens_hold_spaces"]),
            frozenset(state.meta["short_words"].split()),
            WordClasses.from_state(state.part("word_classes")),
            Lexicon.from_state(state.part("lexicon")) if "lexicon" in state.meta else None,
        )
