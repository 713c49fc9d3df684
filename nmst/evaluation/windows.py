"""Reads files side by side, in windows that cover the same text and align on their own."""

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from nmst.core.arrays import Array
from nmst.errors import InputError
from nmst.evaluation.words import Words


def windows(streams: Sequence[Iterator[Words]]) -> Iterator[list[Words]]:
    """A window of each stream, none of which is empty. The first stream is the gold one.

    Gold is cut between sentences only; the others wherever their sentences may be.
    """
    held = [next(stream) for stream in streams]
    while True:
        for system in held[1:]:
            _check_same_text(held[0], system)
        if (position := _last_cut(held[0], held[1:])) is not None:
            halves = [words.split(position) for words in held]
            held = [after for _, after in halves]
            yield [before for before, _ in halves]
        behind = min(range(len(held)), key=lambda i: len(held[i].text))
        extended = _extended(held[behind], streams[behind])
        if len(extended) == len(held[behind]):
            break
        held[behind] = extended

    held = [_extended(words, stream) for words, stream in zip(held, streams, strict=True)]
    for system in held[1:]:
        _check_same_text(held[0], system)
        _check_same_end(held[0], system)
    yield held


def _extended(words: Words, stream: Iterator[Words]) -> Words:
    """With more chunks, if any. It grows by at least a quarter, so that time stays linear."""
    parts = [words]
    for chunk in stream:
        parts.append(chunk)
        if chunk.index[-1] - words.index[-1] >= len(words) // 4:
            break
    return Words.concatenate(parts)


def _last_cut(gold: Words, systems: Sequence[Words]) -> int | None:
    """The last gold sentence break that has, in each system, the same plain word beside it.

    No alignment reaches across such a word.
    """
    firsts = np.flatnonzero(gold.opens_sentence)[1:]
    for system in systems:
        firsts = firsts[gold.start[firsts] <= system.start[-1]]
        others = np.searchsorted(system.start, gold.start[firsts])
        firsts = firsts[
            _same_plain_word(gold, firsts, system, others)
            | _same_plain_word(gold, firsts - 1, system, others - 1)
        ]
    return int(gold.start[firsts[-1]]) if len(firsts) else None


def _same_plain_word(gold: Words, i: Array, system: Words, j: Array) -> Array:
    same_span = (gold.start[i] == system.start[j]) & (gold.end[i] == system.end[j])
    return same_span & ~gold.in_multiword[i] & ~system.in_multiword[j]


def _check_same_text(gold: Words, system: Words) -> None:
    size = min(len(gold.text), len(system.text))
    differs = gold.text[:size] != system.text[:size]
    if differs.any():
        offset = int(differs.argmax())
        (gold_line, expected), (line, found) = _token_at(gold, offset), _token_at(system, offset)
        cause = f"the texts differ: {found!r} here, but {expected!r} at {gold.source}:{gold_line}"
        raise InputError(cause, system.source, line)


def _check_same_end(gold: Words, system: Words) -> None:
    if len(system.text) < len(gold.text):
        line, token = _token_at(gold, len(system.text))
        cause = f"the text ends here, but goes on with {token!r} at {gold.source}:{line}"
        raise InputError(cause, system.source, int(system.line[-1]))
    if len(system.text) > len(gold.text):
        line, token = _token_at(system, len(gold.text))
        cause = f"the text goes on with {token!r} here, but ends at {gold.source}:{gold.line[-1]}"
        raise InputError(cause, system.source, line)


def _token_at(words: Words, offset: int) -> tuple[int, str]:
    """The line and the text of the token that holds `words.text[offset]`."""
    origin = words.start[0]
    word = np.searchsorted(words.end, origin + offset, "right")
    token = words.text[words.start[word] - origin : words.end[word] - origin].tobytes().decode()
    line = int(words.line[word]) - int(words.in_multiword[word])
    return line, unicodedata.normalize("NFC", token)[:40]
