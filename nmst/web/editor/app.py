"""The editor's routes, and its guard against other web pages.

Edits are made on the event loop, one after another, so nothing needs a lock.
"""

import asyncio
import gc
import logging
import re
import secrets
import time
import webbrowser
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from threading import Thread

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from nmst.errors import InputError, UsageError
from nmst.formats.pictures.text import visible
from nmst.pipeline.advice import COMMAND_ADVICE
from nmst.pipeline.models import Models
from nmst.web import hosting
from nmst.web.editor.actions import Action, Outdated
from nmst.web.editor.parsing import Reparse
from nmst.web.editor.session import Session
from nmst.web.editor.treebank import ChangedOnDisk
from nmst.web.editor.views import sentence_view

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for a tunnel's sake
_HEAD_START_SECONDS = 1.5  # most files are then in order before the page opens
_REST_SECONDS = 0.2  # after a request, since more may follow
_REFUSAL_KINDS: dict[type, str] = {ChangedOnDisk: "disk", Outdated: "outdated"}

log = logging.getLogger(__name__)


def edit(path: str, models: Sequence[str], port: int, browse: bool, encoding: str | None) -> None:
    session = Session(path, Models(models), encoding)
    for line in session.news:
        log.warning(line)
    for warning in session.document(0).warnings:
        log.warning(warning.message(COMMAND_ADVICE))
    _warm_up(session)
    gc.freeze()  # else a garbage collection would scan the libraries, and stall an edit
    token = secrets.token_urlsafe(24)

    def announce(address: str) -> None:
        address += f"?token={token}"
        log.info(f"editing {path} at {address}\nCtrl-C stops the editor")
        if browse:  # a browser in the terminal would hold this thread
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    hosting.run(editor_app(session, token), "127.0.0.1", port, announce)
    if unsaved := session.copy.unsaved.sum():
        log.warning(
            f"edits to {unsaved:,} of the sentences are not yet in {path}; they are "
            f"kept in {session.journal.path}, and come back when you edit the file again"
        )


def _warm_up(session: Session) -> None:
    """Loads the kernels now, so that the first correction is as quick as the others."""
    sentence_view(session, 0)
    session.document(0).parser.reparse(session.shown(0)[0], Reparse.ALL_ARCS)
    session.expected_errors.advance()
    deadline = time.monotonic() + _HEAD_START_SECONDS
    while not session.expected_errors.is_complete and time.monotonic() < deadline:
        session.expected_errors.advance()


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Tells the page why, and by `kind` what it can do about it."""
    try:
        return await handler(request)
    except (InputError, UsageError) as error:
        kind = _REFUSAL_KINDS.get(type(error))
        refusal = {"refused": visible(str(error)), "kind": kind}
        return web.json_response(refusal, status=409 if kind else 400)
    except OSError as error:
        cause = f"cannot write {error.filename or 'to the disk'}: {error.strerror}"
        return web.json_response({"refused": cause}, status=500)


def _guard(token: str) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        own_origin = f"http://{host}"
        if not _LOOPBACK.fullmatch(host) or request.headers.get("Origin", own_origin) != own_origin:
            raise web.HTTPForbidden(text="the editor answers only its own page\n")
        given = request.query.get("token", "").encode(errors="replace")
        if not secrets.compare_digest(given, token.encode()):
            advice = "open the address that `nmst edit` printed, with its token\n"
            raise web.HTTPForbidden(text=advice)
        return await handler(request)

    return guard


def editor_app(session: Session, token: str) -> web.Application:
    last_request = 0.0

    async def act(request: web.Request) -> web.Response:
        nonlocal last_request
        name = request.match_info["name"]
        try:
            asked = await request.json()
        except ValueError:
            asked = None
        if not isinstance(asked, dict):
            raise web.HTTPBadRequest(text="the body must be a JSON object\n")
        try:
            return web.json_response(getattr(Action(session, asked), name)())
        finally:
            if name not in ("status", "rows"):  # the page asks for these by itself
                last_request = time.monotonic()

    async def export(_: web.Request) -> web.Response:
        body = session.checked_conllu()
        return web.Response(body=body, content_type="text/plain", charset="utf-8")

    async def sort_while_idle() -> None:
        while True:
            is_idle = time.monotonic() > last_request + _REST_SECONDS
            if has_work := is_idle and not session.expected_errors.is_complete:
                session.expected_errors.advance()
            await asyncio.sleep(0.002 if has_work else _REST_SECONDS)

    async def sorting(_: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(sort_while_idle())
        yield
        task.cancel()

    app = web.Application(middlewares=[_guard(token), _refusals])
    app.cleanup_ctx.append(sorting)
    page = Path(__file__).with_name("editor.html")
    app.router.add_get("/", hosting.page_handler(page, file=Path(session.treebank.path).name))
    app.router.add_post("/checked", export)
    app.router.add_post(f"/{{name:{'|'.join(Action.NAMES)}}}", act)
    return app
