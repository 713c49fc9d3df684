"""Our applications on loopback, on a thread of the test's process."""

import asyncio
import http.client
import json
import queue
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from nmst.bundles.names import BUNDLED_MODEL
from nmst.bundles.record import write_with_record
from nmst.pipeline.annotator import Annotator
from nmst.web.hosting import hosted

GERMAN = "Das Boot ist schon abgefahren, und wir müssen bis morgen früh auf das nächste warten."


@pytest.fixture
def languages(tiny_model, tmp_path, monkeypatch):
    """English, and tiny stand-ins for German and French, as the only built-in models."""
    paths = {"en": Path(BUNDLED_MODEL)}
    for code in ("de", "fr"):
        paths[code] = tmp_path / f"{code}.nmst"
        write_with_record(
            tiny_model("joint"), paths[code], {"lang": code, "treebank": f"{code}_gsd"}
        )
    monkeypatch.setattr("nmst.bundles.names.built_in", lambda: dict(paths))


@cache
def annotator(path=BUNDLED_MODEL):
    return Annotator(Path(path).read_bytes(), str(path))


@contextmanager
def running(app, port=0):
    """Gives the address."""
    ready = queue.Queue()

    async def main():
        stop = asyncio.Event()
        async with hosted(app, "127.0.0.1", port) as address:
            ready.put((address, asyncio.get_running_loop(), stop))
            await stop.wait()

    thread = threading.Thread(target=asyncio.run, args=[main()], daemon=True)
    thread.start()
    address, loop, stop = ready.get(timeout=60)
    try:
        yield address
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


def fetch(address, path, body=None, headers=None):
    """The status, and the body: parsed, if it is JSON."""
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=120)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        text = response.read().decode()
    finally:
        connection.close()
    is_json = "json" in response.getheader("Content-Type", "")
    return response.status, json.loads(text) if is_json else text


def address_of(process):
    """What a command prints once it is ready."""
    lines = []
    for line in process.stderr:
        lines.append(line)
        if b"http://" in line:
            return line[line.index(b"http://") :].split()[0].decode()
    raise AssertionError(lines)
