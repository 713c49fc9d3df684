"""The server's routes, and its limits."""

import asyncio
import gc
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from aiohttp import HttpVersion11, web

from nmst.errors import InputError
from nmst.formats.conll.reader import read_bytes
from nmst.formats.pictures.records import WORD_FIELDS, record
from nmst.formats.pictures.trees import to_trees
from nmst.machine.threads import thread_count
from nmst.web import hosting
from nmst.web.server import batches, forms, messages
from nmst.web.server.models import Offer
from nmst.web.server.queues import SHORT_CHARACTERS, BatchQueue, SharedPool
from nmst.web.server.raw_addresses import allow_raw_addresses
from nmst.web.server.task import read_task
from nmst.web.server.work import Answer

MAX_REQUEST_BYTES = 8 << 20
_MOST_SHORT_WAITING = 1000
_MOST_UPLOADS = 64  # of long bodies, at one time
_MOST_LONG_CHARACTERS = 4 * MAX_REQUEST_BYTES  # from being read until their results are sent
_MOST_PAGE_CHARACTERS = 200_000
_UPLOAD_SECONDS = 120
_STALL_SECONDS = 30
_SHORT_BODY_BYTES = 1 << 16
_MOST_NAMES_LOGGED = 4

_json = json.JSONEncoder(ensure_ascii=False).encode

log = logging.getLogger(__name__)


def serve(model_names: Sequence[str], host: str, port: int, threads: int | None) -> None:
    offer = Offer(model_names)
    for model in offer.models if model_names else offer.models[:1]:
        _warm_up(offer, model.name)
    gc.freeze()  # else a garbage collection would scan the libraries, and stall a request
    names = [model.name for model in offer.models]
    if len(names) > _MOST_NAMES_LOGGED:
        names[1:] = [f"and {len(names) - 1} more models"]
    app = server_app(offer, thread_count(threads))
    hosting.run(app, host, port, lambda url: log.info(f"serving {', '.join(names)} at {url}"))


def _warm_up(offer: Offer, name: str) -> None:
    """Loads a model and its kernels, so that no request waits for them."""
    abilities = offer.select(name).offered[0].abilities
    task = read_task({"model": name, "input": "horizontal", **dict.fromkeys(abilities, "")}, offer)
    for outcome in batches.answers(task, ["It can't rain. So I'm told.", "Zorbled glips"]):
        if isinstance(outcome, InputError):
            raise outcome


def server_app(offer: Offer, threads: int) -> web.Application:
    allow_raw_addresses()
    service = _Service(offer, threads)
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.router.add_get("/", hosting.page_handler(Path(__file__).with_name("server.html")))
    app.router.add_post("/trees", service.trees)
    for root in ("/", "//"):  # UDPipe's client adds "/models" to an address that may end in "/"
        for method in ("GET", "POST"):
            app.router.add_route(method, f"{root}models", service.models)
            app.router.add_route(method, f"{root}process", service.process, expect_handler=_expect)
        for route in ("models", "process"):
            app.router.add_route("OPTIONS", root + route, _preflight)
    app.on_response_prepare.append(_allow_any_origin)
    return app


class _Quota:
    """An amount that requests borrow from. One that finds too little left is refused."""

    def __init__(self, amount: int):
        self._left = amount

    @contextmanager
    def taken(self, amount: int) -> Iterator[None]:
        if amount > self._left:
            raise _overloaded()
        self._left -= amount
        try:
            yield
        finally:
            self._left += amount


class _Service:
    def __init__(self, offer: Offer, threads: int):
        self._offer = offer
        self._short, self._long = BatchQueue(), SharedPool(threads)
        self._uploads = _Quota(_MOST_UPLOADS)
        self._long_characters = _Quota(_MOST_LONG_CHARACTERS)

    async def models(self, _: web.Request) -> web.Response:
        models = self._offer.models
        listing = {
            "models": {model.name: model.abilities for model in models},
            "default_model": models[0].name,
        }
        # For our page. It is a header, so that the body is exactly UDPipe's.
        headers = {"Detects-Language": _json(self._offer.detects_language)}
        return web.json_response(listing, headers=headers)

    async def process(self, request: web.Request) -> web.StreamResponse:
        with _refusing_bad_input(for_page=False):
            parameters = await self._parameters(request)
            task, data = read_task(parameters, self._offer), _data(parameters)
            if len(data) <= SHORT_CHARACTERS:
                if len(self._short) >= _MOST_SHORT_WAITING:
                    raise _overloaded()
                answer = await self._short.answer(task, data)
                body = self._about(answer) | {"result": "".join(answer.result)}
                return web.json_response(text=_json(body))
            with self._long_characters.taken(len(data)):
                answer = await self._long.answer(task, data)
                return await _sent_in_pieces(request, self._about(answer), answer.result)

    def _about(self, answer: Answer) -> dict[str, Any]:
        credits = [url for model in answer.models for url in model.acknowledgements]
        about: dict[str, Any] = {"model": answer.models[0].name, "acknowledgements": credits}
        if answer.warnings:
            about["warnings"] = self._warnings(answer, for_page=False)
        return about

    def _warnings(self, answer: Answer, *, for_page: bool) -> list[str]:
        return [messages.warning_text(w, self._offer, for_page=for_page) for w in answer.warnings]

    async def trees(self, request: web.Request) -> web.Response:
        """For our own page: the result, and its trees ready to draw."""
        with _refusing_bad_input(for_page=True):
            parameters = await self._parameters(request)
            task, data = read_task(parameters, self._offer), _data(parameters)
            if len(data) > _MOST_PAGE_CHARACTERS:
                limit = f"the page takes {_MOST_PAGE_CHARACTERS:,} characters at most"
                raise InputError(f"{limit}; for more, use `nmst parse` or /process")
            wants_confidence = "confidence" in parameters
            confidence = wants_confidence and task.selection.offered[0].gives_confidence
            task = replace(task, parses=True, output="conllu", confidence=confidence)
            with self._long_characters.taken(len(data)):
                answer = await self._long.answer(task, data)
                warnings = self._warnings(answer, for_page=True)
                if wants_confidence and not confidence:
                    warnings.append("This model gives no probabilities, so no doubt is shown.")
                return web.json_response(text=await asyncio.to_thread(_for_page, answer, warnings))

    async def _parameters(self, request: web.Request) -> dict[str, str]:
        _check_size(request)
        size = request.content_length or MAX_REQUEST_BYTES  # the worst, if it is not stated
        is_long = request.body_exists and size > _SHORT_BODY_BYTES
        has_arrived = request.content.is_eof()  # as most have, and a timer is not free
        try:
            with self._uploads.taken(int(is_long)):
                async with nullcontext() if has_arrived else asyncio.timeout(_UPLOAD_SECONDS):
                    return await forms.parameters(request)
        except TimeoutError:
            raise web.HTTPRequestTimeout(text="the request took too long to arrive\n") from None


def _data(parameters: dict[str, str]) -> str:
    if "data" not in parameters:
        raise InputError("the parameter data is missing")
    if "\0" in parameters["data"]:
        raise InputError("data is not UTF-8 text: it holds NUL bytes, as UTF-16 does")
    return parameters["data"].removeprefix("\ufeff")


@contextmanager
def _refusing_bad_input(*, for_page: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        text = messages.error_text(error, for_page=for_page)
        raise web.HTTPBadRequest(text=f"{text}\n") from None


def _overloaded() -> web.HTTPException:
    text = "the server has too much to do; try again soon\n"
    return web.HTTPServiceUnavailable(text=text, headers={"Retry-After": "1"})


def _check_size(request: web.Request) -> None:
    if (size := request.content_length or 0) > MAX_REQUEST_BYTES:
        text = f"a request may have {MAX_REQUEST_BYTES >> 20} MB; send the data in parts\n"
        raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, size, text=text)


async def _expect(request: web.Request) -> None:
    """A client that asks first, as curl does, is spared sending what would be refused."""
    _check_size(request)
    if request.version == HttpVersion11 and request.transport is not None:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")


async def _sent_in_pieces(
    request: web.Request, about: dict[str, Any], pieces: list[str]
) -> web.StreamResponse:
    """A long result is a dozen times its text, too much to copy whole or to hold for ever."""
    response = web.StreamResponse(headers={"Content-Type": "application/json; charset=utf-8"})
    await response.prepare(request)
    opening = _json(about | {"result": ""}).removesuffix('"}')
    try:
        await response.write(opening.encode())
        for piece in pieces:
            async with asyncio.timeout(_STALL_SECONDS):
                await response.write(_json(piece)[1:-1].encode())
            await asyncio.sleep(0)
        await response.write_eof(b'"}')
    except TimeoutError:
        if request.transport is not None:
            request.transport.abort()
    return response


def _for_page(answer: Answer, warnings: list[str]) -> str:
    conllu = "".join(answer.result)
    trees = to_trees([read_bytes(conllu.encode())] if conllu else [])
    body = {
        "result": conllu,
        "models": [model.name for model in answer.models],
        "warnings": warnings,
        "fields": WORD_FIELDS,
        "trees": [record(tree) for tree in trees],
    }
    return _json(body)


async def _preflight(_: web.Request) -> web.Response:
    return web.Response(status=204, headers={"Access-Control-Allow-Headers": "*"})


async def _allow_any_origin(_: web.Request, response: web.StreamResponse) -> None:
    response.headers["Access-Control-Allow-Origin"] = "*"
    response.headers["X-Content-Type-Options"] = "nosniff"
