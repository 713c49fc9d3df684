"""Sentences from words parted by spaces. A final `^` means SpaceAfter=No, and `␣` is a space."""

from nmst.formats.conll.reader import read_bytes


def conllu_of(*texts):
    lines = []
    for text in texts:
        for number, word in enumerate(text.split(), 1):
            misc = "SpaceAfter=No" if word.endswith("^") else "_"
            form = word.removesuffix("^").replace("␣", " ")
            lines.append("\t".join([str(number), form, *"_______", misc]) + "\n")
        lines.append("\n")
    return "".join(lines).encode()


def sentences_of(*texts):
    return read_bytes(conllu_of(*texts))
