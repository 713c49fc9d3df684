"""A request's parameters, from its address and its body. Bytes that are not UTF-8 are refused."""

import asyncio
from urllib.parse import parse_qsl

from aiohttp import web
from aiohttp.http import HttpProcessingError

from nmst.errors import InputError

_MOST_FIELDS = 100
_SLOW_TO_DECODE = 1 << 15  # characters
# A client that names no type gets the second.
_URL_ENCODED = ("application/x-www-form-urlencoded", "application/octet-stream")
# The multipart reader has no error class of its own.
_MULTIPART_ERRORS = (
    ValueError,
    LookupError,
    RuntimeError,
    AssertionError,
    HttpProcessingError,
    web.RequestPayloadError,
)


async def parameters(request: web.Request) -> dict[str, str]:
    try:
        query = request.rel_url.raw_query_string
        found = _decoded(_raw_bytes(query).decode()) if query else {}
        if not request.body_exists:
            return found
        if request.content_type == "multipart/form-data":
            return found | {name: _text(part) for name, part in (await request.post()).items()}
        if request.content_type not in _URL_ENCODED:
            raise InputError("send the parameters as a form: URL-encoded, or multipart")
        body = (await request.read()).decode()
        if len(body) > _SLOW_TO_DECODE:
            return found | await asyncio.to_thread(_decoded, body)
        return found | _decoded(body)
    except UnicodeError:
        raise InputError("the parameters are not UTF-8") from None
    except InputError:
        raise
    except _MULTIPART_ERRORS as error:
        raise InputError(f"the form is malformed: {error}") from None


def _raw_bytes(query: str) -> bytes:
    """As they were sent: aiohttp puts a surrogate for each byte that is not UTF-8."""
    return query.encode(errors="surrogateescape")


def _decoded(form: str) -> dict[str, str]:
    return dict(
        parse_qsl(form, keep_blank_values=True, errors="strict", max_num_fields=_MOST_FIELDS)
    )


def _text(part: str | bytes | bytearray | web.FileField) -> str:
    if isinstance(part, web.FileField):
        with part.file as file:
            return file.read().decode()
    return part if isinstance(part, str) else part.decode()
