"""The editor's routes, and its guard against other web pages.

All work is done on the event loop, one piece after another, so nothing needs a lock.
"""

import asyncio
import gc
import logging
import re
import secrets
import time
import webbrowser
from collections.abc import AsyncIterator
from pathlib import Path
from threading import Thread

from aiohttp import web
from aiohttp.typedefs import Handler

from nmst import archive
from nmst.bundles.bundle import KIND
from nmst.bundles.names import model_path
from nmst.errors import InputError
from nmst.formats.conll.reader import read_bytes
from nmst.machine.files import source_name
from nmst.pipeline.advice import COMMAND_ADVICE
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.vocabulary_check import VocabularyCheck
from nmst.web import hosting
from nmst.web.editor.actions import Action, Outdated
from nmst.web.editor.session import Session
from nmst.web.editor.treebank import ChangedOnDisk
from nmst.web.editor.views import sentence_view

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for a tunnel's sake
_HEAD_START_SECONDS = 1.5  # most files are then in order before the page opens
_REST_SECONDS = 0.2  # after a request, since more may follow
_SAMPLE_SENTENCES = 100

log = logging.getLogger(__name__)


def edit(path: str, model: str | None, port: int, browse: bool, encoding: str | None) -> None:
    file = model_path(model)
    session = Session(path, Annotator(archive.read(file, KIND), source_name(file)), encoding)
    sample = read_bytes("".join(session.treebank.spans[:_SAMPLE_SENTENCES]).encode())
    if warning := VocabularyCheck(session.corrector.annotator.bundle).warning(sample):
        session.news.append(warning.message(COMMAND_ADVICE))
    for line in session.news:
        log.warning(line)
    _warm_up(session)
    gc.freeze()  # else a search for garbage among the libraries would stall some correction
    token = secrets.token_urlsafe(24)

    def announce(address: str) -> None:
        address += f"?token={token}"
        log.info(f"editing {path} at {address}\nCtrl-C stops the editor")
        if browse:  # a browser in the terminal would hold this thread
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    hosting.run(editor_app(session, token, Path(file).name), "127.0.0.1", port, announce)
    if session.unsaved:
        log.warning(
            f"edits to {len(session.unsaved):,} of the sentences are not yet in {path}; they are "
            f"kept in {session.journal.path}, and come back when you edit the file again"
        )


def _warm_up(session: Session) -> None:
    """Load the kernels now, so that the first correction is as quick as the others."""
    shortest = int(session.treebank.lengths.argmin())
    session.corrector.corrected(session.shown(shortest), 1, "keep", "yes", parse_again=True)
    sentence_view(session, shortest)
    session.expected_errors.advance()
    deadline = time.monotonic() + _HEAD_START_SECONDS
    while not session.expected_errors.is_complete and time.monotonic() < deadline:
        session.expected_errors.advance()


def editor_app(session: Session, token: str, model_name: str) -> web.Application:
    last_request = 0.0

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        own_origin = f"http://{host}"
        if not _LOOPBACK.fullmatch(host) or request.headers.get("Origin", own_origin) != own_origin:
            raise web.HTTPForbidden(text="the editor answers only its own page\n")
        if not secrets.compare_digest(
            request.query.get("token", "").encode(errors="replace"), token.encode()
        ):
            raise web.HTTPForbidden(
                text="open the address that `nmst edit` printed, with its token\n"
            )
        return await handler(request)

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
        except InputError as error:
            kind = {ChangedOnDisk: "disk", Outdated: "outdated"}.get(type(error))
            return web.json_response(
                {"refused": str(error), "kind": kind}, status=409 if kind else 400
            )
        except OSError as error:
            cause = f"cannot write {error.filename or 'to the disk'}: {error.strerror}"
            return web.json_response({"refused": cause}, status=500)
        finally:
            last_request = last_request if name == "glance" else time.monotonic()

    async def checked(_: web.Request) -> web.Response:
        return web.Response(body=session.checked_text(), content_type="text/plain", charset="utf-8")

    async def weigh() -> None:
        while True:
            is_idle = time.monotonic() > last_request + _REST_SECONDS
            if has_work := is_idle and not session.expected_errors.is_complete:
                session.expected_errors.advance()
            await asyncio.sleep(0.002 if has_work else _REST_SECONDS)

    async def weighing(_: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(weigh())
        yield
        task.cancel()

    app = web.Application(middlewares=[guard])
    app.cleanup_ctx.append(weighing)
    page = Path(__file__).with_name("editor.html")
    name = Path(session.treebank.path).name
    app.router.add_get("/", hosting.page_handler(page, file=name, model=model_name))
    app.router.add_post("/checked", checked)
    app.router.add_post(f"/{{name:{'|'.join(Action.NAMES)}}}", act)
    return app
