"""Learns the expansions of multiword tokens, and where each applies."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.words.edit_rules import EditRules, Rule
from nmst.words.tokenizer.gold import GoldTokens
from nmst.words.tokenizer.multiword import HOST, Expander, Expansion, contexts_of, normalised, spell
from nmst.words.tokenizer.training.clitics import Example, clitic_examples

_MIN_FORMS = 3  # an expansion that fewer forms share applies to those forms alone
_MAX_KNOWN_WORDS = 8000
_KNOWN_WORDS_PER_RULE = 1500  # for each expansion that applies to new forms, and once more
_COMMON_SHARE = 0.05  # of all tokens; where more are multiword, any token's neighbours count
_TYPO = re.compile(rb"Typo=Yes")
_OPEN_CLASSES = re.compile(rb"(?m)^(?:NOUN|ADJ|VERB)$")
_COUNTEREXAMPLES = 2  # for each use of a multiword token that is a misspelling
_NO_EXPANSION, _SKIPPED = 0, -1


def train_expander(
    train: Sentences, old: Expander | None = None, paragraphs: Sequence[str] = ()
) -> Expander | None:
    """Adds to what `old` knows. None for a treebank without multiword tokens."""
    tokens, words = GoldTokens.of(train), train.column("form").map(normalised)
    forms, is_multiword = tokens.forms.map(normalised), np.diff(tokens.word_offsets) > 1
    is_slip = _annotation_slips(forms, is_multiword)
    multiwords = np.flatnonzero(is_multiword & ~is_slip)
    if not len(multiwords) and old is None:
        return None
    examples = [
        (forms.text(token), tuple(words[slice(*tokens.word_offsets[token : token + 2])].to_list()))
        for token in multiwords.tolist()
    ]
    single_words = dict.fromkeys(forms[~is_multiword].to_list())
    found = clitic_examples(dict.fromkeys(examples), single_words, paragraphs)
    expansions, choices = _numbered_expansions(examples, found, list(single_words), old)
    golds = np.where(is_slip, _SKIPPED, _NO_EXPANSION)
    golds[multiwords] = choices[: len(examples)]

    rules = [expansion.rule for expansion in expansions]
    hosts = Strings.from_list(word for _, parts in [*examples, *found] for word in parts)
    known, uses, tags = _known_words(train, words, hosts, rules, old)
    _, spellings = spell(tokens.forms, EditRules([Rule()], known, np.zeros(1, np.float32)), tags)
    contexts = contexts_of(spellings, tokens.offsets, np.arange(len(forms)), has_tags=len(tags) > 0)

    # Further examples borrow the contexts of the treebank's tokens.
    rng = np.random.default_rng(0)
    typos, typo_places = _counterexamples(train, tokens, forms, contexts, rng)
    found_places = rng.integers(len(forms), size=len(found))
    forms = Strings.concatenate([forms, forms[typos], Strings.from_list(f for f, _ in found)])
    borrowed = contexts[np.append(typo_places, found_places)]
    borrowed[:, 1] = np.append(contexts[typos, 1], np.ones(len(found), np.uint64))
    golds = np.concatenate([golds, np.full(len(typos), _NO_EXPANSION), choices[len(examples) :]])
    model = EditRules.train(
        rules,
        known,
        uses,
        forms,
        np.vstack([contexts, borrowed]),
        golds,
        old.rules if old else None,
    )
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
    examples: list[Example], found: list[Example], single_words: list[str], old: Expander | None
) -> tuple[list[Expansion], Array]:
    """All expansions, with those of `old` first, and the number of each example's.

    The examples that were `found` in plain text have the first word as their host.
    """
    nothing = Expansion(Rule(), (HOST,))
    numbers = {expansion: n for n, expansion in enumerate(old.expansions if old else [nothing])}
    multiwords = [example for example in dict.fromkeys(examples) if len(example[1]) > 1]
    options = {example: _expansions(*example) for example in multiwords}
    options |= {example: _expansions(*example)[:1] for example in found if len(example[1]) > 1}
    examples = [*examples, *found]
    best = _best_expansions(options, list({*single_words, *(form for form, _ in examples)}))
    for example in multiwords if old else ():  # an old expansion that fits is strengthened
        best[example] = next((e for e in _expansions(*example) if e in numbers), best[example])
    choices = [numbers.setdefault(best.get(example, nothing), len(numbers)) for example in examples]
    return list(numbers), np.array(choices, np.int64)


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
            best[form, words] = Expansion(Rule("", "", form, words[0], False), (HOST, *words[1:]))
    return best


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


def _counterexamples(
    train: Sentences, tokens: GoldTokens, forms: Strings, contexts: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Misspelt multiword tokens, and places of ordinary words at which each would be one too.

    So `wont` is expanded in `I wont go`, where a treebank has it, but not in `as is her wont`.
    """
    is_multiword = np.diff(tokens.word_offsets) > 1
    typos = tokens.word_offsets.searchsorted(train.column("feats").holding(_TYPO), "right") - 1
    typos = np.unique(typos[is_multiword[typos]])
    places = np.flatnonzero(~is_multiword)
    places = places[train.tags()[tokens.word_offsets[places]].holding(_OPEN_CLASSES)]

    # Leave out the pairs of neighbouring tags between which such tokens do stand.
    surroundings = (contexts[:, -2] << np.uint64(16)) + contexts[:, -1]
    is_like_typos = np.isin(forms.hashes(), forms.hashes()[typos])
    is_also_word = np.isin(forms.hashes(), forms.hashes()[~is_multiword])
    typos = typos[~is_also_word[typos]]
    taken, counts = np.unique(surroundings[is_like_typos & ~is_also_word], return_counts=True)
    places = places[~np.isin(surroundings[places], taken[counts > 1])]
    if not len(places):
        return typos[:0], places
    typos = typos.repeat(_COUNTEREXAMPLES)
    return typos, rng.choice(places, len(typos))


def _ambiguous(expander: Expander, multiwords: Strings, old: Expander | None) -> Strings | None:
    """The multiword tokens that only their neighbours show to be such."""
    if old and old.ambiguous is None:
        return None
    earlier = [old.ambiguous] if old and old.ambiguous is not None else []
    forms = Strings.concatenate([multiwords, *earlier]).distinct()[0]
    choices = [expander.choose_alone(forms, is_lower_case) for is_lower_case in (True, False)]
    return forms[np.minimum(*choices) == 0]
