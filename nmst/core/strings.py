"""Many strings at once, with no Python object for each."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.hashing import distinct, hash_spans
from nmst.machine.jit import int64, kernel

BLANK = -1
NOT_A_NUMBER = -2
_NEWLINE, _ZERO, _UNDERSCORE = b"\n0_"
_LARGEST_NUMBER = 10**9
_USUAL_LINE_BYTES = 16


def byte_array(data: bytes | bytearray | memoryview) -> Array:
    """A writable copy, since numba would compile each kernel again for a read-only array."""
    return np.frombuffer(data, np.uint8).copy()


@kernel
def _copy(data: Array, starts: Array, ends: Array, output: Array, places: Array) -> None:
    """String i goes to `places[i]`, which then moves to its end."""
    for i in range(len(starts)):
        start, place, size = starts[i], places[i], ends[i] - starts[i]
        for step in range(size):  # unsigned indices spare numba its check for negative ones
            output[np.uint64(place + step)] = data[np.uint64(start + step)]
        places[i] += size


@kernel
def _copy_lines(data: Array, starts: Array, ends: Array, output: Array) -> int:
    """As many as fit. Gives the size that all need."""
    place = 0
    for i in range(len(starts)):
        start, size = starts[i], ends[i] - starts[i]
        if place + size < len(output):
            for step in range(size):
                output[np.uint64(place + step)] = data[np.uint64(start + step)]
            output[np.uint64(place + size)] = _NEWLINE
        place += size + 1
    return place


@kernel
def _find_lines(data: Array, starts: Array, ends: Array) -> None:
    position = 0
    for line in range(len(starts)):
        starts[line] = position
        while data[np.uint64(position)] != _NEWLINE:
            position += 1
        ends[line] = position
        position += 1


@kernel
def _read_numbers(data: Array, starts: Array, ends: Array, numbers: Array) -> None:
    for i in range(len(starts)):
        number = 0 if starts[i] < ends[i] else NOT_A_NUMBER
        for position in range(starts[i], ends[i]):
            digit = int64(data[position]) - _ZERO
            if not 0 <= digit <= 9:
                number = NOT_A_NUMBER
                break
            number = min(10 * number + digit, _LARGEST_NUMBER)
        is_blank = ends[i] - starts[i] == 1 and data[starts[i]] == _UNDERSCORE
        numbers[i] = BLANK if is_blank else number


@kernel
def _find_blanks(data: Array, starts: Array, ends: Array, blank: Array) -> None:
    for i in range(len(starts)):
        blank[i] = ends[i] - starts[i] == 1 and data[np.uint64(starts[i])] == _UNDERSCORE


@kernel
def _find_bytes(data: Array, starts: Array, ends: Array, wanted: Array, found: Array) -> None:
    for i in range(len(starts)):
        for first in range(starts[i], ends[i] - len(wanted) + 1):
            size = 0
            while size < len(wanted) and data[first + size] == wanted[size]:
                size += 1
            if size == len(wanted):
                found[i] = True
                break


@dataclass(eq=False, slots=True)  # never changed, but a frozen one is slow to make
class Strings:
    """String i is the UTF-8 in `data[starts[i]:ends[i]]`. Selections share `data`."""

    data: Array  # uint8
    starts: Array  # int64
    ends: Array  # int64
    _hashes: Array | None = None

    @classmethod
    def from_lines(cls, lines: bytes) -> "Strings":
        """One string for each line; the last line too ends in a newline."""
        data, count = byte_array(lines), lines.count(b"\n")
        starts, ends = np.empty(count, np.int64), np.empty(count, np.int64)
        _find_lines(data, starts, ends)
        return cls(data, starts, ends)

    @classmethod
    def from_list(cls, strings: Iterable[str]) -> "Strings":
        encoded = list(map(str.encode, strings))
        offsets = offsets_of(np.fromiter(map(len, encoded), np.int64))
        return cls(byte_array(b"".join(encoded)), offsets[:-1], offsets[1:])

    @classmethod
    def repeated(cls, string: str, count: int) -> "Strings":
        return cls.from_list([string])[np.zeros(count, np.int64)]

    @classmethod
    def concatenate(cls, parts: Sequence["Strings"]) -> "Strings":
        starts, ends, shift = [], [], 0
        for part in parts:
            starts.append(part.starts + shift if shift else part.starts)
            ends.append(part.ends + shift if shift else part.ends)
            shift += len(part.data)
        data = np.concatenate([part.data for part in parts])
        return cls(data, np.concatenate(starts), np.concatenate(ends))

    @classmethod
    def joined(cls, *parts: "Strings") -> "Strings":
        """String i is that of each part, run together. The results fill `data`, in order."""
        offsets = offsets_of(reduce(np.add, [part.sizes for part in parts]))
        data, ends = np.empty(offsets[-1], np.uint8), offsets[:-1].copy()
        for part in parts:
            _copy(part.data, part.starts, part.ends, data, ends)
        return cls(data, offsets[:-1], ends)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Array | slice) -> "Strings":
        hashes = None if self._hashes is None else self._hashes[chosen]
        return Strings(self.data, self.starts[chosen], self.ends[chosen], hashes)

    @property
    def sizes(self) -> Array:
        return self.ends - self.starts

    def trimmed(self, front: Array | int, back: Array | int = 0) -> "Strings":
        """Less so many bytes at each end."""
        return Strings(self.data, self.starts + front, self.ends - back)

    def text(self, index: int) -> str:
        return self.data[self.starts[index] : self.ends[index]].tobytes().decode()

    def lines(self) -> bytes:
        """The strings, each followed by a newline."""
        size = _USUAL_LINE_BYTES * len(self.starts)
        while True:
            output = np.empty(size, np.uint8)
            if (size := _copy_lines(self.data, self.starts, self.ends, output)) <= len(output):
                return output[:size].tobytes()

    def contain(self, wanted: bytes) -> Array:
        """Which strings have these bytes in them."""
        found = np.zeros(len(self.starts), bool)
        _find_bytes(self.data, self.starts, self.ends, byte_array(wanted), found)
        return found

    def holding(self, pattern: re.Pattern[bytes]) -> Array:
        """For each match in `lines()`, the index of the string that it starts in."""
        places = [match.start() for match in pattern.finditer(self.lines())]
        return (self.sizes + 1).cumsum().searchsorted(places, "right")

    def to_list(self) -> list[str]:
        """For strings that hold no newline, as fields never do."""
        return self.lines().decode().split("\n")[:-1]

    def map(self, convert: Callable[[str], str]) -> "Strings":
        """Convert all strings in one call, as lines of one text. Newlines must survive."""
        text = self.lines().decode()
        converted = convert(text)
        return self if converted == text else Strings.from_lines(converted.encode())

    def composed(self) -> "Strings":
        """In Unicode's NFC, so that both spellings of an accent are looked up alike."""
        return self.map(lambda text: unicodedata.normalize("NFC", text))

    def lower(self) -> "Strings":
        return self.map(str.lower)

    def hashes(self) -> Array:
        """Kept, also by selections, so they must not be changed."""
        if self._hashes is None:
            hashes = np.empty(len(self.starts), np.uint64)
            hash_spans(self.data, self.starts, self.ends, hashes)
            self._hashes = hashes
        return self._hashes

    def distinct(self) -> tuple["Strings", Array]:
        """The distinct strings in order of first use, and each string's index among them."""
        firsts, indices = distinct(self.hashes())
        return self[firsts], indices

    def is_blank(self) -> Array:
        """Which strings are `_`, the value of an unspecified field."""
        blank = np.empty(len(self.starts), bool)
        _find_blanks(self.data, self.starts, self.ends, blank)
        return blank

    def numbers(self) -> Array:
        """The value of each run of ASCII digits; else BLANK or NOT_A_NUMBER."""
        numbers = np.empty(len(self), np.int32)
        _read_numbers(self.data, self.starts, self.ends, numbers)
        return numbers

    def replaced(self, mask: Array, others: "Strings") -> "Strings":
        """These strings, but `others[i]` wherever `mask[i]`."""
        if (count := np.count_nonzero(mask)) in (0, len(mask)):
            return others if count == len(mask) else self
        data, starts, ends = self.data, others.starts, others.ends
        if others.data is not data:
            shift, data = len(data), np.concatenate([data, others.data])
            starts, ends = starts + shift, ends + shift
        return Strings(data, np.where(mask, starts, self.starts), np.where(mask, ends, self.ends))
