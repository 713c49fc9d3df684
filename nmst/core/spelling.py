"""Spellings that differ in typography alone, and that models should not tell apart."""

import unicodedata

PLAIN_CHARACTERS = {
    **dict.fromkeys("‘’‚‛ʼ", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\u00a0\u2007\u2009\u202f", " "),
}


def fold(text: str) -> str:
    """NFC, with plain apostrophes, quotes, hyphens and spaces."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text)
    for typographic, plain in PLAIN_CHARACTERS.items():  # much faster than str.translate
        text = text.replace(typographic, plain)
    return text
