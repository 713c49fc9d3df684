"""Learns the expansions of multiword tokens, and where each applies."""

import zlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.words.edit_rules import EditRules, Rule
from nmst.words.tokenizer.gold import GoldTokens
from nmst.words.tokenizer.multiword import (
    CASE_CONTEXT,
    HOST,
    Expander,
    Expansion,
    contexts_of,
    normalised,
    spell,
)
from nmst.words.tokenizer.training.clitics import Example, clitic_examples
from nmst.words.tokenizer.training.misspellings import Misspellings

_MIN_FORMS = 3  # an expansion that fewer forms share applies to those forms alone
_MAX_KNOWN_WORDS = 8000
_KNOWN_WORDS_PER_RULE = 1500  # for each expansion that applies to new forms, and once more
_COMMON_SHARE = 0.05  # of all tokens; where more are multiword, any token's neighbours count
_NO_EXPANSION, _SKIPPED = 0, -1


class _Examples(NamedTuple):
    forms: Strings
    contexts: Array
    golds: Array  # the number of each one's expansion

    def elsewhere(self, forms: Strings, places: Array, golds: Array) -> "_Examples":
        """Other tokens, in lower case, among the neighbours of these at some `places`."""
        contexts = self.contexts[places]
        contexts[:, CASE_CONTEXT] = True
        return _Examples(forms, contexts, golds)


def train_expander(
    train: Sentences, old: Expander | None = None, paragraphs: Sequence[str] = ()
) -> Expander | None:
    """Adds to what `old` knows. None for a treebank without multiword tokens."""
    tokens, words = GoldTokens.of(train), train.column("form").map(normalised)
    forms, is_multiword = tokens.forms.map(normalised), np.diff(tokens.word_offsets) > 1
    if not is_multiword.any() and old is None:
        return None
    misspellings = Misspellings(train, tokens, forms, paragraphs)
    is_slip = _annotation_slips(forms, is_multiword)
    is_slip[misspellings.misleading()] = True
    multiwords = np.flatnonzero(is_multiword & ~is_slip)
    examples = [
        (forms.text(token), tuple(words[slice(*tokens.word_offsets[token : token + 2])].to_list()))
        for token in multiwords.tolist()
    ]
    single_words = dict.fromkeys(forms[~is_multiword].to_list())
    with_clitics = clitic_examples(dict.fromkeys(examples), single_words, paragraphs)
    misspelt = misspellings.further_forms(examples)
    found = with_clitics + misspelt

    # Each example has the expansions that fit it as options, where nothing else is known.
    options = {example: _expansions(*example) for example in examples}
    options |= {example: _expansions(*example)[:1] for example in with_clitics}
    misspelt += [example for example in options if example[0] in misspellings.uses]
    options |= {example: [_own_expansion(*example)] for example in misspelt}
    expansions, numbers = _numbered_expansions(options, list(single_words), old)
    golds = np.where(is_slip, _SKIPPED, _NO_EXPANSION)
    golds[multiwords] = [numbers[example] for example in examples]

    rules = [expansion.rule for expansion in expansions]
    hosts = Strings.from_list(word for _, parts in [*examples, *found] for word in parts)
    known, uses, tags = _known_words(train, words, hosts, rules, old)
    vocabulary, rng = EditRules([Rule()], known, np.zeros(1, np.float32)), np.random.default_rng(0)

    def described(written: Strings, offsets: Array, chosen: Array, golds: Array) -> _Examples:
        normal, spellings = spell(written, vocabulary, tags)
        contexts = contexts_of(spellings, offsets, chosen, has_tags=len(tags) > 0)
        return _Examples(normal[chosen], contexts, golds)

    own = described(tokens.forms, tokens.offsets, np.arange(len(forms)), golds)
    trigrams, like = misspellings.plain_examples(rng)
    middles = np.arange(1, len(trigrams), 3)
    typos, word_places = misspellings.counterexamples(own.contexts[:, -2:], rng)
    found_forms = Strings.from_list(form for form, _ in found)
    found_golds = np.array([numbers[example] for example in found], np.int64)
    parts = [
        own,
        described(Strings.from_list(trigrams), np.array([0, len(trigrams)]), middles, golds[like]),
        own.elsewhere(forms[typos], word_places, np.full(len(typos), _NO_EXPANSION)),
        own.elsewhere(found_forms, rng.integers(len(forms), size=len(found)), found_golds),
    ]
    forms = Strings.concatenate([part.forms for part in parts])
    contexts = np.vstack([part.contexts for part in parts])
    golds = np.concatenate([part.golds for part in parts])
    model = EditRules.train(rules, known, uses, forms, contexts, golds, old.rules if old else None)
    expander = Expander(model, [expansion.words for expansion in expansions], tags, None)
    if is_multiword.mean() > _COMMON_SHARE and old is None:
        return expander
    return Expander(model, expander.words, tags, _ambiguous(expander, forms[golds > 0], old))


def _annotation_slips(forms: Strings, is_multiword: Array) -> Array:
    """Tokens that are alone in going against others of their form, and would mislead."""
    _, ids = forms.distinct()
    readings = 2 * ids + is_multiword
    counts = np.bincount(readings, minlength=2 * len(forms))
    return np.asarray((counts[readings] == 1) & (counts[readings ^ 1] > 0))


def _numbered_expansions(
    options: dict[Example, list[Expansion]], single_words: list[str], old: Expander | None
) -> tuple[list[Expansion], dict[Example, int]]:
    """All expansions, with those of `old` first, and the number of each example's."""
    nothing = Expansion(Rule(), (HOST,))
    numbers = {expansion: n for n, expansion in enumerate(old.expansions if old else [nothing])}
    multiwords = {example: listed for example, listed in options.items() if len(example[1]) > 1}
    best = _best_expansions(multiwords, list({*single_words, *(form for form, _ in options)}))
    for example in multiwords if old else ():  # an old expansion that fits is strengthened
        best[example] = next((e for e in _expansions(*example) if e in numbers), best[example])
    chosen = {pair: numbers.setdefault(best.get(pair, nothing), len(numbers)) for pair in options}
    return list(numbers), chosen


def _best_expansions(
    options: dict[Example, list[Expansion]], forms: list[str]
) -> dict[Example, Expansion]:
    """For each example, the expansion that is right for the largest share of the forms it fits.

    So `we'll` teaches the ending `'ll`, and not the beginning `we`.
    """
    form_counts = Counter(option for listed in options.values() for option in listed)
    reliabilities = dict.fromkeys(form_counts, 0.0)
    for option, count in form_counts.items():
        if count >= _MIN_FORMS:
            prefix, suffix = option.rule.old_prefix, option.rule.old_suffix
            fitting = [form for form in forms if form.endswith(suffix) and form.startswith(prefix)]
            with_stem = sum(len(form) > len(prefix + suffix) for form in fitting)
            reliabilities[option] = count / (with_stem + 1)
    best = {pair: max(listed, key=reliabilities.__getitem__) for pair, listed in options.items()}
    uses = Counter(best.values())
    for (form, words), option in best.items():
        if uses[option] < _MIN_FORMS:
            best[form, words] = _own_expansion(form, words)
    return best


def _own_expansion(form: str, words: tuple[str, ...]) -> Expansion:
    """One that fits no other form."""
    return Expansion(Rule("", "", form, words[0], False), (HOST, *words[1:]))


def _expansions(form: str, words: tuple[str, ...]) -> list[Expansion]:
    """One with each word as the host."""
    expansions = []
    for i, word in enumerate(words):
        before, after = "".join(words[:i]), "".join(words[i + 1 :])
        is_plain_cut = before + word + after == form
        rule = Rule(before, "", after) if is_plain_cut else Rule.between(form, word)
        expansions.append(Expansion(rule, (*words[:i], HOST, *words[i + 1 :])))
    return expansions


def _known_words(
    train: Sentences, words: Strings, hosts: Strings, rules: list[Rule], old: Expander | None
) -> tuple[Strings, Array, Array]:
    """The commonest words and hosts, with their counts and their commonest tags."""
    old_words = old.rules.known if old else words[:0]
    known, ids = Strings.concatenate([old_words, words, hosts]).distinct()
    word_ids, host_ids = np.split(ids[len(old_words) :], [len(words)])
    uses = np.maximum(*(np.bincount(part, minlength=len(known)) for part in (word_ids, host_ids)))
    uses[ids[: len(old_words)]] += 2

    tag_names, tag_ids = train.tags().distinct()
    numbers = np.array(
        [1 + zlib.crc32(tag.encode()) % 255 for tag in tag_names.to_list()], np.uint8
    )
    pairs, counts = np.unique(
        word_ids.astype(np.int64) * 256 + numbers[tag_ids], return_counts=True
    )
    pairs, tags = pairs[np.argsort(counts, kind="stable")], np.zeros(len(known), np.uint8)
    tags[pairs // 256] = pairs % 256  # the commonest is written last
    if old and len(old.tags):
        tags[ids[: len(old_words)]] = old.tags

    limit = min(_KNOWN_WORDS_PER_RULE * sum(rule.has_stem for rule in rules), _MAX_KNOWN_WORDS)
    worth = uses + np.isin(np.arange(len(known)), host_ids) / 2
    worth[ids[: len(old_words)]] = np.inf
    kept = np.argsort(-worth, kind="stable")[: max(limit, len(old_words) + limit // 4)]
    kept = kept[np.argsort(known[kept].to_list())]  # sorted words compress better
    return known[kept], uses[kept], tags[kept] if old is None or len(old.tags) else old.tags


def _ambiguous(expander: Expander, multiwords: Strings, old: Expander | None) -> Strings | None:
    """The multiword tokens that only their neighbours show to be such."""
    if old and old.ambiguous is None:
        return None
    earlier = [old.ambiguous] if old and old.ambiguous is not None else []
    forms = Strings.concatenate([multiwords, *earlier]).distinct()[0]
    choices = [expander.choose_alone(forms, is_lower_case) for is_lower_case in (True, False)]
    return forms[np.minimum(*choices) == 0]
