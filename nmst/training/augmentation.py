"""Data augmentation: a treebank's well-edited sentences, as people would type them."""

import unicodedata
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.deps import read_deps
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings

_QUOTES = set('"“”„«»「」')
# The weights of the styles: capitals, lower case, no final stop, and quotation marks added or lost.
_UPPER, _LOWER, _NO_STOP, _TOGGLED_QUOTES = 0.25, 0.2, 0.2, 0.1
_HEADLINE_SHARE = 0.4  # of those in capitals or title case: they lose their articles and their stop
_SHORT_WORD = 3  # letters. In half of all titles, such a word stays as it is


class _Words(NamedTuple):
    """The words of the new sentences."""

    sources: Array  # the old word that each is a copy of
    sentence_ids: Array
    parents: Array  # an old word, or -1 for ROOT and for no head


def augmented(
    sentences: Sentences, share: float, rng: np.random.Generator, title_weight: float = 0.25
) -> Sentences:
    """Changes the case or punctuation of `share` of the sentences. For models, not for writing."""
    count = len(sentences)
    sentence_ids = np.arange(count).repeat(sentences.lengths)
    bounds = np.cumsum([_UPPER, title_weight, _LOWER, _NO_STOP, _TOGGLED_QUOTES])
    styles = np.digitize(rng.random(count) / share * bounds[-1], bounds)
    upper, title, lower, loses_stop, toggles_quotes = (styles == style for style in range(5))
    is_headline = (upper | title) & (rng.random(count) < _HEADLINE_SHARE)
    loses_stop |= is_headline | (lower & (rng.random(count) < 0.5))
    keeps_short_words = rng.random(count) < 0.5

    is_first, is_last = np.zeros((2, sentences.word_count), bool)
    is_first[sentences.offsets[:-1]] = is_last[sentences.offsets[1:] - 1] = True
    forms = sentences.column("form")
    is_short = _where(forms, lambda form: len(form) <= _SHORT_WORD)
    keeps_case = is_short & ~is_first & keeps_short_words[sentence_ids]
    keeps_case[sentences.multiwords.lasts] = True  # such as `n't`, which has no capital of its own
    forms = _converted(forms, upper[sentence_ids], str.upper)
    forms = _converted(forms, title[sentence_ids] & ~keeps_case, _with_capital)
    forms = _converted(forms, lower[sentence_ids], str.lower)

    heads = sentences.column("head").numbers()
    parents = np.where(heads > 0, sentences.offsets[sentence_ids] + heads - 1, -1)
    is_leaf = heads > 0
    is_leaf[parents[parents >= 0]] = False
    is_quote = _where(forms, _QUOTES.__contains__)
    is_stop = is_last & ~is_quote & _where(forms, _is_stop)
    is_article = _where(sentences.column("feats"), lambda feats: "PronType=Art" in feats)
    is_dropped = is_stop & loses_stop[sentence_ids]
    is_dropped |= is_article & is_headline[sentence_ids]
    is_dropped |= is_quote & toggles_quotes[sentence_ids]
    kept = np.flatnonzero(~(is_dropped & is_leaf))

    # A sentence that has no quotation marks to lose borrows a pair, with their tags and labels.
    roots = np.full(count, -1)
    roots[sentence_ids[heads == 0]] = np.flatnonzero(heads == 0)
    openings, closings = (np.flatnonzero(is_quote & is_leaf & edge) for edge in (is_first, is_last))
    has_quotes = np.bincount(sentence_ids, is_quote, count) > 0
    can_borrow = len(openings) > 0 and len(closings) > 0
    quoted = np.flatnonzero(toggles_quotes & ~has_quotes & (roots >= 0) & can_borrow)
    parts = [
        _Words(rng.choice(openings, len(quoted)), quoted, roots[quoted]),
        _Words(kept, sentence_ids[kept], parents[kept]),
        _Words(rng.choice(closings, len(quoted)), quoted, roots[quoted]),
    ]
    words = _Words(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(words.sentence_ids, kind="stable")
    words = _Words(*(column[order] for column in words))
    return _rebuilt(sentences.with_columns({"form": forms}), words, sentence_ids)


def _with_capital(form: str) -> str:
    return form[:1].title() + form[1:]


def _is_stop(form: str) -> bool:
    return all(unicodedata.category(character) == "Po" for character in form)


def _where(strings: Strings, holds: Callable[[str], bool]) -> Array:
    types, type_ids = strings.distinct()
    return np.fromiter(map(holds, types.to_list()), bool, len(types))[type_ids]


def _converted(forms: Strings, chosen: Array, convert: Callable[[str], str]) -> Strings:
    types, type_ids = forms[chosen].distinct()
    rows = np.arange(len(forms))
    rows[chosen] = len(forms) + type_ids
    return Strings.concatenate([forms, Strings.from_list(map(convert, types.to_list()))])[rows]


def _rebuilt(old: Sentences, words: _Words, old_sentence_ids: Array) -> Sentences:
    """Sentences of these words, with HEAD and DEPS renumbered."""
    offsets = offsets_of(np.bincount(words.sentence_ids, minlength=len(old)))
    ids = np.arange(len(words.sources)) - offsets[words.sentence_ids] + 1
    is_borrowed = old_sentence_ids[words.sources] != words.sentence_ids
    new_ids = np.zeros(old.word_count, int)  # 0 for a word that is gone
    new_ids[words.sources[~is_borrowed]] = ids[~is_borrowed]

    columns = {name: column[words.sources] for name, column in old.columns.items()}
    numerals = Strings.from_list(map(str, range(ids.max() + 1)))
    columns["head"] = columns["head"].replaced(words.parents >= 0, numerals[new_ids[words.parents]])
    new = replace(
        old, columns=columns, offsets=offsets, lines=old.lines[words.sources], replaced_fields={}
    )
    if not old.column("deps").is_blank().all():
        columns["deps"] = _renumbered_deps(old, new, words, new_ids, is_borrowed)
    return new


def _renumbered_deps(
    old: Sentences, new: Sentences, words: _Words, new_ids: Array, is_borrowed: Array
) -> Strings:
    """Rewrites the sentences that gained or lost a word.

    A word that is borrowed, or whose heads are all gone or empty nodes, gets its basic arc.
    """
    is_changed = (new.lengths != old.lengths)[words.sentence_ids]
    has_deps = ~old.column("deps").is_blank()[old.offsets[:-1]]
    is_changed &= has_deps[words.sentence_ids]
    arcs = read_deps(old)
    starts = old.offsets[:-1].repeat(old.lengths)[arcs.dependents]
    heads = np.where(arcs.heads > 0, new_ids[starts + arcs.heads - 1], 0)
    survives = (arcs.heads == 0) | (heads > 0)
    survives &= (new.lengths != old.lengths).repeat(old.lengths)[arcs.dependents]

    by_source: dict[int, list[str]] = {}
    columns = (
        arcs.dependents[survives].tolist(),
        heads[survives].tolist(),
        arcs.labels[survives].to_list(),
    )
    for source, head, label in zip(*columns, strict=True):
        by_source.setdefault(source, []).append(f"{head}:{label}")
    sources = np.where(is_borrowed, -1, words.sources)[is_changed].tolist()
    basic_arcs = (new.column(name)[is_changed].to_list() for name in ("head", "deprel"))
    values = [
        "|".join(by_source.get(source, [f"{head}:{label}"]))
        for source, head, label in zip(sources, *basic_arcs, strict=True)
    ]
    rows = np.arange(new.word_count)
    rows[is_changed] = new.word_count + np.arange(len(values))
    deps = Strings.concatenate([new.column("deps"), Strings.from_list(values)])[rows]
    return deps.replaced(is_borrowed & ~is_changed, Strings.repeated("_", len(deps)))
