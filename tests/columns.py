"""Column files taken apart with plain string methods, as a check on the real reader."""

import bz2
import gzip
import lzma

_OPENERS = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def tidied(path):
    """A file's text as nmst should write it back."""
    with _OPENERS.get(path.suffix, open)(path, "rb") as file:
        lines = [line.rstrip(" \t\r") for line in file.read().decode("utf-8-sig").split("\n")]
    blocks = (block.strip("\n") for block in "\n".join(lines).split("\n\n"))
    return "".join(block + "\n\n" for block in blocks if block)


def word_rows(text):
    """For each sentence, the fields of each word."""
    blocks = [[line.split("\t") for line in block.split("\n")] for block in text.split("\n\n")]
    return [[row for row in block if row[0].isdigit()] for block in blocks[:-1]]


def without(text, columns):
    """The text with these columns of its words blanked."""
    rows = [line.split("\t") for line in text.split("\n")]
    return "\n".join(
        "\t".join("_" if row[0].isdigit() and i in columns else f for i, f in enumerate(row))
        for row in rows
    )


def word_line(number, form="w", head=None):
    head = number - 1 if head is None else head
    return f"{number}\t{form}\tw\tNOUN\t_\t_\t{head}\t{'dep' if head else 'root'}\t_\t_\n"


def chain_sentence(length):
    return "".join(word_line(number) for number in range(1, length + 1)) + "\n"
