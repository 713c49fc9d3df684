"""Opening inputs and outputs: plain or compressed, named or `-`."""

import errno
import logging
import os
import secrets
import select
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from io import BufferedIOBase
from pathlib import Path
from typing import Any, cast

from xopen import xopen

from nmst.errors import InputError, UsageError
from nmst.machine.encodings import as_utf8

PathName = str | os.PathLike[str]

_COMPRESSIONS: dict[str, Any] = {".gz": "gz", ".xz": "xz", ".bz2": "bz2", ".zst": "zst"}
_OTHER_COMPRESSIONS = (".zip", ".7z", ".rar", ".tgz", ".lz4", ".lzma", ".br", ".zstd")

_partial_files: set[PathName] = set()  # the unfinished outputs of this process

log = logging.getLogger(__name__)


def path_list(paths: PathName | Sequence[PathName]) -> list[PathName]:
    """One path, or several."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not listed:
        raise UsageError("no files were given")
    if listed.count("-") > 1:
        raise UsageError("standard input can be read only once")
    return listed


def source_name(path: PathName) -> str:
    return "<stdin>" if path == "-" else os.fspath(path)


def is_compressed(path: PathName) -> bool:
    """Whether an output of this name would be."""
    return Path(path).suffix.lower() in _COMPRESSIONS


def plain_suffix(path: PathName) -> str:
    """The suffix that names the format: `.vec` for `a.vec.gz`."""
    name = Path(path)
    return (name.with_suffix("") if is_compressed(path) else name).suffix.lower()


def is_pipe(path: PathName) -> bool:
    """Whether reads may wait for another process, and the data can be read only once."""
    try:
        mode = os.stat(sys.stdin.fileno() if path == "-" else path).st_mode
    except OSError:
        return False
    return not stat.S_ISREG(mode) and not stat.S_ISDIR(mode)


def can_reread(path: PathName) -> bool:
    return path != "-" and os.path.isfile(path)


def has_more(path: PathName, seconds: float) -> bool:
    """Whether a read would end within this time. Of pipes, only standard input can be asked."""
    if not is_pipe(path):
        return True
    if path != "-" or sys.platform == "win32":
        return False
    return bool(select.select([sys.stdin], [], [], seconds)[0])


@contextmanager
def open_input(path: PathName) -> Iterator[BufferedIOBase]:
    """Decompressed bytes. A failure to open or read becomes an InputError."""
    try:
        stream = xopen(sys.stdin.buffer if path == "-" else path, "rb", threads=0)
        with nullcontext() if path == "-" else stream:
            yield cast(BufferedIOBase, stream)
    except (InputError, MemoryError):
        raise
    except EOFError:
        raise InputError("the compressed data ends early", source_name(path)) from None
    except Exception as error:  # each library that xopen may pick has an error class of its own
        cause = getattr(error, "strerror", None) or f"cannot decompress: {error}"
        raise InputError(cause, source_name(path)) from None


def read_blocks(
    path: PathName,
    size: int,
    advance: Callable[[int], None] | None = None,
    encoding: str | None = None,
) -> Iterator[bytes]:
    """Blocks of `size` bytes or fewer, turned into UTF-8 if they have another `encoding`.

    From a pipe, whatever has arrived comes at once.
    `advance` is told how many more bytes of a named file, as it lies on disk, have been read.
    """
    return as_utf8(_raw_blocks(path, size, advance), encoding, source_name(path))


def _raw_blocks(
    path: PathName, size: int, advance: Callable[[int], None] | None
) -> Iterator[bytes]:
    with open_input(path) as stream:
        piped, position = is_pipe(path), 0
        while block := (stream.read1 if piped else stream.read)(size):
            if advance is not None and not piped and path != "-":
                before, position = position, os.lseek(stream.fileno(), 0, os.SEEK_CUR)
                advance(position - before)
            yield block


def is_stream(output: PathName) -> bool:
    """Whether an output is written to as it stands, and not replaced: a pipe, say, or a device."""
    if output == "-" or _descriptor(output) is not None:
        return True
    return os.path.exists(output) and not os.path.isfile(output)


def _descriptor(path: PathName) -> int | None:
    """The open file that a name like /dev/stdout stands for. Opening it anew would empty it."""
    while os.path.exists(path):  # which a loop of links does not
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


@contextmanager
def open_output(path: PathName) -> Iterator[BufferedIOBase]:
    """A file that appears whole or not at all, compressed if its suffix says so.

    It is opened at once, so a bad path shows before any work is done.
    """
    if path == "-":
        yield cast(BufferedIOBase, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_COMPRESSIONS:
        log.warning(f"{path} will not be compressed; for that, use {', '.join(_COMPRESSIONS)}")
    target = Path(os.path.realpath(path))
    direct = not os.path.basename(path) or is_stream(path)  # opening a folder fails as it should
    partial = path if direct else target.with_name(f".nmst-{secrets.token_hex(6)}.partial")
    descriptor = _descriptor(path)
    try:
        if not direct:
            _check_writable(path)
            _partial_files.add(partial)
        with open(partial if descriptor is None else os.dup(descriptor), "wb") as file:
            if compression := _COMPRESSIONS.get(suffix):
                with xopen(file, "wb", format=compression, threads=0) as stream:
                    yield cast(BufferedIOBase, stream)
            else:
                yield file
        if not direct:
            _commit(partial, target)
    except OSError as error:
        if error.errno and error.filename in (None, os.fspath(partial)):
            error.filename = os.fspath(path)
        raise
    finally:
        if not direct:
            _discard(partial)


def discard_partial_files() -> None:
    """For a process that must end without unwinding."""
    for partial in list(_partial_files):
        _discard(partial)


def _discard(partial: PathName) -> None:
    with suppress(OSError):
        os.unlink(partial)
    _partial_files.discard(partial)


def _check_writable(path: PathName) -> None:
    """Renaming would replace even a file that its owner has protected."""
    with suppress(FileNotFoundError):
        if not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
            raise PermissionError(errno.EACCES, "the file is read-only", os.fspath(path))


def _commit(partial: PathName, target: Path) -> None:
    with open(partial, "r+b") as file:
        os.fsync(file.fileno())
    if target.exists():
        os.chmod(partial, stat.S_IMODE(target.stat().st_mode))
    os.replace(partial, target)
