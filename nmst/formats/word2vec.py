"""Vector files of other tools: word2vec text and binary, GloVe, and fastText's `.vec`."""

import codecs
import logging
import re
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain, takewhile

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import distinct
from nmst.core.strings import Strings, byte_array
from nmst.errors import InputError
from nmst.formats.number_rows import scan_rows
from nmst.machine.encodings import as_utf8, foreign_encoding, not_utf8

MAX_DIM = 20_000
_MAX_LINE_BYTES = 1 << 20
_PROBE_BYTES = 4096
_PROBE_ROWS = 9
_CUT_WORD_BYTES = 50  # word2vec cuts only long words, so a short one is in another encoding
_FASTTEXT_MODEL = b"\xba\x16\x4f\x2f"
_HEADER = re.compile(rb"\s*([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t\r]*(?:\n|\Z)")
_FIELD = re.compile(rb"[^ \t\r]+")
_NUMBER = re.compile(rb"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf(inity)?)", re.I)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_ENCODING_OPTION = "`nmst embed-prep --from vectors` with --encoding"  # train's is for treebanks
_FLOAT32_LIMIT = 2.0**128 - 2.0**103  # from here on, a value rounds to infinity

# Words, their vectors, and each one's line (in a binary file, its number).
_Rows = tuple[list[bytes], Array, list[int]]

log = logging.getLogger(__name__)


def read(
    blocks: Iterator[bytes], source: str, limit: int | None = None, encoding: str | None = None
) -> tuple[Strings, Array]:
    """The distinct words in NFC, and their float32 vectors. Stops after `limit` rows."""
    start, encoding = _start(blocks), foreign_encoding(encoding)
    _refuse_foreign(start, source)
    header = _HEADER.match(start)
    if encoding and not (header and _is_binary(start[header.end() :], int(header[2]))):
        blocks, encoding = as_utf8(chain([start], blocks), encoding, source), None
        start = _start(blocks)
    _check_first_line(start, source)
    start = start.removeprefix(codecs.BOM_UTF8)
    promised, line = None, 1
    if header := _HEADER.match(start):
        promised, dim, line = int(header[1]), int(header[2]), 1 + header[0].count(b"\n")
        start = start[header.end() :]
    else:
        dim = _headerless_dim(start)
    if promised == 0 or not (header or start.strip()):
        raise InputError("no vectors", source)
    if not 0 < dim <= MAX_DIM:
        cause = (
            f"{dim:,} values; a row needs a word, then 1 to {MAX_DIM:,} values, parted by spaces"
        )
        raise InputError(cause, source, 1)

    table = _Table(source, dim, promised is not None and _is_binary(start, dim), encoding)
    blocks = chain([start], blocks)
    if promised and table.binary:
        parts = _binary_rows(blocks, source, dim, promised)
    else:
        parts = _text_rows(blocks, source, dim, line, limit)
    for words, values, places in parts:
        room = None if limit is None else limit - table.rows_read
        table.add(words[:room], values[:room], places[:room])
        if promised and table.rows_read > promised:
            rows_before = table.rows_read - len(words[:room])
            extra = places[promised - rows_before]
            raise InputError(f"more words than the {promised:,} in the header", source, extra)
        if table.rows_read == limit:
            return table.finish()
    if promised and table.rows_read < promised:
        counts = f"{table.rows_read:,} of {promised:,} words"
        raise InputError(f"the file ends after line {table.last_place}, with {counts}", source)
    return table.finish()


def write(words: Strings, matrix: Array, stream: BufferedIOBase) -> None:
    """word2vec text, with digits enough to give each float32 back."""
    names = words.to_list()
    if spaced := sum(" " in name for name in names):
        log.warning(f"{spaced:,} words hold spaces, which gensim cannot read: written as U+00A0")
    stream.write(b"%d %d\n" % matrix.shape)
    template = b"%s" + b" %.9g" * matrix.shape[1] + b"\n"
    for name, row in zip(names, matrix, strict=True):
        stream.write(template % (name.replace(" ", "\xa0").encode(), *row.tolist()))


def _start(blocks: Iterator[bytes]) -> bytes:
    start = b""
    while len(start) < _MAX_LINE_BYTES and (block := next(blocks, b"")):
        start += block
    return start


def _headerless_dim(start: bytes) -> int:
    """How many numbers end the first rows. One row cannot tell, if its key is `route 66`."""
    lines = start.lstrip(b"\r\n").split(b"\n", _PROBE_ROWS)[:_PROBE_ROWS]
    rows = [_fields_after_first(line) for line in lines if line.strip()]
    counts = [len(list(takewhile(_NUMBER.fullmatch, reversed(row)))) for row in rows] or [0]
    usual = max(sorted(counts), key=counts.count)
    if not usual:  # the row's own message will say what is no number
        return len(rows[0]) if rows else 0
    if counts[0] > usual and not _ends_key(rows[0][-usual - 1], rows[0][-usual:]):
        return counts[0]
    return usual


def _fields_after_first(line: bytes) -> list[bytes]:
    fields = _FIELD.findall(line)
    return fields if _has_space_key(line) else fields[1:]


def _has_space_key(row: bytes) -> bool:
    """Whether the row starts with a space, and then the space that parts it from its values."""
    return row.startswith(b"  ") and bool(_NUMBER.fullmatch(b"".join(row.split()[:1])))


def _ends_key(field: bytes, values: list[bytes]) -> bool:
    """Whether the field before a row's values is part of its key, and not one value too many.

    A whole number is, if it stands before fractions: `route 66 0.1 0.2`.
    """
    if not _NUMBER.fullmatch(field):
        return True
    return field.isdigit() and not all(value.lstrip(b"+-").isdigit() for value in values)


def _refuse_foreign(start: bytes, source: str) -> None:
    if start.startswith(_FASTTEXT_MODEL):
        raise InputError("a fastText model, not a table of vectors: use its .vec file", source)
    if start.startswith(b"PK\x03\x04"):
        raise InputError("a zip archive: unpack it first", source)
    if start[:1] == b"\x80":
        raise InputError("a pickle: save gensim's vectors with save_word2vec_format", source)


def _check_first_line(start: bytes, source: str) -> None:
    first_line = start.partition(b"\n")[0]
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(not_utf8(start[0], _ENCODING_OPTION), source, 1)
    if b"\0" in first_line:
        raise InputError(not_utf8(0, _ENCODING_OPTION), source, 1)
    if b"\r" in first_line.strip():
        raise InputError("lines end in CR alone: save the file with LF or CRLF", source, 1)


def _is_binary(body: bytes, dim: int) -> bool:
    """Text with a fault must still be taken for text, to get the right message."""
    values = _FIELD.findall(body.lstrip().partition(b"\n")[0])[1:]
    if len(values) >= dim and all(map(_NUMBER.fullmatch, values[-dim:])):
        return False
    if _CONTROL.search(body, 0, _PROBE_BYTES):
        return True
    first_vector = body.partition(b" ")[2][: 4 * dim]
    return "\ufffd" in first_vector.decode(errors="replace")[:-1]


def _text_rows(
    blocks: Iterator[bytes], source: str, dim: int, line: int, limit: int | None
) -> Iterator[_Rows]:
    pending, row_count = b"", 0
    for block in chain(blocks, [b"\n"]):
        pending += block
        lines = pending[: pending.rfind(b"\n") + 1]
        pending = pending[len(lines) :]
        values, spans = scan_rows(byte_array(lines), dim)
        words, places = [], []
        for row, (index, start, end, is_plain) in enumerate(spans.tolist()):
            if row_count == limit:
                break
            word = lines[start:end]
            if not is_plain:
                whole_line = lines[lines.rfind(b"\n", 0, start) + 1 : end]
                word, numbers = _read_odd_row(whole_line, dim, source, line + index)
                values[row] = numbers
            words.append(word)
            places.append(line + index)
            row_count += 1
        yield words, values[: len(words)], places
        line += lines.count(b"\n")
        if len(pending) > _MAX_LINE_BYTES:
            raise InputError("the line is longer than 1 MB", source, line)


def _read_odd_row(text: bytes, dim: int, source: str, line: int) -> tuple[bytes, list[float]]:
    """A row that the kernel gave up on: its word holds spaces, or it has a fault."""
    matches = list(_FIELD.finditer(text))
    is_space = len(matches) == dim and _has_space_key(text)
    fields = [match[0] for match in (matches if is_space else matches[1:])]
    for field in fields[-dim:]:
        if not _NUMBER.fullmatch(field):
            shown = field[:40].decode(errors="replace")
            raise InputError(f"{shown!r} is not a number", source, line)
    if len(fields) < dim or (len(fields) > dim and not _ends_key(fields[-dim - 1], fields[-dim:])):
        raise InputError(f"{len(fields)} values, {dim} expected", source, line)
    values = [float(field) for field in fields[-dim:]]
    if not all(abs(value) < _FLOAT32_LIMIT for value in values):
        raise InputError("a value is not finite", source, line)
    return b" " if is_space else text[matches[0].start() : matches[-dim - 1].end()], values


def _binary_rows(blocks: Iterator[bytes], source: str, dim: int, count: int) -> Iterator[_Rows]:
    pending, done, size = b"", 0, 4 * dim
    for block in blocks:
        pending += block
        words: list[bytes] = []
        vectors, start = [], 0
        while done + len(words) < count:
            space = pending.find(b" ", start)
            if not 0 <= space < len(pending) - size:
                break
            words.append(pending[start:space].lstrip(b"\n"))
            start = space + 1 + size
            vectors.append(pending[space + 1 : start])
        values = np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dim)
        yield words, values, list(range(done + 1, done + 1 + len(words)))
        pending, done = pending[start:], done + len(words)
        if done == count and pending.strip():
            raise InputError(f"data follows the {count:,} words in the header", source)
        if len(pending) > _MAX_LINE_BYTES:
            raise InputError(f"word {done + 1:,} is longer than 1 MB", source)
    if done < count:
        raise InputError(f"the file ends in word {done + 1:,} of {count:,}", source)


class _Table:
    """Collects rows, leaving out words that are cut or repeated."""

    def __init__(self, source: str, dim: int, binary: bool, encoding: str | None):
        self.source, self.dim, self.binary, self._encoding = source, dim, binary, encoding
        self.rows_read, self.last_place = 0, 1
        # A bytearray grows in place, so the table is never held twice.
        self._words, self._values = bytearray(), bytearray()
        self._places: list[Array] = []
        self._cut_places: list[int] = []

    def add(self, words: list[bytes], values: Array, places: list[int]) -> None:
        if not words:
            return
        self.rows_read, self.last_place = self.rows_read + len(words), places[-1]
        finite = np.isfinite(values).all(axis=1)
        if not finite.all():
            raise self._error("a value is not finite", places[finite.argmin()])
        if self._encoding:
            words = [self._as_utf8(*row) for row in zip(words, places, strict=True)]
        whole = [i for i, word in enumerate(words) if self._is_whole(word, places[i])]
        self._words += b"".join(words[i] + b"\n" for i in whole)
        self._values += values[whole].astype(np.float32, copy=False).tobytes()
        self._places.append(np.array(places)[whole])

    def finish(self) -> tuple[Strings, Array]:
        if not self._words:
            raise InputError("no vectors", self.source)
        if self._cut_places:
            self._warn("the word ends in half a character", self._cut_places)
        words = Strings.from_lines(bytes(self._words)).composed()
        matrix = np.frombuffer(self._values, np.float32).reshape(-1, self.dim)
        firsts, _ = distinct(words.hashes())
        if len(firsts) == len(words):
            return words, matrix
        repeats = np.delete(np.arange(len(words)), firsts)
        places = np.concatenate(self._places)[repeats].tolist()
        self._warn(f"{words.text(repeats[0])!r} already has a vector", places)
        return words[firsts], matrix[firsts]

    def _as_utf8(self, word: bytes, place: int) -> bytes:
        try:
            return b"".join(as_utf8([word], self._encoding, self.source))
        except InputError as error:
            raise self._error(error.cause, place) from None

    def _is_whole(self, word: bytes, place: int) -> bool:
        if b"\n" in word:
            raise self._error(f"not a word; do the vectors have {self.dim} values?", place)
        try:
            word.decode()
        except UnicodeDecodeError as error:
            may_be_cut = self.binary or len(word) >= _CUT_WORD_BYTES
            if not (may_be_cut and error.reason == "unexpected end of data"):
                raise self._error(not_utf8(word[error.start], _ENCODING_OPTION), place) from None
            self._cut_places.append(place)
            return False
        return True

    def _error(self, cause: str, place: int) -> InputError:
        if self.binary:
            return InputError(f"word {place:,}: {cause}", self.source)
        return InputError(cause, self.source, place)

    def _warn(self, cause: str, places: list[int]) -> None:
        others = f", as are {len(places) - 1:,} more such rows" if len(places) > 1 else ""
        log.warning("%s", self._error(f"{cause}; the row is left out{others}", places[0]))
