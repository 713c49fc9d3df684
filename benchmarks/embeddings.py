"""Word vectors against gensim and the tokenizers library: speed, memory and agreement.

Our times are those of the whole command. gensim's leave out its start-up and its writing,
and it is given text that is already tokenised.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.common import NMST, Argument, Result, argument_parser, measure, print_table
from nmst.core.strings import Strings
from nmst.embeddings.config import HUB_DIM, CbowConfig
from nmst.embeddings.corpus import TokenIds
from nmst.embeddings.files import read_vectors
from nmst.embeddings.hub import import_model
from nmst.embeddings.normalising import Normalisation
from nmst.embeddings.plain_text import read_tokens
from nmst.embeddings.vectors import SENTENCE_END, Vectors
from nmst.formats.conll.reader import read_file
from nmst.machine.files import open_output, read_blocks

MODELS = [f"google-bert/bert-base-{kind}" for kind in ("cased", "uncased", "multilingual-cased")]
IMPORT_WORDS, IMPORT_DIM = 400_000, 100
CHUNK_FORMS = 3000

# A measure, its value, its target, and whether that is met (None where there is no target).
Row = tuple[str, str, str, bool | None]

_GENSIM_CBOW = """
import json, sys, time
from gensim.models import Word2Vec
start = time.perf_counter()
model = Word2Vec(**json.loads(sys.argv[1]))
print(time.perf_counter() - start)
model.wv.save_word2vec_format(sys.argv[2])
"""
_GENSIM_IMPORT = """
import sys, time
from gensim.models import KeyedVectors
start = time.perf_counter()
KeyedVectors.load_word2vec_format(sys.argv[1])
print(time.perf_counter() - start)
"""


def embed_prep(*arguments: Argument) -> Result:
    return measure([*NMST, "embed-prep", *arguments])


def gensim_cbow(tokens: Path, output: Path, threads: int) -> Result:
    """With our default settings, in `corpus_file` mode, which is gensim's fastest."""
    config = CbowConfig()
    settings = {
        "corpus_file": str(tokens),
        "workers": threads,
        "vector_size": config.dim,
        "window": config.window,
        "min_count": 1,  # the tokens already hold the rare-word symbol
        "epochs": config.epochs,
        "negative": config.negative,
        "sample": config.subsample,
        "alpha": config.first_rate,
        "min_alpha": config.last_rate,
    }
    return measure([sys.executable, "-c", _GENSIM_CBOW, json.dumps(settings), output])


def plain_corpus(args: argparse.Namespace) -> Path:
    """The corpora as one file, decompressed."""
    paths = sorted(args.corpora.glob("*.txt*"))
    if not paths:
        raise SystemExit(f"{args.corpora} holds no .txt file; `make text` gathers one")
    with open_output(args.work / "corpus.txt") as plain:
        for path in paths:
            plain.writelines(read_blocks(path, 1 << 20))
    return args.work / "corpus.txt"


def write_tokens(corpus: Path, path: Path) -> int:
    """The tokens that we train on, a sentence to a line, for gensim. Returns their number."""
    with tempfile.TemporaryFile() as spool, open_output(path) as output:
        counted = TokenIds(read_tokens(corpus), Normalisation(numerals=True), spool)
        words, _, rows = counted.vocabulary(CbowConfig.min_count, None)
        end = f"{SENTENCE_END} ".encode()
        for ids in counted.chunks(1 << 20):
            text = words[rows[ids]].lines().replace(b"\n", b" ")
            output.write(text.replace(end, end[:-1] + b"\n"))
    return len(counted)


def cbow_speed(args: argparse.Namespace) -> Iterator[Row]:
    work, corpus = args.work, plain_corpus(args)
    tokens = CbowConfig.epochs * write_tokens(corpus, work / "tokens.txt")
    ours = embed_prep(corpus, "-o", work / "cbow.vectors", "--threads", args.threads)
    theirs = gensim_cbow(work / "tokens.txt", work / "gensim.vec", args.threads)
    seconds = {"nmst": ours["wall_seconds"], "gensim": float(theirs["stdout"])}
    for (name, wall), run in zip(seconds.items(), (ours, theirs), strict=True):
        speed = f"{tokens / wall:,.0f} ({run['cpu_seconds']:.0f} CPU s)"
        yield f"CBOW tokens/s, threads: {args.threads}, {name}", speed, "", None
    ratio = seconds["gensim"] / seconds["nmst"]
    yield "CBOW speed against gensim", f"{ratio:.2f}x", ">= 1.5x", ratio >= 1.5


def cbow_memory(args: argparse.Namespace) -> Iterator[Row]:
    """One pass, since later ones allocate nothing new."""
    corpus, output = plain_corpus(args), args.work / "memory.vectors"
    peaks, vocabularies = [], []
    for times in (1, 10):
        options = ["--epochs", 1, "--min-count", CbowConfig.min_count * times]
        run = embed_prep(*[corpus] * times, "-o", output, *options, "--threads", args.threads)
        peaks.append(run["peak_mb"])
        vocabularies.append(read_vectors(output).vocab.strings.lines())
        yield f"CBOW peak memory, corpus x {times}", f"{peaks[-1]:.0f} MB", "", None
    ratio = peaks[1] / peaks[0]
    met = ratio <= 1.2 and vocabularies[0] == vocabularies[1]
    yield "CBOW memory, x 10 against x 1, same vocabulary", f"{ratio:.2f}x", "<= 1.2x", met


def write_random_table(path: Path) -> None:
    """Rows as GloVe prints them. They repeat, which neither reader can exploit."""
    values = np.random.default_rng(0).normal(0, 0.4, (5000, IMPORT_DIM)).tolist()
    rows = [" ".join(f"{value:.5g}" for value in row) for row in values]
    with open_output(path) as file:
        file.write(f"{IMPORT_WORDS} {IMPORT_DIM}\n".encode())
        for i in range(IMPORT_WORDS):
            file.write(f"word{i} {rows[i % len(rows)]}\n".encode())


def import_speed(args: argparse.Namespace) -> Iterator[Row]:
    table, output = args.work / "table.vec", args.work / "table.vectors"
    write_random_table(table)
    run = embed_prep(table, "--from", "vectors", "-o", output)
    theirs = float(measure([sys.executable, "-c", _GENSIM_IMPORT, table])["stdout"])
    table.unlink()
    output.unlink()
    name = f"Import {IMPORT_WORDS:,} x {IMPORT_DIM}"
    ours, peak = run["wall_seconds"], run["peak_mb"]
    limit = 2 * 4 * IMPORT_WORDS * IMPORT_DIM / 1e6 + 300
    yield f"{name}, time", f"{ours:.1f} s", f"<= gensim's {theirs:.1f} s", ours <= theirs
    yield f"{name}, peak memory", f"{peak:.0f} MB", f"<= {limit:.0f} MB", peak <= limit


def word_pieces(args: argparse.Namespace) -> Iterator[Row]:
    from tokenizers import Tokenizer

    paths = sorted(args.treebanks.glob("*/*.conllu"))
    if not paths:
        raise SystemExit(f"{args.treebanks} holds no treebank folders")
    columns = [chunk.column("form") for path in paths for chunk in read_file(path)]
    forms, _ = Strings.concatenate(columns).distinct()
    for model in MODELS:
        vectors = Vectors.from_state(import_model(model, HUB_DIM).state(compact=True))
        rows, offsets = vectors.rows(forms)
        pieces = vectors.vocab.strings[rows].to_list()
        library, differing = Tokenizer.from_pretrained(model).compile(), 0
        for form, (start, end) in zip(forms.to_list(), pairwise(offsets), strict=True):
            ids = library.encode(form, add_special_tokens=False).ids
            # A form that is all invisible has no piece there, and needs a vector here.
            differing += pieces[start:end] != ([*map(library.id_to_token, ids)] or ["[UNK]"])
        name, lookup = model.partition("/")[2], lookup_seconds(vectors, forms)
        yield f"{name}: forms split otherwise", f"{differing} of {len(forms):,}", "0", not differing
        yield f"{name}: look-up of a form", f"{1e6 * lookup:.2f} µs", "", None


def lookup_seconds(vectors: Vectors, forms: Strings) -> float:
    """For each form: the best of three passes, in chunks like the parser's."""
    passes = []
    for _ in range(3):
        start = time.process_time()
        for first in range(0, len(forms), CHUNK_FORMS):
            vectors.embed(forms[first : first + CHUNK_FORMS])
        passes.append(time.process_time() - start)
    return min(passes) / len(forms)


def compile_kernels(work: Path) -> None:
    (work / "warm.txt").write_text("to be or not to be\n" * 20)
    embed_prep(work / "warm.txt", "-o", work / "warm.vec")
    embed_prep(work / "warm.vec", "--from", "vectors", "-o", work / "warm.vectors")


PARTS = {"cbow": cbow_speed, "memory": cbow_memory, "import": import_speed, "pieces": word_pieces}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--corpora", type=Path, default=Path("data/corpora"), metavar="FOLDER")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    args.work /= "embeddings"
    args.work.mkdir(parents=True, exist_ok=True)
    compile_kernels(args.work)
    rows = [row for part in args.only for row in PARTS[part](args)]
    print_table("Word vectors", ["Measure", "Result", "Target", "Met"], rows)


if __name__ == "__main__":
    main()
