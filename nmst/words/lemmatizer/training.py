"""Trains the lemmatiser on a treebank and, where there are any, a lexicon and plain text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import distinct
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.errors import InputError
from nmst.words.cleaning import clean
from nmst.words.edit_rules.bloom import bloom_filter
from nmst.words.edit_rules.classifier import ANY_TAG, EditRules, Evidence, Suggestions
from nmst.words.edit_rules.kernels import tag_bit
from nmst.words.edit_rules.keys import string_keys, tagged_keys
from nmst.words.edit_rules.rule import Rule
from nmst.words.lemmatizer.analogies import Analogies
from nmst.words.lemmatizer.boundaries import Boundaries, find_signs, split_signs
from nmst.words.lemmatizer.lexicon import Lexicon
from nmst.words.lemmatizer.model import Lemmatizer
from nmst.words.lemmatizer.table import HashTable, paired
from nmst.words.lemmatizer.tagged_words import (
    TaggedWords,
    best_casing,
    caseless_keys,
    normalise,
    recased,
)

_MIN_RULE_SHARE = 3e-4  # of the distinct words; rarer rules cost time and seldom help
_FEW_RULES = 400
_MAX_COMPARED_TAGS = 64
# Two tags disagree if the forms with a different lemma for each outnumber the others by this much.
_MIN_DISAGREEMENT = 3
_TRIED_ANALYSES = 6  # of a tag, to see whether a lexicon's word needs an entry
_MAX_TEXT_WORDS = 60_000  # distinct ones
_MIN_TEXT_COVERAGE = 0.15  # of the inflected words, whose lemma the text must have to be of use
# Letters and combining marks: anything but spaces, digits and the common blocks of punctuation.
_WORD = re.compile(r"[^\s\d!-@\[-`{-¿\u060c-\u061f\u0964\u2010-\u206f\u3000-\u303f\uff01-\uff20]+")


def train_lemmatizer(
    train: Sentences, old: Lemmatizer | None, lexicon: Lexicon | None, paragraphs: Sequence[str]
) -> Lemmatizer | None:
    given = np.flatnonzero(~train.column("lemma").is_blank() & ~_starts_broken_word(train))
    if not len(given):
        return old
    written, lemmas = TaggedWords.of(train)[given], train.column("lemma")[given].composed()
    lexicon = lexicon or Lexicon.of([])
    known = _known_lemmas(old, Strings.concatenate([lemmas, lexicon.lemmas]))
    lemma_ids, listed_ids = known.ids(lemmas), known.ids(lexicon.lemmas)
    words = written.normalised()
    by_tag, by_analysis = _dictionary(written, words, lemma_ids, old)

    # From here on each distinct word counts once, since new words resemble the rare ones.
    types, _ = distinct(paired(paired(words.forms.hashes(), words.analyses), lemma_ids))
    words, lemma_ids = words[types], lemma_ids[types]
    if old is None:
        signs = find_signs(words.forms, known.strings[lemma_ids])
    else:
        signs = old.boundaries.signs if old.boundaries else ""
    plain_lemmas, signs_before = split_signs(known.strings, signs)
    targets = plain_lemmas[lemma_ids]
    casing, forms = _casing(words, targets, old)

    analogies = suggestions = None
    # An old model that has no analogies has no weights to score them with.
    has_analogies = old is None or old.analogies is not None
    contexts = words.contexts(detailed=has_analogies)
    if has_analogies:
        analogies = Analogies.of(forms, contexts, lemma_ids, old.analogies if old else None)
        suggestions = analogies.suggestions(forms, contexts, plain_lemmas)
    edits = list(map(Rule.between, forms.to_list(), targets.to_list()))
    rules = _common_rules(edits, old.rules.rules if old else [Rule()])
    golds = _gold_choices(edits, rules, targets, suggestions)

    # In training, a lemma that only the current example has counts as unknown. Those of the old
    # model and of the lexicon are "certain": they always count as known.
    no_keys = np.empty(0, np.uint64)
    old_evidence = old.rules.evidence if old else Evidence(no_keys, no_keys, no_keys)
    keys, lower = string_keys(plain_lemmas), words.forms.lower()
    certain_ids = np.append(np.arange(len(old.known) if old else 0), listed_ids)
    used_keys, uses = _count_uses(keys[lemma_ids], lower, keys[certain_ids])
    certain_tagged = np.append(old_evidence.tagged, tagged_keys(keys[listed_ids], lexicon.tags))
    tagged, tagged_uses = _count_uses(
        tagged_keys(keys[lemma_ids], words.tags), lower, certain_tagged
    )
    uses = np.append(uses[used_keys.searchsorted(keys)], tagged_uses)

    is_base = forms.hashes() == targets.hashes()
    in_text = _text_filter(paragraphs, keys[lemma_ids[~is_base]])
    rule_tags = _rule_tags(len(rules), golds, words.tags, old_evidence.rule_tags)
    evidence = Evidence(tagged, rule_tags, old_evidence.in_text if in_text is None else in_text)
    classifier = EditRules.train(
        rules, plain_lemmas, uses, forms, contexts, golds, old.rules if old else None,
        evidence, suggestions,
    )  # fmt: skip
    boundaries = None
    if signs and analogies:
        boundaries = Boundaries.train(signs, plain_lemmas, signs_before, analogies)
    tags = np.union1d(words.tags, old.tags) if old else np.unique(words.tags)
    model = Lemmatizer(
        by_tag, by_analysis, casing, classifier, tags, np.zeros((0, 0), bool), analogies, boundaries
    )
    if analogies and len(tags) <= _MAX_COMPARED_TAGS:
        model = replace(model, tags_agree=_tags_agree(model, analogies.forms))
    return _with_lexicon(model, lexicon, listed_ids, words, is_base) if len(listed_ids) else model


def _starts_broken_word(train: Sentences) -> Array:
    """Where a stray space broke a word, UD gives the first part the lemma of the whole."""
    next_labels = [*train.column("deprel").to_list()[1:], ""]
    return np.array([label == "goeswith" for label in next_labels])


def _known_lemmas(old: Lemmatizer | None, lemmas: Strings) -> Vocab:
    """The old lemmas keep their ids. The new ones are sorted, and so compress well."""
    known = Vocab(old.known) if old else Vocab.empty()
    if len(known.strings.distinct()[0]) < len(known):  # the old tables' ids would be wrong
        raise InputError("the --init model is damaged: it lists a lemma twice")
    return known.extended(Vocab(Strings.from_list(sorted(lemmas.distinct()[0].to_list()))))


def _dictionary(
    written: TaggedWords, normalised: TaggedWords, lemma_ids: Array, old: Lemmatizer | None
) -> tuple[HashTable, HashTable]:
    """New data wins for the analyses that it shows, and `old` for a word's other analyses."""
    hashes = written.forms.hashes()
    tagged, analysed = paired(hashes, written.tags), paired(hashes, written.analyses)
    # Forms as written come first: `„` and `“` have one normal form, but may have two lemmas.
    by_tag = HashTable.of_commonest(tagged, lemma_ids)
    normal = paired(normalised.forms.hashes(), written.tags)
    by_tag = by_tag.over(HashTable.of_commonest(normal, lemma_ids))
    caseless = caseless_keys(normalised.forms.lower().hashes(), written.tags)
    by_tag = by_tag.over(HashTable.of_commonest(caseless, lemma_ids))
    if old is None:
        return by_tag, HashTable.of_commonest(analysed, lemma_ids, by_tag.get(tagged))
    by_tag = old.by_tag.over(by_tag)
    defaults = np.where(old.by_analysis.get(analysed) < 0, by_tag.get(tagged), -1)
    return by_tag, HashTable.of_commonest(analysed, lemma_ids, defaults).over(old.by_analysis)


def _casing(
    words: TaggedWords, lemmas: Strings, old: Lemmatizer | None
) -> tuple[HashTable, Strings]:
    """The usual change of case for each kind of word, and the forms in their lemmas' case."""
    casings = np.array(list(map(best_casing, words.forms.to_list(), lemmas.to_list())))
    lower = words.forms.lower()
    keys = np.concatenate([words.case_keys(lower), words.tags])  # the tag alone is a fallback
    table = HashTable.of_commonest(keys, np.tile(casings, 2))
    return old.casing.over(table) if old else table, recased(words.forms, lower, casings)


def _common_rules(edits: list[Rule], first: Sequence[Rule]) -> list[Rule]:
    min_uses = max(2, round(_MIN_RULE_SHARE * len(edits)))
    common = [rule for rule, uses in Counter(edits).most_common() if uses >= min_uses]
    return list(dict.fromkeys([*first, *common]))


def _gold_choices(
    edits: list[Rule], rules: list[Rule], lemmas: Strings, suggestions: Suggestions | None
) -> Array:
    """Each word's own rule if that is common, or else a suggestion of its lemma, or else -1."""
    numbers = {rule: number for number, rule in enumerate(rules)}
    golds = np.array([numbers.get(rule, -1) for rule in edits])
    if suggestions:
        owners = np.arange(len(golds)).repeat(np.diff(suggestions.offsets))
        is_right = suggestions.results.hashes() == lemmas.hashes()[owners]
        needed = np.flatnonzero(is_right & (golds[owners] < 0))
        golds[owners[needed]] = len(rules) + needed
    return golds


def _rule_tags(rule_count: int, golds: Array, tags: Array, old: Array) -> Array:
    """To save time where rules are many, each is tried only with the tags that it has had."""
    if rule_count <= _FEW_RULES:
        return np.full(rule_count, ANY_TAG)
    rule_tags = np.pad(old, (0, rule_count - len(old)))
    by_rule = (golds >= 0) & (golds < rule_count)
    np.bitwise_or.at(rule_tags, golds[by_rule], tag_bit(tags[by_rule]))
    return rule_tags


def _count_uses(keys: Array, spellings: Strings, certain: Array) -> tuple[Array, Array]:
    """The distinct keys, sorted, and how many spellings give each. A `certain` one has 2 more."""
    keys = keys[distinct(paired(spellings.hashes(), keys))[0]]
    return np.unique(np.concatenate([keys, certain, certain]), return_counts=True)


def _text_filter(paragraphs: Sequence[str], lemma_keys: Array) -> Array | None:
    """A Bloom filter of the commonest words of the text. None if it has too few of these lemmas."""
    counts: Counter[str] = Counter()
    for paragraph in paragraphs:
        counts.update(paragraph.split())
    words: Counter[str] = Counter()
    for token, count in counts.items():
        for word in _WORD.findall(token if token.isascii() else normalise(clean(token))):
            words[word] += count
    # A capital on a word that mostly has none only shows that a sentence began there.
    kept = [word for word, count in words.most_common() if words[word.lower()] <= count]
    keys = string_keys(Strings.from_list(kept[:_MAX_TEXT_WORDS]))
    if not len(lemma_keys) or np.isin(lemma_keys, keys).mean() < _MIN_TEXT_COVERAGE:
        return None
    return bloom_filter(keys)


def _tags_agree(model: Lemmatizer, forms: Strings) -> Array:
    ids = model.lemmas_by_tag(forms.lower().distinct()[0])
    ids = ids[(ids >= 0).sum(axis=1) > 1]
    first, second = ids[:, :, None], ids[:, None, :]
    votes = np.where(first == second, np.int8(-1), np.int8(1)) * ((first >= 0) & (second >= 0))
    return np.asarray(votes.sum(axis=0) < _MIN_DISAGREEMENT)


def _with_lexicon(
    model: Lemmatizer, lexicon: Lexicon, lemma_ids: Array, seen: TaggedWords, is_base: Array
) -> Lemmatizer:
    """Adds what the lexicon says of the forms that the treebank lacks, where that is needed.

    `is_base` tells which of the words `seen` in training are their own lemma.
    """
    forms = lexicon.forms.map(normalise)
    hashes, lower = forms.hashes(), forms.lower()
    keys = paired(hashes, lexicon.tags)
    is_new = model.by_tag.get(keys) < 0
    is_own_lemma = hashes == lexicon.lemmas.map(normalise).hashes()
    has_other_lemma = np.isin(keys, keys[~is_own_lemma])
    has_capital = hashes != lower.hashes()

    # Most listed lemmas need no entry, since the rules leave them alone. And one such as `arms`
    # or `wound` can also be an inflected form, so it gets entries for uninflected analyses only.
    is_misread, is_inflected = np.zeros((2, len(forms)), bool)
    base_entries = []
    firsts, analysis_ids = distinct(seen.analyses)
    by_frequency = np.argsort(-np.bincount(analysis_ids), kind="stable")
    for tag in np.unique(seen.tags):
        lines = np.flatnonzero(is_new & is_own_lemma & (lexicon.tags == tag))
        analyses = by_frequency[seen.tags[firsts[by_frequency]] == tag]
        for rank, analysis in enumerate(analyses if len(lines) else []):
            example = firsts[analysis]
            is_base_analysis = is_base[analysis_ids == analysis].mean() > 0.5
            differs = np.zeros(len(lines), bool)
            if rank < _TRIED_ANALYSES:
                guesses = model.guess(replace(seen[example.repeat(len(lines))], forms=forms[lines]))
                differs = guesses.hashes() != model.known[lemma_ids[lines]].hashes()
                is_misread[lines] |= differs
                if not is_base_analysis:
                    is_inflected[lines] |= differs & np.isin(guesses.hashes(), model.known.hashes())
            if is_base_analysis:
                base_entries.append(
                    (lines[differs | has_other_lemma[lines]], seen.analyses[example])
                )

    is_needed = ~is_own_lemma | (~has_other_lemma & (has_capital | (is_misread & ~is_inflected)))
    is_needed &= is_new
    by_tag = model.by_tag.over(HashTable.of_commonest(keys[is_needed], lemma_ids[is_needed]))
    named = is_needed & has_capital  # so that `POLISH` finds `Polish`
    by_tag = by_tag.over(
        HashTable.of_commonest(caseless_keys(lower.hashes(), lexicon.tags)[named], lemma_ids[named])
    )
    by_analysis = model.by_analysis
    for lines, analysis in base_entries:
        lines = lines[~is_needed[lines]]
        analysed = paired(hashes[lines], np.full(len(lines), analysis))
        by_analysis = by_analysis.over(HashTable(analysed, lemma_ids[lines]))
    return replace(model, by_tag=by_tag, by_analysis=by_analysis)
