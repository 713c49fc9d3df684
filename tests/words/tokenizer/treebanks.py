"""Small treebanks for the tokenizer, and plain ways to look at its output."""

import random
import re
from functools import cache

from nmst.formats.conll.reader import read_bytes
from nmst.pipeline.text import read_text
from nmst.words.tokenizer import Tokenizer
from tests.paths import DEMO_DEV, DEMO_TRAIN

_ESCAPES = {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|", "\\": "\\"}


def treebank(sentences, spaced=lambda token, following: following not in ".,"):
    """Sentences are lists of tokens. "del=de+el" is a multiword token."""
    lines = []
    for tokens in sentences:
        number = 1
        for token, following in zip(tokens, [*tokens[1:], " "], strict=True):
            form, _, words = token.partition("=")
            misc = "_" if spaced(token, following) else "SpaceAfter=No"
            words = words.split("+") if words else []
            span = f"{number}-{number + len(words) - 1}" if words else number
            rows = [(span, form, misc), *((number + i, w, "_") for i, w in enumerate(words))]
            lines += [f"{id}\t{form}" + "\t_" * 7 + f"\t{misc}" for id, form, misc in rows]
            number += len(words) or 1
        lines.append("")
    return read_bytes("\n".join(lines).encode())


def random_sentences(words, count, seed, stop="."):
    rng = random.Random(seed)
    return [[*rng.choices(words, k=rng.randint(2, 8)), stop] for _ in range(count)]


@cache
def demo_tokenizer():
    train, dev = (read_bytes(path.read_bytes()) for path in (DEMO_TRAIN, DEMO_DEV))
    return Tokenizer.train(train, dev, 1)


@cache
def spaced_words_tokenizer():
    words = ["ha noi", "sinh vien", "di", "hoc", "o", "toi", "la"]
    train = treebank(random_sentences(words, 100, 0))
    return Tokenizer.train(train, train, 1)


def convert(text, format="text", tokenizer=None, *, offsets=False, warn=print, **options):
    """The CoNLL-U for a text, or for a list of blocks."""
    blocks = [text.encode()] if isinstance(text, str) else text
    tokenizer = tokenizer or demo_tokenizer()
    chunks = read_text(blocks, "in.txt", format, tokenizer, offsets=offsets, warn=warn, **options)
    return b"".join(chunk.blocks.data.tobytes() for chunk in chunks).decode()


def _rows(conllu):
    blocks = conllu.split("\n\n")[:-1]
    return [[line.split("\t") for line in block.split("\n") if line[0] != "#"] for block in blocks]


def words_of(conllu):
    return [[row[1] for row in rows if row[0].isdigit()] for rows in _rows(conllu)]


def tokens_of(conllu):
    """For each sentence, the FORM and the MISC values of each token."""
    sentences = []
    for rows in _rows(conllu):
        sentences.append([])
        covered = 0
        for id, form, *_, misc in rows:
            if int(id.split("-")[0]) > covered:
                values = dict(item.split("=", 1) for item in misc.split("|") if item != "_")
                sentences[-1].append((form, values))
                covered = int(id.split("-")[-1])
    return sentences


def forms_of(conllu):
    return [[form for form, _ in tokens] for tokens in tokens_of(conllu)]


def rebuilt(conllu):
    def unescaped(value):
        return re.sub(
            r"\\(?:u(....)|(.))", lambda m: _ESCAPES.get(m[2]) or chr(int(m[1], 16)), value
        )

    pieces = []
    for tokens in tokens_of(conllu):
        for form, misc in tokens:
            pieces.append(unescaped(misc.get("SpacesBefore", "")))
            pieces.append(unescaped(misc["SpacesInToken"]) if "SpacesInToken" in misc else form)
            pieces.append("" if "SpaceAfter" in misc else unescaped(misc.get("SpacesAfter", " ")))
    return "".join(pieces)
