"""How words are respelled before they are counted or looked up."""

import re
import unicodedata
from dataclasses import dataclass

_NUMERAL = re.compile(r"\d\d*(?:[.,:/]\d+)*")  # `re` finds `\d\d*` faster than `\d+`


def zero_numerals(text: str) -> str:
    """`1,250.5` becomes `0`, and `1980s` becomes `0s`."""
    return _NUMERAL.sub("0", text)


@dataclass(frozen=True)
class Normalisation:
    """Always Unicode's NFC, and then what the fields ask for."""

    lowercase: bool = False
    numerals: bool = False

    def __call__(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        if self.numerals:
            text = zero_numerals(text)
        return text.lower() if self.lowercase else text
