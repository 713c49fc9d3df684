"""HTML tags and Markdown markers are hidden from the parser, and then attached as punctuation."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, gather_sequences
from nmst.core.predictions import Predictions
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.words.punctuation import lacks_space_after

HTML_TAG = r"</?[A-Za-z][A-Za-z0-9:-]*(?:\s[^<>]*)?/?>|<[!?][^<>]*>"
ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"

_HTML_TAG = re.compile(HTML_TAG)
_TAG_NAME = re.compile(r"</?([^\s/>]*)")
_LONG_MARKERS = ("**", "***", "__", "___", "~~", "```")
_SHORT_MARKERS = ("*", "_", "`")  # these are markup only in pairs
_LINE_MARKER = re.compile(r"#{1,6}|>")  # of a heading or a block quotation
_RULE_OR_FENCE = re.compile(r"[|:=-]{3,}|```\w+")  # markup only at a sentence's edge
_SPACE_ENTITY = "&nbsp;"
_COLUMN_VALUES = {"upos": "PUNCT", "deprel": "punct"}
_UNREAD = ("id", "head", "deprel", "deps")  # by a model
_LABEL = Strings.from_list([_COLUMN_VALUES["deprel"]])

# By a token's first byte: the fewest bytes with which it can be markup.
_MIN_MARKUP_BYTES = np.full(256, np.inf, np.float32)
_MIN_MARKUP_BYTES[list(b">*_~`#]")] = 1
_MIN_MARKUP_BYTES[list(b"<&|=-")] = 3


class _Marker(NamedTuple):
    """A markup token, by its position in a sentence, and the positions that it applies to."""

    position: int
    scope: range


@dataclass(frozen=True, eq=False)
class Markup:
    """The markup tokens of some sentences."""

    sentences: Sentences
    markers: dict[int, list[_Marker]]  # by sentence
    is_markup: Array  # (W,)

    @staticmethod
    def can_attach(labels: Vocab) -> bool:
        """Whether a model with these labels has one for markup."""
        return bool(labels.ids(_LABEL)[0] >= 0)

    @classmethod
    def find(cls, sentences: Sentences) -> "Markup | None":
        """None if there is none. A sentence that has nothing else is left as it is."""
        forms, offsets = sentences.column("form"), sentences.offsets
        first_bytes = forms.data.take(forms.starts, mode="clip")
        (suspects,) = (forms.sizes >= _MIN_MARKUP_BYTES.take(first_bytes)).nonzero()
        if not len(suspects):
            return None
        # A bracket can end a link only if a parenthesis follows.
        next_bytes = first_bytes.take(suspects + 1, mode="clip")
        is_bracket = (first_bytes[suspects] == ord("]")) & (forms[suspects].sizes == 1)
        suspects = suspects[~is_bracket | (next_bytes == ord("("))]
        if not len(suspects):
            return None

        sentence_ids = np.unique(offsets.searchsorted(suspects, "right") - 1)
        chosen = sentences.select(sentence_ids)
        words, touches_next = chosen.column("form").to_list(), lacks_space_after(chosen).tolist()
        markers, is_markup = {}, np.zeros(len(forms), bool)
        spans = pairwise(chosen.offsets.tolist())
        for sentence, (start, end) in zip(sentence_ids.tolist(), spans, strict=True):
            found = _find_markers(words[start:end], touches_next[start:end])
            if 0 < len(found) < end - start:
                markers[sentence] = found
                is_markup[[offsets[sentence] + marker.position for marker in found]] = True
        return cls(sentences, markers, is_markup) if markers else None

    def removed(self) -> Sentences:
        """The sentences without their markup: for a model to read, and not to be written."""
        sentences, kept = self.sentences, np.flatnonzero(~self.is_markup)
        multiwords = sentences.multiwords
        return replace(
            sentences,
            columns={
                n: column[kept] for n, column in sentences.columns.items() if n not in _UNREAD
            },
            offsets=kept.searchsorted(sentences.offsets),
            multiwords=replace(
                multiwords,
                firsts=kept.searchsorted(multiwords.firsts),
                lasts=kept.searchsorted(multiwords.lasts),
            ),
            lines=sentences.lines[kept],
            spans=None,
            replaced_fields={},
        )

    def restored(self, predictions: Predictions, *, retag: bool) -> Predictions:
        """Turns predictions for `removed()` into predictions for the whole sentences."""
        sentences, sentence_of_tree = self.sentences, predictions.sentence_of_tree
        if predictions.ranks is not None:
            sentences = sentences.select(sentence_of_tree)
        is_markup = self.is_markup[gather_sequences(self.sentences.offsets, sentence_of_tree)[0]]
        (markup_words,) = is_markup.nonzero()
        # Each word's row among the predictions, if values for the markup are added at their end.
        rows = np.cumsum(~is_markup) - 1
        rows[markup_words] = np.arange(len(rows) - len(markup_words), len(rows))

        columns = {}
        for name, predicted in predictions.columns.items():
            if name == "head":
                heads = self._heads(predicted.numbers(), sentences, sentence_of_tree, is_markup)
                columns[name] = Strings.from_list(map(str, range(heads.max() + 1)))[heads]
            else:
                overwrite = retag or name == "deprel"
                values = _markup_values(sentences, markup_words, name, overwrite=overwrite)
                columns[name] = Strings.concatenate([predicted, Strings.joined(values)])[rows]

        def with_certain_markup(probabilities: Array | None) -> Array | None:
            if probabilities is None:
                return None
            return np.append(probabilities, np.ones(len(markup_words), probabilities.dtype))[rows]

        return replace(
            predictions,
            sentences=sentences,
            columns=columns,
            head_probabilities=with_certain_markup(predictions.head_probabilities),
            label_probabilities=with_certain_markup(predictions.label_probabilities),
        )

    def _heads(
        self, predicted: Array, trees: Sentences, sentence_of_tree: Array, is_markup: Array
    ) -> Array:
        """The predicted heads, renumbered, and a head for each marker."""
        words = np.flatnonzero(~is_markup)
        starts = trees.offsets[:-1].repeat(trees.lengths)[words]
        head_words = words[words.searchsorted(starts) + predicted - 1]
        heads = np.full(trees.word_count, -1)
        heads[words] = np.where(predicted > 0, head_words - starts + 1, 0)
        for tree in trees.any_word(is_markup).nonzero()[0].tolist():
            start, end = trees.offsets[tree : tree + 2].tolist()
            word_heads = heads[start:end].tolist()
            for marker in self.markers[int(sentence_of_tree[tree])]:
                heads[start + marker.position] = _attachment(marker, word_heads) + 1
        return heads


def _markup_values(sentences: Sentences, words: Array, name: str, *, overwrite: bool) -> Strings:
    """What a column gets, for these words, which are markup."""
    if name == "lemma":
        values = sentences.column("form")[words]
    else:
        values = Strings.repeated(_COLUMN_VALUES.get(name, "_"), len(words))
    given = sentences.column(name)[words]
    return values if overwrite else given.replaced(given.is_blank(), values)


def _attachment(marker: _Marker, heads: list[int]) -> int:
    """The nearest word of the marker's scope whose own head lies outside it, so no arcs cross.

    `heads` count from 1, and are -1 for markup.
    """
    for scope in (marker.scope, range(len(heads))):
        for position in scope if marker.position < scope.start else reversed(scope):
            if heads[position] >= 0 and heads[position] - 1 not in scope:
                return position
    raise AssertionError("a tree has a root")


def _find_markers(forms: list[str], touches_next: list[bool]) -> list[_Marker]:
    markers = _link_markers(forms, touches_next)
    unclosed: dict[str, list[int]] = {}  # the positions of opening markers, by name
    whole, at_start = range(len(forms)), True
    for position, form in enumerate(forms):
        is_line_marker = at_start and bool(_LINE_MARKER.fullmatch(form))
        at_start = is_line_marker and not (form == "#" and touches_next[position])  # not in `#1`
        is_rule = position in (0, len(forms) - 1) and _RULE_OR_FENCE.fullmatch(form)
        if at_start or is_rule or form == _SPACE_ENTITY:
            markers.append(_Marker(position, whole))
            continue
        if form.startswith("<") and _HTML_TAG.fullmatch(form):
            name, closes = _TAG_NAME.findall(form)[0].lower(), form.startswith("</")
        elif form in _LONG_MARKERS:
            name, closes = form, bool(unclosed.get(form))
        elif form in _SHORT_MARKERS:
            touches_previous = position > 0 and touches_next[position - 1]
            name, closes = form, bool(unclosed.get(form)) and touches_previous
            follows_word = touches_previous and forms[position - 1].isalnum()
            if not closes and (follows_word or not touches_next[position]):
                continue  # as in `2*3` or `2 * 3`
        else:
            continue
        if not closes:
            unclosed.setdefault(name, []).append(position)
        elif unclosed.get(name):
            opening = unclosed[name].pop()
            scope = range(opening + 1, position)
            markers += [_Marker(opening, scope), _Marker(position, scope)]
        else:
            markers.append(_Marker(position, range(position)))
    for name, positions in unclosed.items():
        if name not in _SHORT_MARKERS:
            markers += [_Marker(position, whole[position + 1 :]) for position in positions]
    return list({marker.position: marker for marker in markers}.values())


def _link_markers(forms: list[str], touches_next: list[bool]) -> list[_Marker]:
    """All of each `[text](address)` but its text."""
    markers, opening = [], None
    for position, form in enumerate(forms):
        if form in ("[", "!["):
            opening = position
        elif opening is not None and form.startswith("]"):
            end = position
            while forms[end] != ")" and touches_next[end] and end + 1 < len(forms):
                end += 1
            if "".join(forms[position:end]).startswith("](") and forms[end] == ")":
                scope = range(opening + 1, position)
                markers += [_Marker(at, scope) for at in (opening, *range(position, end + 1))]
            opening = None
    return markers
