"""Sentences as people type them, where a treebank has them as an editor would."""

import unicodedata
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings

_QUOTES = set('"“”„«»「」')
# The weights of the styles: capitals, lower case, no final stop, and other quotes.
_UPPER, _LOWER, _UNSTOPPED, _REQUOTED = 0.25, 0.2, 0.2, 0.1
_HEADLINE = 0.4  # of those in capitals or title case: they lose their articles and their stop
_SHORT_WORD = 3  # letters. In half of all titles, such a word stays as it is


def varied(
    sentences: Sentences, share: float, rng: np.random.Generator, title_weight: float = 0.25
) -> Sentences:
    """A view for models, with `share` of the sentences in another case, stop or quotes."""
    count, forms = len(sentences), sentences.column("form")
    owners = np.arange(count).repeat(sentences.lengths)
    bounds = np.cumsum([_UPPER, title_weight, _LOWER, _UNSTOPPED, _REQUOTED])
    style = np.digitize(rng.random(count) / share * bounds[-1], bounds)
    upper, title, lower, unstopped, requoted = (style == kind for kind in range(5))
    headline = (upper | title) & (rng.random(count) < _HEADLINE)
    unstopped |= headline | (lower & (rng.random(count) < 0.5))

    is_first, is_last = (np.diff(owners, **{side: -1}) != 0 for side in ("prepend", "append"))
    is_small = _where(forms, lambda form: len(form) <= _SHORT_WORD) & ~is_first
    is_small &= (rng.random(count) < 0.5)[owners]
    tokens = sentences.multiwords
    is_small[tokens.lasts] = True  # such as `n't`, which has no capital of its own
    for chosen, convert in [
        (upper[owners], str.upper),
        (title[owners] & ~is_small, lambda form: form[:1].title() + form[1:]),
        (lower[owners], str.lower),
    ]:
        types, of_word = forms[chosen].distinct()
        places = np.arange(len(forms))
        places[chosen] = len(forms) + of_word
        new = Strings.from_list(map(convert, types.to_list()))
        forms = Strings.concatenate([forms, new])[places]

    heads, starts = sentences.column("head").numbers(), sentences.offsets[owners]
    parents = np.where(heads > 0, starts + heads - 1, -1)
    is_leaf = (heads > 0) & (np.bincount(parents + 1, minlength=len(heads) + 1)[1:] == 0)
    is_quote = _where(forms, _QUOTES.__contains__)
    is_stop = is_last & ~is_quote & _where(forms, _is_stop)
    is_article = _where(sentences.column("feats"), lambda feats: "PronType=Art" in feats)
    dropped = (is_stop & unstopped[owners]) | (is_article & headline[owners])
    dropped |= is_quote & requoted[owners]
    words = np.flatnonzero(~(dropped & is_leaf))

    # A sentence that has no quotes to lose borrows a pair, with their tags and labels.
    roots = np.full(count, -1)
    roots[owners[heads == 0]] = np.flatnonzero(heads == 0)
    pair = [np.flatnonzero(is_quote & is_leaf & edge) for edge in (is_first, is_last)]
    bare = requoted & (roots >= 0) & (np.bincount(owners, is_quote, count) == 0)
    quoted = np.flatnonzero(bare & all(map(len, pair)))
    opening, closing = (rng.choice(found, len(quoted)) for found in pair)
    order = np.argsort(np.concatenate([quoted, owners[words], quoted]), kind="stable")
    rows = np.concatenate([opening, words, closing])[order]
    owners = np.concatenate([quoted, owners[words], quoted])[order]
    parents = np.concatenate([roots[quoted], parents[words], roots[quoted]])[order]
    return _rebuilt(sentences.with_columns({"form": forms}), rows, owners, parents)


def _is_stop(form: str) -> bool:
    return all(unicodedata.category(character) == "Po" for character in form)


def _where(strings: Strings, holds: Callable[[str], bool]) -> Array:
    types, of_word = strings.distinct()
    return np.fromiter(map(holds, types.to_list()), bool, len(types))[of_word]


def _rebuilt(old: Sentences, rows: Array, owners: Array, parents: Array) -> Sentences:
    """Word i is the old word rows[i], in sentence owners[i], under the old word parents[i]."""
    offsets = offsets_of(np.bincount(owners, minlength=len(old)))
    places = np.zeros(old.word_count, int)
    places[rows] = np.arange(len(rows)) - offsets[owners] + 1  # borrowed words are nobody's head
    columns = {name: column[rows] for name, column in old.columns.items()}
    numerals = Strings.from_list(map(str, range(places.max() + 1)))
    columns["head"] = columns["head"].replaced(parents >= 0, numerals[places[parents]])
    return replace(old, columns=columns, offsets=offsets, lines=old.lines[rows], replaced_fields={})
