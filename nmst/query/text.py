"""The running text of sentences and phrases, from their words and `SpaceAfter`."""

from functools import cached_property

import numpy as np

from nmst.core.arrays import Array, Arrays, gather_sequences
from nmst.core.strings import Strings
from nmst.machine.jit import inlined, int64, kernel, subroutine
from nmst.query.chunk import ROOT, Chunk
from nmst.query.features import accepted, is_among, item_values, spans_of
from nmst.query.phrases import LEFT_OUT, PAIRED, PUNCTUATION
from nmst.query.request import Values

_SPACE = ord(" ")
_NO = frozenset(["No"])
_NO_TOKEN = -1
_UNKNOWN, _INSIDE, _OUTSIDE = range(3)


class Texts:
    """Writes the texts of one chunk."""

    def __init__(self, chunk: Chunk):
        self._chunk, self._sentences = chunk, chunk.sentences

    def sentences(self, chosen: Array) -> Strings:
        return self.marked(chosen, np.zeros((len(chosen), 0), np.int64), Strings.from_list([]))

    def marked(self, chosen: Array, words: Array, marks: Strings) -> Strings:
        """In sentence `chosen[i]`, `words[i, k]` stands between the marks 2k and 2k + 1."""
        return self._write(*gather_sequences(self._sentences.offsets, chosen), chosen, words, marks)

    def phrases(self, chosen: Array, words: Array) -> Strings:
        """The phrase of `words[i]`, which is in sentence `chosen[i]`. That of ROOT is empty."""
        sentences = self._sentences
        members = np.empty(sentences.lengths[chosen].sum(), np.int64)
        offsets = np.zeros(len(words) + 1, np.int64)
        states = np.empty(sentences.lengths.max() + 1, np.uint8)
        tree = sentences.offsets, self._chunk.heads, *self._phrase_roles
        _find_phrases(tree, chosen, np.ascontiguousarray(words), states, members, offsets)
        unmarked = np.zeros((len(chosen), 0), np.int64)
        return self._write(members, offsets, chosen, unmarked, Strings.from_list([]))

    def _write(
        self, words: Array, offsets: Array, chosen: Array, marked: Array, marks: Strings
    ) -> Strings:
        forms, tokens = self._sentences.column("form"), self._sentences.multiwords
        # No text is longer than the lines that it comes from.
        most = self._sentences.blocks.sizes[chosen].sum() + len(chosen) * marks.sizes.sum()
        output, ends = np.empty(most, np.uint8), np.zeros(len(chosen) + 1, np.int64)
        _write_texts(
            (words, offsets, np.ascontiguousarray(marked)),
            (self._space_after, self._token_at, tokens.lasts),
            spans_of(forms), spans_of(tokens.form), spans_of(marks), output, ends,
        )  # fmt: skip
        return Strings(output[: ends[-1]], ends[:-1], ends[1:])

    @cached_property
    def _token_at(self) -> Array:
        """For each word, the multiword token that starts with it."""
        firsts = self._sentences.multiwords.firsts
        token_at = np.full(self._sentences.word_count, _NO_TOKEN)
        token_at[firsts] = np.arange(len(firsts))
        return token_at

    @cached_property
    def _space_after(self) -> Array:
        """Words that are slices of their token, as in "can't", have no spaces between them."""
        forms, tokens = self._sentences.column("form"), self._sentences.multiwords
        space_after = _has_space(self._sentences.column("misc"))
        if len(tokens.firsts):
            bounds = np.column_stack([tokens.firsts, tokens.lasts + 1]).ravel()
            words, offsets = gather_sequences(bounds, np.arange(0, len(bounds), 2))
            letters = Strings.joined(forms[words])
            joined = Strings(
                letters.data, letters.starts[offsets[:-1]], letters.ends[offsets[1:] - 1]
            )
            space_after[words] = (joined.hashes() != tokens.form.hashes()).repeat(np.diff(offsets))
            space_after[tokens.lasts] = _has_space(tokens.misc)
        return space_after

    @cached_property
    def _phrase_roles(self) -> Arrays:
        """For each word: whether its head's phrase leaves it out, whether it is punctuation, and
        its kind in PAIRED, from 1."""
        labels, forms = self._chunk.values("deprel"), self._chunk.values("form")
        is_left_out = accepted(labels, Values(LEFT_OUT, ignores_subtype=True))
        is_punctuation = accepted(labels, Values(frozenset([PUNCTUATION]), ignores_subtype=True))
        pair_kinds = np.zeros(len(forms), np.uint8)
        for kind, marks in enumerate(PAIRED, 1):
            pair_kinds[is_among(forms, frozenset(marks))] = kind
        return is_left_out, is_punctuation, pair_kinds


def _has_space(misc: Strings) -> Array:
    return ~is_among(item_values(misc, "SpaceAfter"), _NO)


@kernel
def _write_texts(
    items: Arrays, joins: Arrays, forms: Arrays, token_forms: Arrays, marks: Arrays,
    output: Array, ends: Array,
) -> None:  # fmt: skip
    """A multiword token is written as such if all its words are there, and none is marked."""
    (words, offsets, marked), (space_after, token_at, token_lasts) = items, joins
    size = int64(0)
    for item in range(len(offsets) - 1):
        place, stop = offsets[item], offsets[item + 1]
        while place < stop:
            word = words[place]
            token = token_at[word]
            last = word if token == _NO_TOKEN else token_lasts[token]
            last_place = place + last - word
            is_whole = token != _NO_TOKEN and last_place < stop and words[last_place] == last
            mark = -1
            for name in range(marked.shape[1]):
                is_whole &= not word <= marked[item, name] <= last
                if marked[item, name] == word:
                    mark = 2 * name
            if is_whole:
                size, place = _append(output, size, token_forms, token), last_place
            elif mark < 0:
                size = _append(output, size, forms, word)
            else:
                size = _append(output, size, marks, mark)
                size = _append(output, size, forms, word)
                size = _append(output, size, marks, mark + 1)
            word, place = words[place], place + 1
            if place < stop and (space_after[word] or words[place] != word + 1):
                output[size] = _SPACE
                size += 1
        ends[item + 1] = size


@inlined
def _append(output: Array, size: int, strings: Arrays, index: int) -> int:
    data, starts, ends = strings
    for step in range(ends[index] - starts[index]):
        output[np.uint64(size + step)] = data[np.uint64(starts[index] + step)]
    return size + ends[index] - starts[index]


@kernel
def _find_phrases(
    tree: Arrays, sentences: Array, words: Array, states: Array, members: Array, offsets: Array
) -> None:
    """As `phrase_of` does. Word `before + id` has the state `states[id]`."""
    sentence_offsets, heads, is_left_out, is_punctuation, pair_kinds = tree
    count = 0
    for item in range(len(words)):
        before = sentence_offsets[sentences[item]] - 1
        length, top = sentence_offsets[sentences[item] + 1] - 1 - before, words[item] - before
        if words[item] != ROOT:
            _mark_subtree(heads, is_left_out, before, length, top, states)
            first = last = top
            for id in range(1, length + 1):
                if states[id] == _INSIDE and not is_punctuation[before + id]:
                    first, last = min(first, id), max(last, id)
            start, end = first, last
            for id in range(1, length + 1):
                kind, head = pair_kinds[before + id], heads[before + id]
                if kind and states[id] == _INSIDE and not first <= id <= last:
                    for inner in range(first + 1, last):
                        is_partner = (
                            pair_kinds[before + inner] == kind and heads[before + inner] == head
                        )
                        if is_partner and states[inner] == _INSIDE:
                            start, end = min(start, id), max(end, id)
            for id in range(start, end + 1):
                if states[id] == _INSIDE:
                    members[count] = before + id
                    count += 1
        offsets[item + 1] = count


@subroutine
def _mark_subtree(
    heads: Array, is_left_out: Array, before: int, length: int, top: int, states: Array
) -> None:
    """Each word takes the state of its nearest ancestor that has one."""
    for id in range(1, length + 1):
        head = heads[before + id]
        is_cut_off = head <= 0 or (head == top and is_left_out[before + id])
        states[id] = _OUTSIDE if is_cut_off else _UNKNOWN
    states[top] = _INSIDE
    for id in range(1, length + 1):
        known = below = id
        while states[known] == _UNKNOWN:
            known = heads[before + known]
        while below != known:
            states[below] = states[known]
            below = heads[before + below]
