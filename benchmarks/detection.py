"""Scores the language detector on single sentences of treebanks' test files, and times it.

It reads the folders in TREEBANKS and in WORLD whose language is among --languages.
"""

import time
from collections import Counter
from pathlib import Path
from statistics import mean

from conllu import parse_incr
from xopen import xopen

from benchmarks.common import argument_parser, print_table
from nmst.bundles.names import built_in
from nmst.languages.detection import detect_languages

LEAST_WORDS = 10  # in a sentence of another language than English
CLOSE_PAIRS = ({"hr", "sr"},)  # either counts as right
SENTENCES_PER_DOCUMENT = 10


def sentences_of(path: Path) -> list[tuple[str, int]]:
    """Each one's text and number of words."""
    with xopen(path, encoding="utf-8", threads=0) as file:
        return [
            (sentence.metadata["text"], sum(isinstance(word["id"], int) for word in sentence))
            for sentence in parse_incr(file, fields=["id"])
        ]


def mistakes(texts: list[str], code: str, candidates: list[str]) -> Counter[str]:
    found = detect_languages(texts, candidates)
    return Counter(other for other in found if other != code and {code, other} not in CLOSE_PAIRS)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--world", type=Path, default=Path("data/treebanks/world"), metavar="WORLD")
    parser.add_argument("--languages", nargs="+", default=list(built_in()), metavar="CODE")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    args = parser.parse_args()
    candidates, pattern = ["en", *args.languages], f"*/{args.split}.conllu*"
    files = {
        path.parent.name: path
        for path in [*args.treebanks.glob(pattern), *args.world.glob(pattern)]
    }

    rows, word_count, seconds = [], 0, 0.0
    for name, path in sorted(files.items()):
        if (code := name.partition("_")[0]) not in candidates:
            continue
        sentences = sentences_of(path)
        texts, step = [text for text, _ in sentences], SENTENCES_PER_DOCUMENT
        documents = [" ".join(texts[first : first + step]) for first in range(0, len(texts), step)]
        right_documents = 100 - 100 * mistakes(documents, code, candidates).total() / len(documents)
        counted = [pair for pair in sentences if code == "en" or pair[1] >= LEAST_WORDS]
        if not counted:
            continue
        started = time.process_time()
        wrong = mistakes([text for text, _ in counted], code, candidates)
        seconds += time.process_time() - started
        word_count += sum(words for _, words in counted)
        commonest = ", ".join(f"{other} {count}" for other, count in wrong.most_common(3))
        right = 100 - 100 * wrong.total() / len(counted)
        rows.append([name, len(counted), right, right_documents, commonest])

    header = ["Sentences", "Right, %", f"Documents of {SENTENCES_PER_DOCUMENT} right, %"]
    print_table("Each treebank", ["Treebank", *header, "Taken for"], rows)
    groups = {
        "English, any length": [row for row in rows if row[0].startswith("en_")],
        f"Others, {LEAST_WORDS} words or more": [
            row for row in rows if not row[0].startswith("en_")
        ],
    }
    means = [
        [
            title,
            sum(row[1] for row in group),
            mean(row[2] for row in group),
            mean(row[3] for row in group),
        ]
        for title, group in groups.items()
        if group
    ]
    print_table("Means over treebanks", ["", *header], means)
    print(f"{word_count / seconds:,.0f} words a second")


if __name__ == "__main__":
    main()
