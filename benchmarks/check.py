"""Plants errors in treebanks, and counts how many of them `nmst check` lists first."""

from pathlib import Path

import numpy as np

from benchmarks.common import NMST, argument_parser, measure, print_table
from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.formats.conll.reader import read_file
from nmst.formats.conll.writer import write

TREEBANKS = ("en_ewt", "cs_cltt", "hu_szeged")  # the weights of the checks were fitted on others


def with_errors(
    sentences: Sentences, count: int, rng: np.random.Generator
) -> tuple[Sentences, Array]:
    """Gives the changed words too. Half get another label, and half another head.

    The label is that of a random word, so it is never odd by its rarity alone. The head is any
    word that keeps the tree a tree.
    """
    heads, labels = sentences.column("head").numbers(), sentences.column("deprel").to_list()
    sentence_of = np.arange(len(sentences)).repeat(sentences.lengths)
    below_root, changed = np.flatnonzero(heads > 0), list[int]()
    for word in rng.permutation(below_root):
        first, stop = sentences.offsets[sentence_of[word] : sentence_of[word] + 2]
        if len(changed) == count:
            break
        if len(changed) % 2:
            others = [labels[other] for other in rng.choice(below_root, 100)]
            labels[word] = next(label for label in others if label != labels[word])
        elif free := _other_heads(heads[first:stop], word - first + 1):
            heads[word] = rng.choice(free)
        else:
            continue
        changed.append(word)
    columns = {"head": Strings.from_list(map(str, heads)), "deprel": Strings.from_list(labels)}
    return sentences.with_columns(columns), np.array(changed)


def _other_heads(heads: Array, id: int) -> list[int]:
    def is_below(other: int) -> bool:
        while other not in (0, id):
            other = heads[other - 1]
        return other == id

    return [h for h in range(1, len(heads) + 1) if h != heads[id - 1] and not is_below(h)]


def row(
    treebank: Path, work: Path, word_count: int, error_count: int, threads: int
) -> list[object]:
    everything = Sentences.concatenate(list(read_file(treebank / "train.conllu")))
    sentence_count = min(int(everything.offsets.searchsorted(word_count)), len(everything))
    sample = everything.select(np.arange(sentence_count))
    spoilt, changed = with_errors(sample, error_count, np.random.default_rng(0))
    path = work / f"{treebank.name}.planted.conllu"
    path.write_bytes(write(spoilt))
    planted = set(np.concatenate([chunk.lines for chunk in read_file(path)])[changed].tolist())

    run = measure([*NMST, "check", path, "--threads", threads])
    path.with_suffix(".txt").write_text(run["stdout"], "utf-8")
    findings = [line.removeprefix(f"{path}:") for line in run["stdout"].splitlines()]
    lines = [int(finding.partition(":")[0]) for finding in findings]
    found = [len(planted & set(lines[:count])) for count in (50, 100, len(lines))]
    return [treebank.name, *found, len(lines), round(run["cpu_seconds"])]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", default=TREEBANKS, metavar="TREEBANK")
    parser.add_argument("--words", type=int, default=10_000)
    parser.add_argument("--errors", type=int, default=40)
    args = parser.parse_args()
    work = args.work / "check"
    work.mkdir(parents=True, exist_ok=True)
    print_table(
        f"Of {args.errors} errors planted in {args.words:,} words",
        ["Treebank", "In the first 50 lines", "In the first 100", "In all", "Lines", "CPU seconds"],
        [
            row(args.treebanks / name, work, args.words, args.errors, args.threads)
            for name in args.only
        ],
    )


if __name__ == "__main__":
    main()
