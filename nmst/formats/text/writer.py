"""Makes Sentences of the tokens of a text: CoNLL-U with all that is needed to rebuild the text."""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import CONLLU_COLUMNS, Layout, Multiwords, Sentences
from nmst.core.strings import Strings
from nmst.formats.text.spaces import IS_SPACE, is_space_code
from nmst.machine.jit import inlined, int64, kernel, subroutine

_PHRASES = (
    "# newdoc",
    " id = ",
    "# newpar\n",
    "# sent_id = ",
    "# text = ",
    "\t_" * 7 + "\t",
    "SpaceAfter=No|",
    "SpacesAfter=",
    "SpacesBefore=",
    "SpacesInToken=",
    "TokenRange=",
)
(
    _NEW_DOCUMENT,
    _DOCUMENT_ID,
    _NEW_PARAGRAPH,
    _SENTENCE_ID,
    _TEXT,
    _BLANK_FIELDS,
    _NO_SPACE,
    _SPACES_AFTER,
    _SPACES_BEFORE,
    _SPACES_INSIDE,
    _TOKEN_RANGE,
) = map(int64, range(len(_PHRASES)))
_PHRASE_WIDTH = 16
_PHRASE_BYTES = np.array([list(p.encode().ljust(_PHRASE_WIDTH)) for p in _PHRASES], np.uint8)
_PHRASE_SIZES = np.array(list(map(len, _PHRASES)))
_TAB, _LF, _SPACE, _BAR, _BACKSLASH, _DASH, _COLON, _BLANK = map(int64, b"\t\n |\\-:_")
_HEX_ESCAPE = int64(ord("u"))
_DIGITS = np.frombuffer(b"0123456789ABCDEF", np.uint8).copy()
_ESCAPE_LETTERS = np.zeros(128, np.uint8)  # what follows the backslash
_ESCAPE_LETTERS[list(b" \t\r\n|\\")] = list(b"strnp\\")

# The rows of a table of lines: where each starts, where its FORM starts and ends, where it ends,
# and the index of its token. A multiword token's line also has its first and its last word.
_LINE_START, _FORM_START, _FORM_END, _LINE_END, _TOKEN, _FIRST_WORD, _LAST_WORD = range(7)
_MAX_CHARACTER_BYTES = 14  # in `# text`, in FORM and escaped in MISC
_MAX_LINE_EXTRAS = 160  # a line less its text, and a sentence's comments less theirs


class Tokens(NamedTuple):
    """Token i is the characters from starts[i] to ends[i]."""

    starts: Array
    ends: Array
    forms: Strings
    is_respelled: Array  # its FORM lacks a line break, or has a space for other white space

    @classmethod
    def of(cls, codes: Array, starts: Array, ends: Array, wraps: Array) -> "Tokens":
        """`wraps` (N, 2) are spans of the text that are no part of any FORM."""
        is_wrap = np.zeros(len(codes), bool)
        for start, end in wraps.tolist():
            is_wrap[start:end] = True
        data, offsets = np.empty(4 * len(codes), np.uint8), np.zeros(len(starts) + 1, np.int64)
        is_respelled = np.zeros(len(starts), bool)
        _write_forms(codes, IS_SPACE, is_wrap, starts, ends, data, offsets, is_respelled)
        return cls(
            starts, ends, Strings(data[: offsets[-1]], offsets[:-1], offsets[1:]), is_respelled
        )


class Expansions(NamedTuple):
    chosen: Array  # for each token, an index into `words`, or -1
    words: Strings  # those of each multiword token, joined by tabs


class SentenceSpans(NamedTuple):
    """An entry for each sentence."""

    firsts: Array  # its first token
    stops: Array  # the token after its last
    starts: Array  # in characters, with the white space that it owns
    ends: Array
    documents: Array
    opens_paragraph: Array
    word_counts: Array


class Documents(NamedTuple):
    """An entry for each document."""

    ids: Strings  # empty where there is none
    origins: Array  # what offsets count from, which may be before the text
    ends: Array  # -1 if it goes on
    first_numbers: Array  # for `sent_id`


def to_sentences(
    codes: Array, tokens: Tokens, expansions: Expansions, spans: SentenceSpans,
    documents: Documents, source: str, *, opens_documents: bool, offsets: bool,
) -> tuple[Sentences, Array]:  # fmt: skip
    """Also gives each word's token. The sentences still lack their `lines` and `spans`."""
    word_count, sentence_count = int(spans.word_counts.sum()), len(spans.firsts)
    multiwords = expansions.chosen[expansions.chosen >= 0]
    most = _MAX_CHARACTER_BYTES * len(codes) + int(expansions.words.sizes[multiwords].sum())
    most += _MAX_LINE_EXTRAS * (word_count + len(multiwords) + sentence_count)
    most += 2 * int(documents.ids.sizes[spans.documents].sum())
    output, bounds = np.empty(most, np.uint8), np.zeros((2, sentence_count + 1), np.int64)
    word_lines = np.empty((_TOKEN + 1, word_count), np.int64)
    token_lines = np.empty((_LAST_WORD + 1, len(multiwords)), np.int64)
    multiword_count = _write_sentences(
        codes, IS_SPACE, _Tokens.of(tokens, expansions), spans, _Documents.of(documents),
        opens_documents, offsets, output, bounds, word_lines, token_lines,
    )  # fmt: skip

    block_offsets, comment_ends = bounds[0], bounds[1, :-1]
    data, token_lines = output[: block_offsets[-1]].copy(), token_lines[:, :multiword_count].copy()
    token_forms = Strings(data, token_lines[_FORM_START], token_lines[_FORM_END])
    token_miscs = Strings(
        data, token_forms.ends + _PHRASE_SIZES[_BLANK_FIELDS], token_lines[_LINE_END]
    )
    word_offsets = np.zeros(sentence_count + 1, np.int64)
    spans.word_counts.cumsum(out=word_offsets[1:])
    sentences = Sentences(
        blocks=Strings(data, block_offsets[:-1], block_offsets[1:]),
        comments=Strings(data, block_offsets[:-1], comment_ends),
        offsets=word_offsets,
        columns=_columns(data, word_lines),
        multiwords=Multiwords(
            token_lines[_FIRST_WORD],
            token_lines[_LAST_WORD],
            token_forms,
            token_miscs,
        ),
        lines=word_offsets[:0],
        layout=Layout(),
        source=source,
    )
    return sentences, word_lines[_TOKEN]


def _columns(data: Array, lines: Array) -> dict[str, Strings]:
    """The seven fields between FORM and MISC have one byte each."""
    edges = lines[_FORM_END] + np.arange(1, 16)[:, None]
    starts = [lines[_LINE_START], lines[_FORM_START], *edges[::2]]
    ends = [lines[_FORM_START] - 1, lines[_FORM_END], *edges[1::2], lines[_LINE_END]]
    return {name: Strings(data, starts[i], ends[i]) for i, name in enumerate(CONLLU_COLUMNS)}


class _Tokens(NamedTuple):
    """Tokens and Expansions as a kernel takes them."""

    starts: Array
    ends: Array
    is_respelled: Array
    forms: Array
    form_starts: Array
    form_ends: Array
    expansions: Array
    words: Array
    word_starts: Array
    word_ends: Array

    @classmethod
    def of(cls, tokens: Tokens, expansions: Expansions) -> "_Tokens":
        forms, words = tokens.forms, expansions.words
        return cls(
            tokens.starts, tokens.ends, tokens.is_respelled, forms.data, forms.starts, forms.ends,
            expansions.chosen, words.data, words.starts, words.ends,
        )  # fmt: skip


class _Documents(NamedTuple):
    ids: Array
    id_starts: Array
    id_ends: Array
    origins: Array
    ends: Array
    first_numbers: Array

    @classmethod
    def of(cls, documents: Documents) -> "_Documents":
        ids = documents.ids
        return cls(ids.data, ids.starts, ids.ends, *documents[1:])


# Each function below that writes to `output` at `size` gives the new size.


@inlined
def _byte(output: Array, size: int, byte: int) -> int:
    output[np.uint64(size)] = byte  # an unsigned index needs no test for a negative one
    return size + 1


@inlined
def _copy(output: Array, size: int, data: Array, start: int, end: int) -> int:
    while start < end:
        size, start = _byte(output, size, data[np.uint64(start)]), start + 1
    return size


@inlined
def _phrase(output: Array, size: int, phrase: int) -> int:
    for step in range(_PHRASE_WIDTH):  # a fixed width is one instruction
        output[np.uint64(size + step)] = _PHRASE_BYTES[phrase, step]
    return int64(size + _PHRASE_SIZES[phrase])


@subroutine
def _number(output: Array, size: int, number: int, then: int) -> int:
    digits, rest = 1, number // 10
    while rest:
        digits, rest = digits + 1, rest // 10
    for place in range(digits):
        output[size + digits - 1 - place] = _DIGITS[number % 10]
        number //= 10
    return _byte(output, size + digits, then)


@inlined
def _utf8(output: Array, size: int, code: int) -> int:
    if code < 0x80:
        return _byte(output, size, code)
    tail = 1 + (code >= 0x800) + (code >= 0x10000)
    size = _byte(output, size, ((0xFF80 >> tail) & 0xFF) | (code >> (6 * tail)))
    for step in range(1, tail + 1):
        size = _byte(output, size, 0x80 | ((code >> (6 * (tail - step))) & 0x3F))
    return size


@subroutine
def _escaped(
    output: Array, size: int, name: int, codes: Array, is_space: Array, start: int, end: int
) -> int:
    """An attribute of MISC whose value is a span of the text, and the bar after it."""
    size = _phrase(output, size, name)
    for position in range(start, end):
        code = int64(codes[position])
        if code < len(_ESCAPE_LETTERS) and _ESCAPE_LETTERS[code]:
            size = _byte(output, _byte(output, size, _BACKSLASH), _ESCAPE_LETTERS[code])
        elif is_space_code(is_space, code):
            size = _byte(output, _byte(output, size, _BACKSLASH), _HEX_ESCAPE)
            for shift in range(12, -1, -4):
                size = _byte(output, size, _DIGITS[(code >> shift) & 15])
        else:
            size = _utf8(output, size, code)
    return _byte(output, size, _BAR)


@kernel
def _write_forms(
    codes: Array, is_space: Array, is_wrap: Array, starts: Array, ends: Array, output: Array,
    offsets: Array, is_respelled: Array,
) -> None:  # fmt: skip
    """Each run of white space inside a token becomes one space."""
    size = int64(0)
    for token in range(len(starts)):
        follows_space = False
        for position in range(starts[token], ends[token]):
            code = int64(codes[np.uint64(position)])
            if is_wrap[np.uint64(position)]:
                is_respelled[token] = True
            elif is_space_code(is_space, code):
                is_respelled[token] |= follows_space or code != _SPACE
                size = size if follows_space else _byte(output, size, _SPACE)
                follows_space = True
            else:
                size, follows_space = _utf8(output, size, code), False
        offsets[token + 1] = size


@inlined
def _comments(
    output: Array, size: int, tokens: _Tokens, spans: SentenceSpans, documents: _Documents,
    sentence: int, number: int, opens_document: bool,
) -> int:  # fmt: skip
    document = spans.documents[sentence]
    id_start, id_end = documents.id_starts[document], documents.id_ends[document]
    if opens_document:
        size = _phrase(output, size, _NEW_DOCUMENT)
        if id_start < id_end:
            size = _copy(
                output, _phrase(output, size, _DOCUMENT_ID), documents.ids, id_start, id_end
            )
        size = _byte(output, size, _LF)
    if opens_document or spans.opens_paragraph[sentence]:
        size = _phrase(output, size, _NEW_PARAGRAPH)
    size = _phrase(output, size, _SENTENCE_ID)
    if id_start < id_end:
        size = _byte(output, _copy(output, size, documents.ids, id_start, id_end), _DASH)
    size = _phrase(output, _number(output, size, number, _LF), _TEXT)
    for token in range(spans.firsts[sentence], spans.stops[sentence]):
        if token > spans.firsts[sentence] and tokens.ends[token - 1] < tokens.starts[token]:
            size = _byte(output, size, _SPACE)
        size = _copy(output, size, tokens.forms, tokens.form_starts[token], tokens.form_ends[token])
    return _byte(output, size, _LF)


@inlined
def _form_and_blanks(
    output: Array, size: int, data: Array, start: int, end: int, lines: Array, line: int
) -> int:
    lines[_FORM_START, line] = size
    lines[_FORM_END, line] = size = _copy(output, size, data, start, end)
    return _phrase(output, size, _BLANK_FIELDS)


@inlined
def _end_line(output: Array, size: int, lines: Array, line: int) -> int:
    """MISC ends in a bar, unless it is empty."""
    size = size - 1 if output[size - 1] == _BAR else _byte(output, size, _BLANK)
    lines[_LINE_END, line] = size
    return _byte(output, size, _LF)


@kernel
def _write_sentences(
    codes: Array, is_space: Array, tokens: _Tokens, spans: SentenceSpans, documents: _Documents,
    opens_documents: bool, offsets: bool, output: Array, bounds: Array, word_lines: Array,
    token_lines: Array,
) -> int:  # fmt: skip
    """`bounds` gets where each sentence starts, and where its comments end.

    Gives the number of multiword tokens.
    """
    size = word = multiword = number = int64(0)
    for sentence in range(len(spans.firsts)):
        document, first, stop = (
            spans.documents[sentence],
            spans.firsts[sentence],
            spans.stops[sentence],
        )
        is_new = sentence == 0 or document != spans.documents[sentence - 1]
        number = documents.first_numbers[document] if is_new else number + 1
        opens_document = is_new and opens_documents
        size = _comments(output, size, tokens, spans, documents, sentence, number, opens_document)
        bounds[1, sentence], first_word = size, word

        for token in range(first, stop):
            start, end, expansion = (
                tokens.starts[token],
                tokens.ends[token],
                tokens.expansions[token],
            )
            lines = word_lines if expansion < 0 else token_lines
            line = word if expansion < 0 else multiword
            lines[_LINE_START, line], lines[_TOKEN, line] = size, token
            word_start = word_end = 0
            if expansion < 0:
                word += 1
                size = _number(output, size, word - first_word, _TAB)
            else:
                word_start, word_end = tokens.word_starts[expansion], tokens.word_ends[expansion]
                last_word = word
                for position in range(word_start, word_end):
                    last_word += tokens.words[position] == _TAB
                lines[_FIRST_WORD, line], lines[_LAST_WORD, line] = word, last_word
                multiword += 1
                size = _number(output, size, word - first_word + 1, _DASH)
                size = _number(output, size, last_word - first_word + 1, _TAB)
            form_start, form_end = tokens.form_starts[token], tokens.form_ends[token]
            size = _form_and_blanks(output, size, tokens.forms, form_start, form_end, lines, line)

            after = tokens.starts[token + 1] if token + 1 < stop else spans.ends[sentence]
            if end == after and end != documents.ends[document]:
                size = _phrase(output, size, _NO_SPACE)
            elif after != end + 1 or codes[end] != _SPACE:
                size = _escaped(output, size, _SPACES_AFTER, codes, is_space, end, after)
            before = spans.starts[sentence] if token == first else start
            if before < start:
                size = _escaped(output, size, _SPACES_BEFORE, codes, is_space, before, start)
            if tokens.is_respelled[token]:
                size = _escaped(output, size, _SPACES_INSIDE, codes, is_space, start, end)
            if offsets:
                origin, size = documents.origins[document], _phrase(output, size, _TOKEN_RANGE)
                size = _number(output, size, start - origin, _COLON)
                size = _number(output, size, end - origin, _BAR)
            size = _end_line(output, size, lines, line)

            while word_start < word_end:
                tab = word_start
                while tab < word_end and tokens.words[tab] != _TAB:
                    tab += 1
                word_lines[_LINE_START, word], word_lines[_TOKEN, word] = size, token
                size = _number(output, size, word - first_word + 1, _TAB)
                size = _form_and_blanks(
                    output, size, tokens.words, word_start, tab, word_lines, word
                )
                size = _end_line(output, size, word_lines, word)
                word_start, word = tab + 1, word + 1
        bounds[0, sentence + 1] = size = _byte(output, size, _LF)
    return multiword
