"""What to tell the user of a file that is in another format than the one being read."""

import re
from collections.abc import Collection

from nmst.errors import InputError

_NAMES = {
    "text": "running text",
    "jsonl": "JSON lines",
    "conllu": "CoNLL-U or CoNLL-X",
    "conll09": "CoNLL-2009",
}
_WITHOUT_THE_OPTION = {
    "text": "first use `nmst parse --from text`",
    "jsonl": "first use `nmst parse --from jsonl --to conllu`",
    "conllu": "do not end the file's name in .conll09",
    "conll09": "end the file's name in .conll09",
}
_DECLARATION = re.compile(r"[\s\ufeff]*<(?:\?xml\b|!doctype\b|html\b)", re.IGNORECASE)
_OPENS_WITH_TAG = re.compile(r"[\s\ufeff]*<[A-Za-z!]")
_CLOSING_TAG = re.compile(r"</[A-Za-z]")
_MIN_CLOSING_TAGS = 4


class WrongFormat(InputError):
    """The whole file is of another kind, so that skipping sentences cannot help."""

    @property
    def without_advice(self) -> str:
        """The cause alone, for a caller that has no command line and gives advice of its own."""
        return self.cause.partition(";")[0]


def format_hint(format: str, choices: Collection[str]) -> str:
    """`choices` are the values that --from has in the running command."""
    advice = f"use --from {format}" if format in choices else _WITHOUT_THE_OPTION[format]
    return f"for {_NAMES[format]}, {advice}"


def is_markup_file(start: str) -> bool:
    """Whether a text that starts so is XML or HTML throughout, and not prose with a few tags."""
    if _DECLARATION.match(start):
        return True
    if not _OPENS_WITH_TAG.match(start) or len(_CLOSING_TAG.findall(start)) < _MIN_CLOSING_TAGS:
        return False
    lines = [line.strip() for line in start.splitlines() if line.strip()]
    with_tags = sum(line.startswith("<") or line.endswith(">") for line in lines)
    return 2 * with_tags > len(lines)
