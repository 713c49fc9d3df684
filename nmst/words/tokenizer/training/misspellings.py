"""Multiword tokens that a treebank marks as misspelt, such as `wont` and `its`.

They are few, and often spelled like ordinary words. So their expansions never apply to other
forms, and they get more examples, from which their neighbours can tell the two apart.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.words.tokenizer.gold import GoldTokens
from nmst.words.tokenizer.training.clitics import Example

_TYPO = re.compile(rb"Typo=Yes")
_OPEN_CLASSES = re.compile(rb"(?m)^(?:NOUN|ADJ|VERB)$")
_TOKEN = re.compile(r"\w+(?:'\w+)?|[^\w\s]")
_MAX_CHARACTERS = 8_000_000  # of the plain text
_FEWEST_USES = 5  # of a misspelling that is learned, though it is a common word too
_NONWORD_RATIO = 20  # a form that is so much rarer than its contraction is no word
# Further examples, for each use in the treebank.
_MULTIWORD_EXAMPLES, _WORD_EXAMPLES, _COUNTEREXAMPLES = 10, 4, 8


class Misspellings:
    def __init__(
        self, train: Sentences, tokens: GoldTokens, forms: Strings, paragraphs: Sequence[str]
    ):
        """`forms` are those of the `tokens`, normalised."""
        self._train, self._tokens, self._paragraphs = train, tokens, paragraphs
        self._forms, self._is_multiword = forms.to_list(), np.diff(tokens.word_offsets) > 1
        marked = tokens.word_offsets.searchsorted(train.column("feats").holding(_TYPO), "right") - 1
        self._typos = np.unique(marked[self._is_multiword[marked]]).tolist()
        self.uses = Counter(self._forms[token] for token in self._typos)
        self._word_uses = Counter(forms[~self._is_multiword].to_list())

    @cached_property
    def _text(self) -> list[str]:
        stride = 1 + sum(map(len, self._paragraphs)) // _MAX_CHARACTERS
        paragraphs = self._paragraphs[::stride] if self._typos else []
        return _TOKEN.findall("\n".join(paragraphs).replace("’", "'"))

    @cached_property
    def _text_uses(self) -> Counter[str]:
        return Counter(map(str.lower, self._text))

    def misleading(self) -> list[int]:
        """The rare ones that plain text shows to be mostly words: `cars`, and not `car's`."""
        uses = self._text_uses
        as_contractions = {form.replace("'", ""): n for form, n in uses.items() if "'" in form}
        rare = [token for token in self._typos if self.uses[self._forms[token]] < _FEWEST_USES]
        return [t for t in rare if uses[self._forms[t]] > as_contractions.get(self._forms[t], 0)]

    def further_forms(self, examples: Sequence[Example]) -> list[Example]:
        """The treebank's contractions without their apostrophes, where that makes no word."""
        uses, present, further = self._text_uses, set(self._forms), []
        for form, words in dict.fromkeys(examples):
            bare = form.replace("'", "")
            is_no_word = uses[form] > _NONWORD_RATIO * max(uses[bare], 1) and len(bare) > 3
            if is_no_word and bare not in present:
                further.append((bare, tuple(word.replace("'", "") for word in words)))
        return further

    def plain_examples(self, rng: np.random.Generator) -> tuple[list[str], list[int]]:
        """Three tokens for each example, and a token of the treebank that has its analysis.

        Edited text has `it's` where a careless writer's `its` is multiword, and `its` where not.
        """
        misspelt = {self._forms[token]: token for token in self._typos}
        models, quotas = {}, {}
        for token, form in enumerate(self._forms):
            bare = form.replace("'", "")
            if form in misspelt and not self._is_multiword[token]:
                models[form], quotas[form] = token, _WORD_EXAMPLES * self._word_uses[form]
            elif bare != form and bare in misspelt and self._is_multiword[token]:
                models[form], quotas[form] = misspelt[bare], _MULTIWORD_EXAMPLES * self.uses[bare]
        text, trigrams, like = self._text, [], []
        places = [place for place in range(1, len(text) - 1) if text[place].lower() in models]
        for place in rng.permutation(places).tolist():
            if quotas[form := text[place].lower()]:
                quotas[form] -= 1
                trigrams += [text[place - 1], text[place].replace("'", ""), text[place + 1]]
                like.append(models[form])
        return trigrams, like

    def counterexamples(
        self, neighbour_tags: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Misspelt tokens, and places of ordinary words at which each would be one too.

        So `wont` is expanded in `I wont go`, but not in `as is her wont`.
        """
        typos = np.array([t for t in self._typos if not self._word_uses[self._forms[t]]], np.int64)
        words = np.flatnonzero(~self._is_multiword)
        places = words[self._train.tags()[self._tokens.word_offsets[words]].holding(_OPEN_CLASSES)]
        # Leave out the pairs of tags between which such tokens do stand.
        pairs = (neighbour_tags[:, 0] << np.uint64(16)) + neighbour_tags[:, 1]
        taken, counts = np.unique(pairs[typos], return_counts=True)
        places = places[~np.isin(pairs[places], taken[counts > 1])]
        if not len(places):
            return typos[:0], places
        typos = typos.repeat(_COUNTEREXAMPLES)
        return typos, rng.choice(places, len(typos))
