"""Folders that only one run of `get` may use at a time."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from nmst.bundles import names

log = logging.getLogger(__name__)


@contextmanager
def locked(folder: Path, reason: str) -> Iterator[None]:
    """The system lets go of the lock when its process ends, however that happens."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{folder}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info(f"{reason}; waiting for it")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def workplace(name: str) -> Iterator[Path]:
    """A folder for the unfinished work on the model `name`."""
    work = names.home() / "work" / f"{name}.d"
    with locked(work, f"another run is getting {name}"):
        work.mkdir(exist_ok=True)
        names.install_path(name).parent.mkdir(exist_ok=True)
        yield work
