"""Lets an address hold UTF-8 that is not percent-encoded, as curl sends it and UDPipe takes it.

aiohttp's fast parser refuses such a request before any handler sees it, and its Python parser
does not. It has no setting that chooses between them, so we replace the class that it calls.
"""

from typing import Any

from aiohttp import http_parser, web_protocol


class _RequestParser:
    """The fast parser for a connection that opens with a POST in ASCII, and else the other."""

    def __init__(self, *arguments: Any, **keywords: Any):
        self._arguments, self._keywords = arguments, keywords
        self._parser: Any = http_parser.HttpRequestParser(*arguments, **keywords)
        self._is_new = True

    def feed_data(self, data: bytes) -> Any:
        if self._is_new and data:
            self._is_new = False
            first_line = data.partition(b"\n")[0]
            if not (first_line.startswith(b"POST ") and first_line.isascii()):
                self._parser = http_parser.HttpRequestParserPy(*self._arguments, **self._keywords)
        return self._parser.feed_data(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parser, name)


def allow_raw_addresses() -> None:
    vars(web_protocol)["HttpRequestParser"] = _RequestParser
