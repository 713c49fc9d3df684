"""A dictionary of the training words, with edit rules and analogies for all others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nmst.core.arrays import Array, filled
from nmst.core.hashing import distinct
from nmst.core.memo import Memo
from nmst.core.sentences import Sentences
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.words.edit_rules.classifier import EditRules, Evidence
from nmst.words.edit_rules.keys import tagged_keys
from nmst.words.lemmatizer.analogies import Analogies
from nmst.words.lemmatizer.boundaries import Boundaries
from nmst.words.lemmatizer.table import HashTable, paired
from nmst.words.lemmatizer.tagged_words import CASINGS, TaggedWords, caseless_keys, recased

if TYPE_CHECKING:
    from nmst.words.lemmatizer.lexicon import Lexicon

_MEMO_BITS, _MEMO_BYTES = 16, 48  # the cache holds 2**16 guesses, of up to 48 bytes each

_Entries = tuple[Array, Array]  # keys and values


@dataclass(frozen=True, eq=False)
class Lemmatizer:
    """Threads may share it."""

    by_tag: HashTable  # from a form and its tag, to an index into `known`
    by_analysis: HashTable  # likewise with all its tag columns, where that gives another lemma
    casing: HashTable  # how a new word is recased before it is edited
    rules: EditRules  # they make plain lemmas, without the signs of `boundaries`
    tags: Array  # (T,) the hashes of the tags in training, sorted
    tags_agree: Array  # (T, T) whether a form mostly has one lemma with both; or (0, 0)
    analogies: Analogies | None = None
    boundaries: Boundaries | None = None

    @property
    def known(self) -> Strings:
        return self.boundaries.lemmas if self.boundaries else self.rules.known

    @staticmethod
    def train(
        train: Sentences,
        old: "Lemmatizer | None" = None,
        lexicon: "Lexicon | None" = None,
        paragraphs: Sequence[str] = (),
    ) -> "Lemmatizer | None":
        """Adds to what `old` knows. A treebank without lemmas gives `old` itself.

        `paragraphs` are plain text. Lemmas that occur there are preferred to invented ones.
        """
        from nmst.words.lemmatizer.training import train_lemmatizer  # parsing needs none of it

        return train_lemmatizer(train, old, lexicon, paragraphs)

    def lemmas(self, sentences: Sentences) -> Strings:
        """A lemma for each word, from FORM, UPOS, XPOS and FEATS."""
        words = TaggedWords.of(sentences)
        ids = filled(len(words.forms), -1, np.int32)
        self._look_up(ids, words.forms, words)
        (missing,) = (ids < 0).nonzero()
        if not len(missing):
            return self.known[ids]
        hashes, analyses = words.forms.hashes()[missing], words.analyses[missing]
        keys = paired(paired(hashes, analyses), words.is_first[missing])
        firsts, type_ids = distinct(keys)
        ids[missing] = len(self.known) + type_ids
        guesses = self._cached_guesses(words, missing[firsts], keys[firsts])
        return _rows_of(self.known, guesses, ids)

    def _look_up(self, ids: Array, forms: Strings, words: TaggedWords) -> None:
        """Fills in the `ids` that are -1, for these spellings of the words."""
        self.by_analysis.fill_missing(ids, forms.hashes(), words.analyses)
        self.by_tag.fill_missing(ids, forms.hashes(), words.tags)

    @cached_property
    def _memo(self) -> Memo:
        return Memo(_MEMO_BITS)

    def _cached_guesses(self, words: TaggedWords, chosen: Array, keys: Array) -> Strings:
        """`guess` for the chosen words, with a cache, since a text repeats its names and terms."""

        def padded_guesses(new: Array) -> tuple[Array, Array]:
            lemmas = self.guess(words[chosen[new]])
            positions = lemmas.starts[:, None] + np.arange(_MEMO_BYTES)
            return lemmas.data.take(positions, mode="clip"), lemmas.sizes.astype(np.int32)

        rows, sizes = self._memo.rows(keys, padded_guesses)
        starts = _MEMO_BYTES * np.arange(len(rows))
        lemmas = Strings(rows.ravel(), starts, starts + sizes)
        (too_long,) = (sizes > _MEMO_BYTES).nonzero()
        if not len(too_long):
            return lemmas
        indices = np.arange(len(lemmas))
        indices[too_long] = len(lemmas) + np.arange(len(too_long))
        return Strings.concatenate([lemmas, self.guess(words[chosen[too_long]])])[indices]

    def guess(self, written: TaggedWords) -> Strings:
        """Tries the dictionary with other spellings of each word, and then edits it."""
        words = written.normalised()
        lower = words.forms.lower()
        casings = self.casing.get(words.case_keys(lower))
        casings = np.where(casings >= 0, casings, self.casing.get(words.tags))
        forms = recased(words.forms, lower, casings)
        ids = filled(len(forms), -1, np.int32)
        self._look_up(ids, words.forms, words)
        self._look_up(ids, forms, words)
        self.by_tag.fill_missing(ids, ~lower.hashes(), words.tags)  # as in `caseless_keys`

        (new,) = (ids < 0).nonzero()
        edited = self._edited(forms[new], words[new]).composed()
        ids[new] = self.rules.find(edited)
        # If the edit gives no known lemma, yet the form is known, its tag is probably wrong.
        doubtful = new[ids[new] < 0]
        if len(doubtful) and len(self.tags_agree):
            ids[doubtful] = self._look_up_with_other_tags(lower[doubtful], words.tags[doubtful])
        is_new = ids[new] < 0
        new, edited = new[is_new], edited[is_new]
        if self.boundaries:
            edited = self.boundaries.restored(edited, words.tags[new])
        ids[new] = len(self.known) + np.arange(len(new))
        lemmas = _rows_of(self.known, edited, ids)
        return lemmas.replaced(lemmas.sizes == 0, written.forms)

    def lemmas_by_tag(self, lower: Strings) -> Array:
        """(N, T): the id of each lower-case form's lemma with each tag, or -1."""
        return self.by_tag.get(caseless_keys(lower.hashes()[:, None], self.tags))

    def _look_up_with_other_tags(self, lower: Strings, tags: Array) -> Array:
        rows = np.minimum(self.tags.searchsorted(tags), len(self.tags) - 1)
        is_usable = self.tags_agree[rows] & (self.tags[rows] == tags)[:, None]
        return np.asarray(np.where(is_usable, self.lemmas_by_tag(lower), -1).max(axis=1))

    def _edited(self, forms: Strings, words: TaggedWords) -> Strings:
        """The plain lemmas of the forms, by rule or analogy, given the tags of these words."""
        rules, contexts = self.rules, words.contexts(detailed=self.analogies is not None)
        if self.analogies is None:
            return rules.apply(forms, rules.choose(forms, contexts))
        suggestions = self.analogies.suggestions(forms, contexts, rules.known)
        choices = rules.choose(forms, contexts, suggestions)
        is_rule = choices < len(rules.rules)
        edited = rules.apply(forms, choices * is_rule)
        if np.count_nonzero(is_rule) == len(forms):
            return edited
        rows = np.where(is_rule, np.arange(len(forms)), len(forms) + choices - len(rules.rules))
        return Strings.concatenate([edited, suggestions.results])[rows]

    def state(self) -> State:
        tagged, rule_tags, in_text = self.rules.evidence
        likely_forms, likely_lemmas = _likely_entries(self.analogies, self.tags, self.rules)
        state = State({}, {"tags": self.tags, "tags_agree": self.tags_agree})
        state.arrays.update(rule_tags=rule_tags, in_text=in_text)
        state.put_part("by_tag", self.by_tag.state(likely_forms))
        state.put_part("tagged", HashTable(tagged, np.zeros(len(tagged))).state(likely_lemmas))
        for name in ("by_analysis", "casing", "rules", "analogies", "boundaries"):
            if part := getattr(self, name):
                state.put_part(name, part.state())
        return state

    @classmethod
    def from_state(cls, state: State) -> "Lemmatizer":
        rules = EditRules.from_state(state.part("rules"))
        if not (count := len(rules.known)):
            raise ValueError("the lemmatiser has no lemmas")
        analogies = boundaries = None
        if "analogies" in state.meta:
            analogies = Analogies.from_state(state.part("analogies"), count)
            if "boundaries" in state.meta:
                boundaries = Boundaries.from_state(state.part("boundaries"), rules.known, analogies)
        tags, in_text = (state.array(name, np.uint64, (None,)) for name in ("tags", "in_text"))
        size = len(tags) if len(state.arrays["tags_agree"]) else 0
        tags_agree = state.array("tags_agree", bool, (size, size))
        rule_tags = state.array("rule_tags", np.uint64, (len(rules.rules),))
        likely_forms, likely_lemmas = _likely_entries(analogies, tags, rules)
        tagged = HashTable.from_state(state.part("tagged"), 1, likely_lemmas).keys
        return cls(
            HashTable.from_state(state.part("by_tag"), count, likely_forms),
            HashTable.from_state(state.part("by_analysis"), count),
            HashTable.from_state(state.part("casing"), len(CASINGS)),
            rules.with_evidence(Evidence(tagged, rule_tags, in_text)),
            tags,
            tags_agree,
            analogies,
            boundaries,
        )


def _likely_entries(
    words: Analogies | None, tags: Array, rules: EditRules
) -> tuple[_Entries, _Entries]:
    """The entries of `by_tag`, and the tagged lemmas, that can be rebuilt from the training words.

    A model file need not hold these: see `HashTable.state`.
    """
    if words is None or not len(tags):
        nothing = np.empty(0, np.uint64), np.empty(0, np.int32)
        return nothing, nothing
    # The words keep only the low bits of each tag's hash.
    by_low_bits = np.zeros(1 << 16, np.uint64)
    by_low_bits[tags.astype(np.uint16)] = tags
    tags = by_low_bits[words.contexts[:, 0]]
    form_keys = [
        paired(words.forms.hashes(), tags),
        caseless_keys(words.forms.lower().hashes(), tags),
    ]
    lemma_keys = tagged_keys(rules.known_index.keys[words.lemma_ids], tags)
    return (
        (np.concatenate(form_keys), np.tile(words.lemma_ids, 2)),
        (lemma_keys, np.zeros(len(lemma_keys), np.int32)),
    )


def _rows_of(first: Strings, second: Strings, rows: Array) -> Strings:
    """`concatenate([first, second])[rows]`, without copying all of `first`, which may be huge."""
    is_first = rows < len(first)
    needed = Strings.joined(first[rows[is_first]])
    indices = rows + (len(needed) - len(first))
    indices[is_first] = np.arange(len(needed))
    return Strings.concatenate([needed, second])[indices]
