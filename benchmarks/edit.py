"""What the editor saves an annotator, by simulation against gold trees, and how quick it is."""

import json
import random
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import Bench, argument_parser, print_table
from benchmarks.files import LEMMA, MISC, blanked, sentences, written
from benchmarks.servers import started
from nmst.pipeline.models import Models
from nmst.web.editor.corrections import Corrector, Edit
from nmst.web.editor.parsing import Reparse
from nmst.web.editor.sentence import Sentence
from nmst.web.editor.session import Session
from nmst.web.editor.spans import read_span

SENTENCES, EDITS = 100_000, 300
Row = tuple[str, int | float]


def wrong_words(sentence: Sentence, gold: Sentence) -> list[int]:
    pairs = zip(sentence.words, gold.words, strict=True)
    return [i for i, (word, right) in enumerate(pairs, 1) if word.arc != right.arc]


def depth(word: int, gold: Sentence) -> int:
    return gold.depth(gold.words[word - 1])


def corrections(
    corrector: Corrector, sentence: Sentence, gold: Sentence, key: Callable[[int, Sentence], int]
) -> int:
    """Each gives one word its gold head and label; `key` says which wrong word comes first."""
    count = 0
    while wrong := wrong_words(sentence, gold):
        word = min(wrong, key=lambda each: key(each, gold))
        for column in ("head", "deprel"):
            if sentence.words[word - 1][column] != (value := gold.words[word - 1][column]):
                sentence = corrector.corrected(sentence, Edit(word, column, value))
        count += 1
    return count


def effort(bench: Bench, gold_path: Path) -> list[Row]:
    bare = (blanked(block, range(LEMMA, MISC)) for block in sentences(gold_path))
    session = Session(
        str(written(bench.path("edit/bare.conllu"), bare)), Models.only(Models().first)
    )
    corrector = Corrector(session.document(0).parser, Reparse.OWN_ARCS)
    names = session.treebank.layout.names
    golds = [read_span(block, names) for block in sentences(gold_path)]
    pairs = [(session.shown(position)[0], gold) for position, gold in enumerate(golds)]
    errors = np.array([len(wrong_words(*pair)) for pair in pairs])
    rows: list[Row] = [("Corrections, with no parsing again", int(errors.sum()))]
    for name, key in [("from left to right", lambda word, _: word), ("from the root down", depth)]:
        total = sum(corrections(corrector, *pair, key) for pair in pairs)
        rows.append((f"– parsing again, {name}", total))
    while not session.expected_errors.is_complete:
        session.expected_errors.advance()
    lengths = session.treebank.opened.lengths
    orders = {
        "by doubt": session.orders.positions("doubt"),
        "longest first": np.argsort(-lengths, kind="stable"),
        "in file order": np.arange(len(golds)),
        "by true errors, the best possible": np.argsort(-errors, kind="stable"),
    }
    for name, order in orders.items():
        fifth = order[: len(order) // 5]
        share = errors[fifth].sum() / max(errors.sum(), 1)
        rows.append((f"Errors in the first fifth, {name}, %", 100 * share))
        rows.append(("– its share of the words, %", 100 * lengths[fifth].sum() / lengths.sum()))
    return rows


def times(bench: Bench, gold_path: Path) -> list[Row]:
    blocks, rng = sentences(gold_path), random.Random(0)
    path = written(bench.path("edit/large.conllu"), islice(cycle(blocks), SENTENCES))
    path.with_name(f".{path.name}.nmst-edits").unlink(missing_ok=True)
    with started("edit", path, "--no-browser") as editor:

        def ask(action: str, **asked: Any) -> tuple[Any, float]:
            return editor.post(f"/{action}", json.dumps(asked).encode())

        def correct(position: int) -> float:
            shown = ask("open", position=position)[0]["sentence"]
            word = rng.randrange(len(shown["words"]))
            head = shown["words"][word]["heads"][:2][-1]["head"]
            if rng.random() < 0.1:  # long enough for the sorting to take up its work again
                time.sleep(0.25)
            edit = {"word": word + 1, "kind": "head", "value": str(head), "reparse": "all"}
            return ask("correct", position=position, version=shown["version"], **edit)[1]

        def sorted_sentences() -> float:
            return SENTENCES * ask("status", position=0)[0]["file"]["sortedShare"]

        waits = [1000 * correct(position) for position in rng.sample(range(SENTENCES), EDITS)]
        saving = ask("save")[1]
        resumed, before = time.perf_counter(), sorted_sentences()
        time.sleep(5)
        newly_sorted = sorted_sentences() - before
        return [
            (f"Opening {SENTENCES:,} sentences, s", editor.start_seconds),
            (
                "Sorting them by doubt meanwhile, sentences/s",
                int(newly_sorted / (time.perf_counter() - resumed)),
            ),
            ("A correction, median, ms", float(np.median(waits))),
            ("– 99th percentile", float(np.percentile(waits, 99))),
            ("– slowest", max(waits)),
            ("Saving, s", saving),
            ("Peak memory, MB", int(editor.megabytes("VmHWM"))),
        ]


PARTS = {part.__name__: part for part in (effort, times)}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    args = parser.parse_args()
    gold = args.treebanks / "en_ewt" / f"{args.split}.conllu"
    rows = [row for part in args.parts for row in PARTS[part](Bench(args.work), gold)]
    print_table(f"The editor, on en_ewt {args.split}", ["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
