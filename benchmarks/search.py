"""`nmst search` against Udapi, counting subject-verb-object triples on one core."""

import sys
from pathlib import Path

from benchmarks.common import NMST, Result, argument_parser, measure, print_table
from nmst.formats.conll.reader import read_file

REQUEST = "V [upos=VERB]; V -[nsubj]-> S; V -[obj]-> O"
COUNT = ("--count", "S.lemma", "--count", "V.lemma", "--count", "O.lemma")
# It streams, as nmst does, and prints the same list.
UDAPI = """
import collections, gc, sys
from udapi.block.read.conllu import Conllu
from udapi.core.document import Document

gc.disable()  # as its own command does
gc.freeze()
counts, reader = collections.Counter(), Conllu(files=sys.argv[1], bundles_per_doc=1000)
while not reader.finished:
    document = verb = children = subject = thing = None
    gc.collect()
    document = Document()
    reader.process_document(document)
    for verb in document.nodes:
        if verb.upos == "VERB":
            children = verb.children
            for subject in [child for child in children if child.deprel == "nsubj"]:
                for thing in [child for child in children if child.deprel == "obj"]:
                    counts[subject.lemma, verb.lemma, thing.lemma] += 1
for lemmas, count in counts.most_common():
    print(count, *lemmas, sep="\\t")
"""


def repeated(treebank: Path, word_count: int, output: Path) -> int:
    """Writes the treebank as often as it fits, and gives the number of words."""
    own_count = sum(chunk.word_count for chunk in read_file(treebank))
    copies, data = max(word_count // own_count, 1), treebank.read_bytes()
    with open(output, "wb") as file:
        for _ in range(copies):
            file.write(data)
    return copies * own_count


def search(corpus: Path, *flags: str) -> Result:
    """The best of three runs, the first of which may have to compile."""
    command = [*NMST, "search", REQUEST, corpus, *flags, "--threads", 1]
    return min((measure(command, cores=1) for _ in range(3)), key=lambda run: run["cpu_seconds"])


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--words", type=int, default=5_200_000)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    treebank = args.treebanks / "en_ewt" / "train.conllu"
    corpus, tenth = args.work / "search.conllu", args.work / "search-tenth.conllu"
    words, few_words = (
        repeated(treebank, args.words, corpus),
        repeated(treebank, args.words // 10, tenth),
    )

    udapi = measure([sys.executable, "-c", UDAPI, corpus], env={"PYTHONUTF8": "1"}, cores=1)
    counted = search(corpus, *COUNT)
    if sorted(counted["stdout"].splitlines()) != sorted(udapi["stdout"].splitlines()):
        raise SystemExit("nmst and Udapi disagree")
    runs = [
        ("Udapi, counting", words, udapi),
        ("``search --count``", words, counted),
        ("``search --count``", few_words, search(tenth, *COUNT)),
        ("``search``, a concordance", words, search(corpus)),
        ("``search``, a concordance", few_words, search(tenth)),
        ("``search --to csv``", words, search(corpus, "--to", "csv")),
    ]
    corpus.unlink()
    tenth.unlink()
    print_table(
        REQUEST,
        ["", "Words", "CPU seconds", "Times as fast as Udapi", "Peak MB"],
        [
            [
                name, size, run["cpu_seconds"],
                udapi["cpu_seconds"] / run["cpu_seconds"] if size == words else None,
                round(run["peak_mb"]),
            ]
            for name, size, run in runs
        ],
    )  # fmt: skip


if __name__ == "__main__":
    main()
