"""Hashes of strings that kernels can extend byte by byte. Model files depend on their values."""

from typing import Any, NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER
from nmst.core.strings import Strings
from nmst.machine.jit import inlined, kernel

EMPTY_KEY = np.uint64(0x243F6A8885A308D3)

Keys = Any  # one uint64 in a kernel, or an array of them in numpy: the same code serves both


class Spans(NamedTuple):
    """`Strings`, as a kernel takes them."""

    data: Array
    starts: Array
    ends: Array

    @classmethod
    def of(cls, strings: Strings) -> "Spans":
        return cls(strings.data, strings.starts, strings.ends)


def string_keys(strings: Strings, *, backwards: bool = False) -> Array:
    keys = np.empty(len(strings), np.uint64)
    _fill_keys(Spans.of(strings), backwards, keys)
    return keys


def tagged_keys(keys: Array, tags: Array) -> Array:
    """A key for each pair of a string's key and a tag's hash."""
    return keys * HASH_MULTIPLIER + tags


@inlined
def mix(key: np.uint64, value: np.uint64) -> np.uint64:
    key = (key ^ value) * HASH_MULTIPLIER
    return key ^ (key >> np.uint64(29))


@inlined
def extend_key(key: np.uint64, data: Array, start: int, end: int) -> np.uint64:
    for position in range(start, end):  # unsigned, it needs no test for a negative index
        key = mix(key, np.uint64(data[np.uint64(position)]))
    return key


@inlined
def is_utf8_continuation(byte: int) -> bool:
    return byte & 0xC0 == 0x80


@kernel
def _fill_keys(strings: Spans, backwards: bool, keys: Array) -> None:
    data, starts, ends = strings
    for i in range(len(keys)):
        key = EMPTY_KEY
        for step in range(ends[i] - starts[i]):
            position = ends[i] - 1 - step if backwards else starts[i] + step
            key = mix(key, np.uint64(data[position]))
        keys[i] = key
