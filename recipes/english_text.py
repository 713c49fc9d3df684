"""The open English text that the bundled model learns from, and which sentences it is taught."""

import re
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_file
from nmst.formats.conll.writer import write
from nmst.machine.files import open_input

ABBREVIATIONS = Path(__file__).parents[1] / "data" / "english" / "abbreviations.tsv"
SHARD_WORDS = 250_000
_COPIES = 20
_FEWEST_WORDS, _MOST_WORDS = 3, 70


class Source(NamedTuple):
    weight: float  # how likely a sentence of it is to be taught, against the others'
    is_edited: bool  # so that its stops and paragraphs can teach the tokenizer
    credit: str


_OANC = "the Open American National Corpus"
# By the name of its file, which has a paragraph or a message on each line.
SOURCES = {
    "wikipedia": Source(
        2.5, True, "Wikipedia contributors (CC BY-SA 3.0), in part via Webster et al., 2018"
    ),
    "wikinews": Source(8, True, "Wikinews contributors (CC BY 2.5)"),
    "stack-exchange": Source(4, True, "the users of Stack Exchange (CC BY-SA 3.0 and 4.0)"),
    "dolly": Source(6, True, "Databricks, Inc. (CC BY-SA 3.0)"),
    "openstax": Source(
        2.5, True, "OpenStax, Rice University (CC BY 3.0 and 4.0; free at openstax.org)"
    ),
    "blog-18f": Source(2.5, True, "18F, US General Services Administration (CC0)"),
    "blog-inkdroid": Source(4, True, "Ed Summers (CC BY 4.0)"),
    "state-of-the-union": Source(4, True, "US presidents, in their speeches (public domain)"),
    "fiction": Source(4, True, "Standard Ebooks (US public domain; editions CC0)"),
    "oanc-government": Source(3, True, _OANC),
    "oanc-nonfiction": Source(4, True, f"Oxford University Press, in {_OANC}"),
    "oanc-plos": Source(2.5, True, f"PLOS, in {_OANC}"),
    "oanc-travel": Source(2, True, f"Berlitz, in {_OANC}"),
    "blog-entropy-arbitrage": Source(3, False, "John Colagioia (CC BY-SA 4.0)"),
    "blog-balter": Source(3, False, "Ben Balter (CC BY 3.0)"),
    "ubuntu-irc": Source(1, False, "the users of #ubuntu, by Kummerfeld et al., 2019 (CC BY 4.0)"),
    "casino": Source(3, False, "Chawla et al., 2021 (CC BY 4.0)"),
    "schema-guided": Source(1.5, False, "Rastogi et al., 2020, Google (CC BY-SA 4.0)"),
    "tatoeba": Source(5, False, "Tatoeba contributors (CC BY 2.0 FR)"),
    "common-voice": Source(3, False, "Mozilla Common Voice contributors (CC0)"),
}  # fmt: skip


def lines(folder: Path, name: str) -> list[str]:
    with open_input(folder / f"{name}.txt.xz") as stream:
        return stream.read().decode().split("\n")


def edited_paragraphs(folder: Path) -> list[str]:
    names = [name for name, source in SOURCES.items() if source.is_edited]
    found = [line for name in names for line in lines(folder, name)]
    return found + _with_abbreviations(found)


def _with_abbreviations(paragraphs: list[str]) -> list[str]:
    short, made = [text for text in paragraphs if len(text) < 400], []
    for line in ABBREVIATIONS.read_text().splitlines():
        pattern, abbreviations = line.split("\t")
        place = re.compile(rf"\b{pattern}")
        hosts = cycle(text for text in short if place.search(text))
        for abbreviation in abbreviations.split():
            made += [place.sub(f"{abbreviation} ", text) for text in islice(hosts, _COPIES)]
    return made


def worth(parsed: Sentences) -> Array:
    """More for what a treebank of web text lacks: what its model doubts, questions and commands."""

    def having(column: str, pattern: bytes) -> Array:
        found = np.zeros(parsed.word_count, bool)
        found[parsed.column(column).holding(re.compile(pattern))] = True
        return np.add.reduceat(found, parsed.offsets[:-1], dtype=int)

    doubted = having("misc", rb"HeadProb=0\.[0-8]") / parsed.lengths
    is_rare = having("form", rb"\?") + having("feats", b"Mood=Imp") > 0
    fits = (parsed.lengths >= _FEWEST_WORDS) & (parsed.lengths <= _MOST_WORDS)
    return (0.5 + 4 * doubted.clip(max=0.25)) * (1 + is_rare) * fits


def shards(parsed: dict[str, Path], count: int) -> Iterator[bytes]:
    """Sentences in CoNLL-U, drawn by worth from these sources. The first N are a fair sample."""
    weights = []

    def chunks() -> Iterator[Sentences]:
        for name, path in parsed.items():
            for chunk in read_file(path):
                weights.append(SOURCES[name].weight * worth(chunk))
                yield chunk

    corpus = Corpus(chunks())
    with np.errstate(divide="ignore"):
        draws = np.random.default_rng(0).exponential(size=len(corpus)) / np.concatenate(weights)
    order = np.argsort(draws)[: np.isfinite(draws).sum()]
    numbers = np.cumsum(corpus.lengths[order]) // SHARD_WORDS
    for number in range(min(count, numbers[-1] + 1)):
        chosen = corpus.read(order[numbers == number])
        blanks = Strings.repeated("_", chosen.word_count)
        kept = ("id", "form")
        yield write(
            chosen.with_columns({name: blanks for name in chosen.columns if name not in kept})
        )
