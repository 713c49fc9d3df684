"""Plain text as tokens, by rules: there is no model yet when vectors are trained."""

import codecs
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from nmst import archive
from nmst.core.arrays import Array
from nmst.core.characters import CharacterClasses
from nmst.core.strings import Strings, byte_array
from nmst.embeddings.vectors import SENTENCE_END
from nmst.errors import InputError
from nmst.machine.encodings import not_utf8
from nmst.machine.files import PathName, read_blocks, source_name
from nmst.machine.jit import kernel

_BLOCK_BYTES = 1 << 20
_ABBREVIATION_BYTES = 3
# The first three are parts of words.
_LETTER, _CAPITAL, _DIGIT, _CLITIC, _APOSTROPHE, _JOINER, _POINT, _STOP, _SIGN = range(1, 10)
_SPACE, _LINE_END = 10, 11
_MARKS = {"'’": _APOSTROPHE, ",:/": _JOINER, ".": _POINT, "!?": _STOP, "\n\r": _LINE_END}
_ENGLISH_CLITIC = re.compile(r"['’](?i:s|m|d|ll|re|ve|(?<=n.)(t))(?![\w'’])")
# How other kinds of input start: rows of columns; a header of two numbers, or two rows of numbers.
_OTHER_KINDS = {
    "conllu": re.compile(
        rb"^(# global\.columns|1(\t[^\t\n]+){7,}\r?\n([2\r\n]|1\.1)|1\t.*\n2(\t[^\t\n]+){7})", re.M
    ),
    "vectors": re.compile(
        rb"\A([0-9]+ [0-9]+ *\r?\n(\S+ -?[0-9][^\s]* |\S+ (?s:.{0,400})[\0-\x08])"
        rb"|(\S++(?=[^\n]*[0-9]\.[0-9])([ \t]-?[0-9][-+.0-9eE]*){4,}[ \r]*\n){2})"
    ),
}


def _classify(character: str) -> int:
    category = unicodedata.category(character)
    for marks, kind in _MARKS.items():
        if character in marks:
            return kind
    if character.isspace() or category == "Cc" or character in "\u200b\ufeff":
        return _SPACE
    if category == "Nd":
        return _DIGIT
    if category[0] in "PS":
        return _SIGN
    return _CAPITAL if category in ("Lu", "Lt") else _LETTER


_CLASSES = CharacterClasses(_classify)


@kernel
def _find_tokens(data: Array, classes: Array, starts: Array, ends: Array) -> int:
    """The number of spans. The text ends in white space, and the symbol follows it in `data`."""
    symbol = len(data) - len(SENTENCE_END)
    i = position = count = 0
    abbreviation = after_stop = False
    while i < len(classes):
        kind, start = classes[i], position
        in_word = kind <= _CLITIC
        while True:
            last, lead = classes[i], data[position]
            position += 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
            i += 1
            if kind >= _SPACE:
                break
            following = classes[i]
            if not in_word:  # only runs of one ASCII sign, such as `...`, stay together
                if lead >= 0x80 or data[position] != lead or following == _CLITIC:
                    break
            elif last == _APOSTROPHE:
                break
            elif following > _DIGIT:
                in_number = last == _DIGIT and _JOINER <= following <= _POINT
                if in_number and classes[i + 1] == _DIGIT:
                    continue
                if following != _APOSTROPHE or classes[i + 1] > _CAPITAL:
                    break
        if kind < _SPACE:
            starts[count], ends[count] = start, position
            count += 1
            after_stop = kind == _STOP or (kind == _POINT and not abbreviation)
            abbreviation = kind == _CAPITAL and position - start <= _ABBREVIATION_BYTES
        elif kind == _LINE_END or (after_stop and i < len(classes) and classes[i] == _CAPITAL):
            starts[count], ends[count] = symbol, len(data)
            count += 1
            abbreviation = after_stop = False
    return count


def tokenise(text: str) -> Strings:
    """Words, signs, and SENTENCE_END for each line break and each sentence within a line."""
    text = unicodedata.normalize("NFC", text) + " "
    classes = _CLASSES.of(text)
    for clitic in _ENGLISH_CLITIC.finditer(text):
        classes[clitic.start()] = _LETTER
        classes[clitic.start() - bool(clitic[1])] = _CLITIC  # `n't` starts at its `n`
    data = byte_array((text + SENTENCE_END).encode())
    starts, ends = np.empty(len(text), np.int64), np.empty(len(text), np.int64)
    count = _find_tokens(data, classes, starts, ends)
    return Strings(data, starts[:count], ends[:count])


def read_tokens(path: PathName, encoding: str | None = None) -> Iterator[Strings]:
    """A file's tokens, a block at a time. A line may be of any length."""
    source, line, pending, is_start = source_name(path), 1, bytearray(), True
    blocks = read_blocks(path, _BLOCK_BYTES, encoding=encoding)
    while True:
        block = next(blocks, None)
        pending += b"\n" if block is None else block
        if block is not None and len(pending) < _BLOCK_BYTES:
            continue
        if is_start:
            _refuse_other_kinds(bytes(pending[: 1 << 16]), source)
            is_start = False
        last_break = pending.rfind(b"\n")
        if last_break < 0:
            last_break = max(map(pending.rfind, b" \t\r"))
        whole = pending[: last_break + 1]
        if not whole and len(pending) > _BLOCK_BYTES:
            raise InputError("over 1 MB of text with no space in it", source, line)
        yield tokenise(_decode(whole, source, line))
        if block is None:
            return
        line += whole.count(b"\n")
        del pending[: len(whole)]


def _refuse_other_kinds(start: bytes, source: str) -> None:
    if archive.is_archive(start):
        raise InputError("an nmst file, not running text: try --from vectors", source)
    for kind, pattern in _OTHER_KINDS.items():
        if pattern.search(start.removeprefix(codecs.BOM_UTF8)):
            raise InputError(f"not running text: try --from {kind}", source, 1)


def _decode(data: bytearray, source: str, line: int) -> str:
    try:
        text, bad = data.decode(), data.find(0)
    except UnicodeDecodeError as error:
        text, bad = "", error.start
    if bad >= 0:
        line += data.count(b"\n", 0, bad)
        raise InputError(not_utf8(data[bad]), source, line)
    return text
