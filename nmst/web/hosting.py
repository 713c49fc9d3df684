"""Running an application until a signal ends it, and serving its page."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from html import escape
from pathlib import Path
from string import Template

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from nmst.errors import InputError
from nmst.formats.pictures.browser import page_parts
from nmst.formats.pictures.text import visible

_SHUTDOWN_SECONDS = 60  # for the requests that are running when the signal comes
_IDLE_SECONDS = 75
_LONGEST_ADDRESS = 1 << 16  # a GET carries its text there


def _is_our_fault(entry: logging.LogRecord) -> bool:
    """A client that speaks no HTTP, or hangs up, is not worth a line in the log."""
    error = entry.exc_info[1] if entry.exc_info else None
    return not isinstance(error, HttpProcessingError | ConnectionError)


_log = logging.getLogger(__name__)
_log.addFilter(_is_our_fault)


def run(app: web.Application, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """`on_ready` gets the address."""

    async def until_signal() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels this task
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with hosted(app, host, port) as address:
            on_ready(address)
            await stop.wait()

    asyncio.run(until_signal())


@asynccontextmanager
async def hosted(app: web.Application, host: str, port: int) -> AsyncIterator[str]:
    """Gives the address. On leaving, the requests that have begun may finish."""
    running, is_stopping = 0, False

    @web.middleware
    async def counted(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal running
        if is_stopping:
            raise web.HTTPServiceUnavailable(text="the server is stopping\n")
        running += 1
        try:
            return await handler(request)
        finally:
            running -= 1

    listener = _listener(host, port)
    app.middlewares.insert(0, counted)
    runner = web.AppRunner(
        app, access_log=None, logger=_log, handler_cancellation=True,
        keepalive_timeout=_IDLE_SECONDS, max_line_size=_LONGEST_ADDRESS,
        shutdown_timeout=_SHUTDOWN_SECONDS,
    )  # fmt: skip
    await runner.setup()
    site = web.SockSite(runner, listener, backlog=1024)
    await site.start()
    try:
        name = f"[{host}]" if ":" in host else host
        yield f"http://{name}:{listener.getsockname()[1]}/"
    finally:
        is_stopping = True
        await site.stop()
        # The runner would wait too, but read no more of a body that is still arriving.
        with suppress(TimeoutError):
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                while running:
                    await asyncio.sleep(0.02)
        await runner.cleanup()


def _listener(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family)
    except OSError as error:
        is_unknown_host = isinstance(error, socket.gaierror)
        cause = error.strerror if is_unknown_host else os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from None


def page_handler(template: Path, **texts: str) -> Handler:
    """Serves the template, with its script and style inside it."""
    parts = page_parts(template, calls_server=True)
    shown = {name: escape(visible(text)) for name, text in texts.items()}
    page = Template(template.read_text("utf-8")).substitute(parts | shown)
    headers = {
        "Content-Security-Policy": f"{parts['policy']}; frame-ancestors 'none'",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }

    async def handle(_: web.Request) -> web.Response:
        return web.Response(text=page, content_type="text/html", headers=headers)

    return handle
