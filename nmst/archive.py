"""A State on disk: one safetensors file, with versioned JSON in its metadata."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase, BytesIO
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.errors import InputError
from nmst.machine.files import PathName, open_input, source_name

FORMAT_VERSION = 3
# With the metadata under one key, and so in one order, equal models give equal files.
_SIGNATURE = b'{"__metadata__":{"nmst":'
_LENGTH_BYTES = 8
SIGNATURE_BYTES = _LENGTH_BYTES + len(_SIGNATURE)

_SIGNS_OF_DAMAGE = (
    ValueError,
    TypeError,
    AttributeError,
    IndexError,
    OverflowError,
    RecursionError,
    SafetensorError,
)

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class SavedState(State):
    """A file's contents as they are, in the format that it was written in."""

    format_version: int = FORMAT_VERSION


def write(stream: BufferedIOBase, kind: str, state: State) -> None:
    """`kind` says what the file holds, such as "model" or "vector".

    Written array by array, since the library's writer holds two more copies of them all.
    """
    by_alignment = sorted(state.arrays.items(), key=lambda item: (-item[1].itemsize, item[0]))
    arrays = {name: np.ascontiguousarray(array) for name, array in by_alignment}
    version = state.format_version if isinstance(state, SavedState) else FORMAT_VERSION
    header = {"format_version": version, "kind": kind, "meta": state.meta}
    header["checksum"] = _checksum(header, arrays)
    entries: dict[str, Any] = {"__metadata__": {"nmst": json.dumps(header)}}
    end = 0
    for name, array in arrays.items():
        start, end = end, end + array.nbytes
        dtype = "BOOL" if array.dtype == bool else f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        entries[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [start, end]}
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    stream.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
    for array in arrays.values():
        stream.write(array.reshape(-1).view(np.uint8).data)


def to_bytes(kind: str, state: State) -> bytes:
    stream = BytesIO()
    write(stream, kind, state)
    return stream.getvalue()


def is_archive(start: bytes) -> bool:
    """Whether a file that starts with these SIGNATURE_BYTES is one of ours."""
    return start[_LENGTH_BYTES:SIGNATURE_BYTES] == _SIGNATURE


def read(path: PathName, kind: str) -> bytes:
    """A file's bytes. A foreign file is refused before it is read whole."""
    with open_input(path) as stream:
        start = stream.read(SIGNATURE_BYTES)
        if is_archive(start):
            return start + stream.read()
    if len(start) < SIGNATURE_BYTES:
        cause = f"cut short, or not an nmst {kind} file: it has {len(start)} bytes"
    else:
        cause = f"not an nmst {kind} file"
    raise InputError(cause, source_name(path))


def load(path: PathName, kind: str, build: Callable[[SavedState], Loaded]) -> Loaded:
    return from_bytes(read(path, kind), source_name(path), kind, build)


def from_bytes(
    data: bytes, source: str, kind: str, build: Callable[[SavedState], Loaded]
) -> Loaded:
    """Check what `read` gave, and build an object from its State."""
    with reporting_damage(source):
        found, _, state = unpack(data)
        if found != kind:
            raise InputError(f"an nmst {found} file, not a {kind} file")
        return build(state)


@contextmanager
def reporting_damage(source: str) -> Iterator[None]:
    """Blames the file for whatever goes wrong while its contents are put to use."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, source) from None
    except KeyError as error:
        raise InputError(f"the file is damaged: it lacks {error}", source) from None
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(f"the file is damaged: {error}", source) from None


def unpack(data: bytes) -> tuple[str, int, SavedState]:
    """A file's kind, format version and contents. Call it under `reporting_damage`."""
    body = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    if body > len(data):
        raise InputError("the file is cut short, inside its header")
    entries = json.loads(data[_LENGTH_BYTES:body])
    header = json.loads(entries.pop("__metadata__")["nmst"])
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"written by a newer nmst, in format {header['format_version']}; "
            f"this one reads up to format {FORMAT_VERSION}: upgrade nmst"
        )
    size = body + max((max(entry["data_offsets"]) for entry in entries.values()), default=0)
    if size > len(data):
        raise InputError(f"the file is cut short: {len(data):,} of {size:,} bytes")
    arrays = safetensors.numpy.load(data)
    if header.pop("checksum") != _checksum(header, arrays):
        raise ValueError("its checksum does not match")
    arrays = {name: np.require(array, requirements=["A", "W"]) for name, array in arrays.items()}
    version = header["format_version"]
    return header["kind"], version, SavedState(header["meta"], arrays, version)


def _checksum(header: dict[str, Any], arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
