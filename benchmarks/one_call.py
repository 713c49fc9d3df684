"""`python -m benchmarks.one_call PEERS TEXT` times calls on short sentences that are new to both.

It prints the median seconds of `parser(text)`, and then those of a call of spaCy.
"""

import re
import statistics
import sys
import time
from pathlib import Path

import nmst

SHORT_WORDS = range(10, 21)
TURNS, SENTENCES_A_TURN, WARM_UP_TURNS = 30, 10, 5


def main(peers: Path, source: Path) -> None:
    import spacy

    pieces = re.split(r"(?<=\.) |\n+", source.read_text("utf-8"))
    short = [text for text in pieces if len(text.split()) in SHORT_WORDS and text[0].isupper()]
    calls = [nmst.load(), spacy.load(peers / "en_ewt_spacy")]
    seconds: list[list[float]] = [[] for _ in calls]
    for turn in range(TURNS):
        texts = short[turn * SENTENCES_A_TURN :][:SENTENCES_A_TURN]
        for call, times in zip(calls, seconds, strict=True):
            started = time.process_time()
            for text in texts:
                call(text)
            times.append((time.process_time() - started) / len(texts))
    print(*(statistics.median(times[WARM_UP_TURNS:]) for times in seconds))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
