"""Trains the language detector, nmst/languages/detector.nmst, by counting character n-grams.

CORPORA has open-world/CODE.txt.xz and open-english/*.txt.xz, each folder with a README.md that
credits its sources. WORLD has a folder for each treebank, of which only the training file is read.
"""

import argparse
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from xopen import xopen

from nmst import archive
from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.languages import catalogue, ngrams, treebanks
from nmst.languages.codes import CYRILLIC_SERBIAN, UNDETERMINED
from nmst.languages.detection import BUCKET_BITS, KIND, STEPS_PER_NAT, WEIGHTS_FILE
from nmst.machine.files import open_output
from nmst.machine.jit import kernel

CHARACTERS_PER_LANGUAGE = 2_500_000
CHARACTERS_PER_ENGLISH_FILE = 300_000
COUNT_DAMPING = 0.8  # a word's count is raised to this, so that a corpus's pet words matter less
RAREST_NGRAM = 1e-6  # a rarer one weighs the same as an unseen one
COUNTING_BITS = 20  # more than the model has, so that rare n-grams do not add up to a common one
UNACCENTED_SHARE = 0.05  # people leave accents out
# The last column stands for unknown languages. It is the average of all the others, raised until it
# fits such a language better than any single column does.
AVERAGE_BOOST = 2.4

# These are mixed with a corpus that has few genres, such as Danish, which is mostly law.
MIXED_TREEBANKS = ("cs_cac", "da_ddt", "hr_set", "lt_alksnis", "lv_lvtb", "no_bokmaal", "sk_snk",
                   "sl_ssj", "sr_set")  # fmt: skip
TREEBANK_SHARE = 0.25
# These have no corpus, and get a column each.
LONE_TREEBANKS = ("fo_farpahc", "gd_arcosg", "grc_ptnk", "gv_cadhan", "hyw_armtdp", "myv_jr",
                  "no_nynorsk", "sa_vedic", "sme_giella", "yi_yitb")  # fmt: skip
# These are told by their script alone, as Unicode's names of characters have it.
SCRIPTS = {
    "am": "ETHIOPIC", "bn": "BENGALI", "bo": "TIBETAN", "gu": "GUJARATI", "km": "KHMER",
    "kn": "KANNADA", "lo": "LAO", "ml": "MALAYALAM", "my": "MYANMAR", "or": "ORIYA",
    "pa": "GURMUKHI", "si": "SINHALA", "te": "TELUGU",
}  # fmt: skip
LATIN_LETTERS = ["lj", "nj", "dž", *"abvgdđežzijklmnoprstćufhcčš"]
SERBIAN_LETTERS = dict(zip(LATIN_LETTERS, "љњџабвгдђежзијклмнопрстћуфхцчш", strict=True))


def count_words(lines: list[str]) -> Counter[str]:
    words = ngrams.split_words(lines)
    text = words.characters.tobytes().decode("utf-32-le")
    spans = zip(words.starts.tolist(), words.ends.tolist(), strict=True)
    return Counter(text[start:end] for start, end in spans)


def first_lines(path: Path, characters: int) -> list[str]:
    with xopen(path, encoding="utf-8", threads=0) as file:
        return file.readlines(characters)


def training_sentences(treebank: Path) -> list[str]:
    lines = first_lines(next(treebank.glob("train.conllu*")), sys.maxsize)
    return [line.removeprefix("# text =") for line in lines if line.startswith("# text =")]


def made_up_words(script: str) -> Counter[str]:
    characters = map(chr, range(0x900, 0x1800))
    letters = [c for c in characters if unicodedata.name(c, "").startswith(script)]
    return Counter(map("".join, np.random.default_rng(0).choice(letters, (50_000, 6))))


def without_accents(words: Counter[str]) -> Counter[str]:
    plain: Counter[str] = Counter()
    for word, count in words.items():
        plain[re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))] += count
    return plain


def in_cyrillic(words: Counter[str]) -> Counter[str]:
    letter = re.compile("|".join(SERBIAN_LETTERS))
    spelled = {letter.sub(lambda found: SERBIAN_LETTERS[found[0]], w): n for w, n in words.items()}
    return Counter(spelled)


@kernel
def add_ngrams(
    characters: Array, starts: Array, ends: Array, counts: Array, hashes: Array, totals: Array
) -> None:
    for word in range(len(starts)):
        for ngram in range(ngrams.hash_ngrams(characters, starts[word], ends[word], hashes)):
            totals[hashes[ngram] >> np.uint64(64 - COUNTING_BITS)] += counts[word]


def ngram_shares(word_counts: Counter[str]) -> Array:
    words = ngrams.split_words(list(word_counts))
    counts = np.array(list(word_counts.values())) ** COUNT_DAMPING
    counts = np.repeat(counts, np.diff(words.text_starts))
    hashes, totals = np.empty(ngrams.MOST_NGRAMS, np.uint64), np.zeros(1 << COUNTING_BITS, "f4")
    add_ngrams(words.characters, words.starts, words.ends, counts, hashes, totals)
    return totals / totals.sum()


def mixed(first: Array, second: Array, second_share: float) -> Array:
    return (1 - second_share) * first + second_share * second


def languages(corpora: Path, world: Path) -> Iterator[tuple[str, Array]]:
    """The code and the n-gram shares of each column."""
    files = sorted((corpora / "open-english").glob("*.txt.xz"))
    lines = [line for file in files for line in first_lines(file, CHARACTERS_PER_ENGLISH_FILE)]
    yield "en", ngram_shares(count_words(lines))
    treebank_of = {name.partition("_")[0]: world / name for name in MIXED_TREEBANKS}
    for file in sorted((corpora / "open-world").glob("*.txt.xz")):
        code = file.name.partition(".")[0]
        words = count_words(first_lines(file, CHARACTERS_PER_LANGUAGE))
        shares = ngram_shares(words)
        if code in treebank_of:
            sentences = training_sentences(treebank_of[code])
            shares = mixed(shares, ngram_shares(count_words(sentences)), TREEBANK_SHARE)
        yield code, mixed(shares, ngram_shares(without_accents(words)), UNACCENTED_SHARE)
        if code == "sr":  # the corpus, like the treebank, is in Latin letters
            yield CYRILLIC_SERBIAN, ngram_shares(in_cyrillic(words))
    for name in LONE_TREEBANKS:
        yield name.partition("_")[0], ngram_shares(count_words(training_sentences(world / name)))
    for code, script in SCRIPTS.items():
        yield code, ngram_shares(made_up_words(script))


def column_of(shares: Array) -> Array:
    """Where n-grams share a bucket, the commonest sets its weight."""
    shares = shares.reshape(1 << BUCKET_BITS, -1).max(axis=1)
    return np.round(STEPS_PER_NAT * np.log(np.maximum(shares / RAREST_NGRAM, 1))).astype(np.uint8)


def credit(corpora: Path, world: Path) -> str:
    readmes = [corpora / name / "README.md" for name in ("open-english", "open-world")]
    parts = [readme.read_text("utf-8") for readme in readmes]
    for entry in catalogue.entries():
        if entry.name in MIXED_TREEBANKS + LONE_TREEBANKS:
            readme = (world / entry.name / "README.md").read_text("utf-8")
            parts.append(treebanks.credit(entry, readme))
    return "\n\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=Path("data/corpora"))
    parser.add_argument("--world", type=Path, default=Path("data/treebanks/world"))
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS_FILE)
    args = parser.parse_args()

    codes, columns, total = [], [], np.zeros(1 << COUNTING_BITS)
    for code, shares in languages(args.corpora, args.world):
        codes.append(code)
        columns.append(column_of(shares))
        total += shares
    columns.append(column_of(AVERAGE_BOOST * total / len(codes)))
    meta = {"codes": [*codes, UNDETERMINED], "licence": "CC BY-SA 4.0"}
    meta["credit"] = credit(args.corpora, args.world)
    with open_output(args.output) as stream:
        archive.write(stream, KIND, State(meta, {"weights": np.stack(columns, axis=1)}))


if __name__ == "__main__":
    main()
