"""Fetches one file: whole and checked, or not at all."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from tqdm import tqdm

from nmst.errors import InputError
from nmst.machine import lfs
from nmst.machine.files import open_output

_PAUSES = (0.5, 1.0, 3.0)  # seconds before each further try
_LONGEST_WAIT = 300  # seconds that a server may ask for
_TIMEOUTS = (10, 30)  # seconds to connect, and of silence
_BLOCK_BYTES = 1 << 16
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)

log = logging.getLogger(__name__)


class Refused(InputError):
    """Another try would end the same way."""


class Missing(Refused):
    """There is no such file."""


class _Busy(InputError):
    """Another try may work, after the seconds that the server asked for."""

    wait = 0.0


def git_hash(data: bytes) -> str:
    """The name that git gives a file's content."""
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def public_address(url: str) -> str:
    """Less any password or token, for messages."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def download(
    url: str, path: Path, limit: int, is_right: Callable[[bytes], bool] | None = None
) -> None:
    """A file already at `path` is kept if `is_right` accepts it. `limit` is in bytes."""
    if is_right and path.is_file() and is_right(path.read_bytes()):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    for pause in (*_PAUSES, None):
        try:
            data = _fetch(url, limit)
            if data.startswith(lfs.POINTER_START):
                advice = "use the host's download link; on GitHub, github.com/OWNER/REPO/raw/..."
                raise Refused(f"{lfs.POINTER_CAUSE}; {advice}", public_address(url))
            if is_right and not is_right(data):
                cause = "the download is not the expected file: it is damaged, or has changed"
                raise InputError(cause, public_address(url))
            break
        except InputError as error:
            if pause is None or isinstance(error, Refused) or url.startswith("file:"):
                raise
            if isinstance(error, _Busy) and error.wait > pause:
                log.info(f"the server is busy; waiting {error.wait:.0f} s, as it asks")
                pause = error.wait
            time.sleep(pause)
    with open_output(path) as file:
        file.write(data)


def _fetch(url: str, limit: int) -> bytes:
    address, blocks = public_address(url), []
    too_large = Refused(f"larger than the limit of {limit / 1e6:,.0f} MB", address)
    try:
        with _opened(url) as (stream, size):
            if size and size > limit:
                raise too_large
            name, received = address.rpartition("/")[2], 0
            with tqdm(
                desc=name, total=size, unit="B", unit_scale=True, disable=None, leave=False
            ) as bar:
                for block in stream:
                    if (received := received + len(block)) > limit:
                        raise too_large
                    blocks.append(block)
                    bar.update(len(block))
    except InputError:
        raise
    except (OSError, ValueError) as error:  # those of requests are among them
        cause = f"cannot download: {_first_cause(error)}"
        if isinstance(error, FileNotFoundError):
            raise Missing(cause, address) from None
        is_final = isinstance(error, ValueError | requests.exceptions.SSLError)
        raise (Refused if is_final else InputError)(cause, address) from None
    return b"".join(blocks)


@contextmanager
def _opened(url: str) -> Iterator[tuple[Iterator[bytes], int | None]]:
    """The content in blocks, and its size if that is known."""
    if url.startswith("file:"):  # a mirror on disk
        with open(url2pathname(urlsplit(url).path), "rb") as file:
            yield iter(partial(file.read, _BLOCK_BYTES), b""), None
        return
    with requests.get(url, stream=True, timeout=_TIMEOUTS) as response:
        if not response.ok:
            raise _status_error(response, public_address(url))
        size = response.headers.get("Content-Length", "")
        is_known = size.isdecimal() and "Content-Encoding" not in response.headers
        yield response.iter_content(_BLOCK_BYTES), int(size) if is_known else None


def _status_error(response: requests.Response, address: str) -> InputError:
    status = response.status_code
    cause = f"cannot download: HTTP status {status}"
    if status not in _WORTH_RETRYING:
        return (Missing if status == 404 else Refused)(cause, address)
    busy = _Busy(cause, address)
    when = response.headers.get("Retry-After", "").strip()  # in seconds, or a date
    if when.isdecimal():
        busy.wait = float(when)
    elif date := parsedate_tz(when):
        busy.wait = mktime_tz(date) - time.time()
    if busy.wait > _LONGEST_WAIT:
        return Refused(f"{cause}; try again in {busy.wait / 60:.0f} minutes", address)
    return busy


def _first_cause(error: BaseException) -> str:
    """The libraries wrap it in several lines of their own."""
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection broke off"
    place = " (at the proxy)" if isinstance(error, requests.exceptions.ProxyError) else ""
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return " ".join((getattr(error, "strerror", None) or str(error)).split()) + place
