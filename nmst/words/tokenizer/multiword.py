"""Expands multiword tokens, such as `can't` and `del`, into their words."""

import html
import re
import unicodedata
from functools import lru_cache
from itertools import accumulate, pairwise
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, filled
from nmst.core.hashing import HashIndex, distinct
from nmst.core.memo import Memo
from nmst.core.spelling import fold
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.words.cleaning import clean
from nmst.words.edit_rules import EditRules, Rule
from nmst.words.markup import ENTITY

HOST = ""  # among the words of an expansion, the one that its edit rule makes
CASE_CONTEXT = 1  # the column of a token's contexts that says whether it is in lower case

_MAX_TOKEN_BYTES = 200
_MEMO_BITS = 16
_CACHED_EXPANSIONS = 1 << 14
_SPACE = re.compile(b" ")
_ENTITY = re.compile(ENTITY)


class Expansion(NamedTuple):
    """An edit rule makes the host of the token, and fixed words, or clitics, stand round it."""

    rule: Rule
    words: tuple[str, ...]


class Spellings(NamedTuple):
    """What the choice of an expansion needs to know about some tokens."""

    hashes: Array  # of their normalised forms
    is_lower_case: Array
    tags: Array  # the commonest that each has in the treebank, as a number; 0 if unknown


def folded(text: str) -> str:
    """As a reader sees it, in plain typography."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]).strip() or entity[0], text)
    return text if text.isascii() else fold(clean(text))


def normalised(text: str) -> str:
    return folded(text).lower()


def contexts_of(spellings: Spellings, offsets: Array, chosen: Array, *, has_tags: bool) -> Array:
    """For the `chosen` tokens, as EditRules takes them: their case, and their neighbours."""
    sentences = offsets.searchsorted(chosen, "right")
    neighbours = np.array([chosen - 1, chosen + 1]).T
    is_present = np.array([chosen > offsets[sentences - 1], chosen + 1 < offsets[sentences]]).T
    contexts = np.zeros((len(chosen), 6 if has_tags else 4), np.uint64)
    contexts[:, CASE_CONTEXT] = spellings.is_lower_case[chosen]
    contexts[:, 2:4] = spellings.hashes.take(neighbours, mode="clip") * is_present
    if has_tags:
        tags = spellings.tags.take(neighbours, mode="clip").astype(np.uint64) + np.uint64(1)
        contexts[:, 4:] = (tags << np.uint64(8)) * is_present
    return contexts


class Expander:
    """A classifier picks an expansion for each token, or none. Threads may share it."""

    def __init__(
        self, rules: EditRules, words: list[tuple[str, ...]], tags: Array, ambiguous: Strings | None
    ):
        """Expansion i has rule i and `words[i]`. `tags` is empty, or has one for each known word.

        A token's neighbours are weighed if it is `ambiguous`, or would be expanded on its own.
        None stands for all tokens.
        """
        self.rules, self.words, self.tags, self.ambiguous = rules, words, tags, ambiguous
        self._ambiguous = None if ambiguous is None else HashIndex(ambiguous.hashes())
        # The signs that a word may follow, like a quotation mark; not the apostrophe of `parents'`.
        self._inner_signs = {w for parts in words for w in parts[:-1] if w and not w.isalnum()}
        self._memo = Memo(_MEMO_BITS)
        self._expanded = lru_cache(_CACHED_EXPANSIONS)(self._expand_token)

    @property
    def expansions(self) -> list[Expansion]:
        return list(map(Expansion, self.rules.rules, self.words))

    def expand(self, forms: Strings, offsets: Array) -> tuple[Array, Strings]:
        """For each token -1, or its index into the other result: words joined by tabs."""
        *columns, may_expand = self._memo.rows(
            forms.hashes(), lambda new: self._describe(forms[new])
        )
        indices, (candidates,) = filled(len(forms), -1, np.int64), may_expand.nonzero()
        if not len(candidates):
            return indices, forms[:0]
        contexts = contexts_of(
            Spellings(*columns), offsets, candidates, has_tags=len(self.tags) > 0
        )
        choices = self.rules.choose(forms[candidates].map(normalised), contexts)
        chosen, choices = candidates[choices > 0], choices[choices > 0]
        firsts, indices[chosen] = distinct(forms.hashes()[chosen] + choices.astype(np.uint64))
        pairs = zip(forms[chosen[firsts]].to_list(), choices[firsts].tolist(), strict=True)
        return indices, Strings.from_list([self._expanded(*pair) for pair in pairs])

    def _describe(self, forms: Strings) -> list[Array]:
        """The columns of Spellings, and which tokens may be multiword."""
        types, ids = forms.distinct()
        normal, spellings = spell(types, self.rules, self.tags)
        may_expand = types.sizes <= _MAX_TOKEN_BYTES
        if b" " in types.lines():
            may_expand[types.holding(_SPACE)] = False
        if self._ambiguous is not None:
            is_ambiguous = self._ambiguous.find(spellings.hashes) >= 0
            may_expand &= is_ambiguous | (self.choose_alone(normal, spellings.is_lower_case) > 0)
        return [column[ids] for column in (*spellings, may_expand)]

    def choose_alone(self, normal: Strings, is_lower_case: Array | bool) -> Array:
        """The expansions of normalised forms, with no regard to their neighbours."""
        contexts = np.zeros((len(normal), 2), np.uint64)
        contexts[:, CASE_CONTEXT] = is_lower_case
        return self.rules.choose(normal, contexts)

    def _expand_token(self, form: str, choice: int) -> str:
        """The host is expanded too where a sign shows a joint: in `shouldn't've`, or at a quote."""
        words, place = self._apply(form, choice), self.words[choice].index(HOST)
        host = words[place]
        if not host.isalnum():
            normal = normalised(host)
            (choice,) = self.choose_alone(Strings.from_list([normal]), normal == folded(host))
            rule = self.rules.rules[choice]
            if choice and not (rule.old_prefix + rule.old_suffix).isalnum():
                words[place : place + 1] = self._apply(host, choice)
            elif place and fold(host[0]) in self._inner_signs and host[1:2].isalnum():
                words[place : place + 1] = host[0], host[1:]
        return "\t".join(words)

    def _apply(self, form: str, choice: int) -> list[str]:
        normal = normalised(form)
        host = unicodedata.normalize("NFC", self.rules.rules[choice].apply(normal))
        words = [word or host for word in self.words[choice]]
        if "".join(words) == normal:
            return _cut_like(form, words)
        return _cased_like(clean(form), words)

    def state(self) -> State:
        state = State({}, {"tags": self.tags})
        state.put_part("rules", self.rules.state())
        state.put_strings("words", Strings.from_list(map("\t".join, self.words)))
        if self.ambiguous is not None:
            state.put_strings("ambiguous", self.ambiguous)
        return state

    @classmethod
    def from_state(cls, state: State) -> "Expander":
        rules = EditRules.from_state(state.part("rules"))
        words = [tuple(line.split("\t")) for line in state.strings("words").to_list()]
        tags = state.array("tags", np.uint8, (None,))
        if len(words) != len(rules.rules) or any(len(parts) < 2 for parts in words[1:]):
            raise ValueError("the expansions do not match their rules")
        if len(tags) not in (0, len(rules.known)):
            raise ValueError("the tags do not match their words")
        if any("\r" in word for parts in words for word in parts):
            raise ValueError("an expansion holds a value that no column can")
        if any(HOST not in parts for parts in words):
            raise ValueError("an expansion has no host")
        ambiguous = state.strings("ambiguous") if "ambiguous" in state.arrays else None
        return cls(rules, words, tags, ambiguous)


def spell(forms: Strings, rules: EditRules, known_tags: Array) -> tuple[Strings, Spellings]:
    """Their normalised forms, and their Spellings. `known_tags` are those of `rules.known`."""
    as_read = forms.map(folded)
    normal = as_read.lower()
    tags = np.zeros(len(forms), np.uint8)
    if len(known_tags):
        ids = rules.find(normal)
        tags = known_tags[ids] * (ids >= 0)
    return normal, Spellings(normal.hashes(), normal.hashes() == as_read.hashes(), tags)


def _cut_like(form: str, words: list[str]) -> list[str]:
    """The user's own characters, cut where the normalised words are."""
    cuts = list(accumulate(map(len, words), initial=0))
    if cuts[-1] != len(form) or not (form.isascii() or clean(form) == form):
        places = {len(normalised(form[:end])): end for end in range(len(form) + 1)}
        if not places.keys() >= set(cuts):
            return words
        cuts = [0, *(places[cut] for cut in cuts[1:])]
    pieces = [form[start:end] for start, end in pairwise(cuts)]
    return pieces if all(pieces) else words


def _cased_like(form: str, words: list[str]) -> list[str]:
    if form.isupper() and len(form) > 1:
        words = [word.upper() for word in words]
    else:
        form = unicodedata.normalize("NFC", form)
        kept = len(commonprefix([normalised(form), words[0]]))  # noqa: RUF071
        first = form[:kept] + words[0][kept:]
        words = [first[0].upper() + first[1:] if form[0].isupper() else first, *words[1:]]
    return [unicodedata.normalize("NFC", word) for word in words]
