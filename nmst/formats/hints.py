"""What to tell the user of a file that is in another format than the one being read."""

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
