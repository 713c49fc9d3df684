"""`python -m benchmarks.peers PEER FOLDER IN OUT` parses a CoNLL-U file with UDPipe or spaCy.

spaCy also takes paragraphs of plain text, in a .txt file, and then writes nothing.
It prints the CPU seconds that loading and parsing took. spaCy's leave out reading and writing.
"""

import json
import sys
import time
from pathlib import Path

from benchmarks.common import Result, measure
from benchmarks.files import sentences, word_count, word_rows

PEERS = {"udpipe": "UDPipe 1", "spacy": "spaCy"}
# Training UDPipe's parser on en_ewt took it as long as parsing this many words.
UDPIPE_TRAINING_WORDS = 24_600_000
_PARAGRAPHS_A_BATCH = 64


def run_peer(peer: str, folder: Path, source: Path, output: Path) -> Result:
    """Adds load_seconds, parse_seconds and words_per_second, on one core, to `measure`'s."""
    command = [sys.executable, "-m", "benchmarks.peers", peer, folder, source, output]
    result = measure(command, cores=1)
    times = json.loads(result["stdout"])
    result |= {"load_seconds": times["load"], "parse_seconds": times["parse"]}
    return result | {"words_per_second": word_count(sentences(source)) / times["parse"]}


def _udpipe(folder: Path, source: Path) -> tuple[float, float, str]:
    from ufal.udpipe import Model, Pipeline

    model = Model.load(str(folder / "en_ewt.udpipe"))
    pipeline = Pipeline(model, "conllu", Pipeline.NONE, Pipeline.DEFAULT, "conllu")
    loaded = time.process_time()
    output = pipeline.process(source.read_text("utf-8"))
    return loaded, time.process_time() - loaded, output


def _spacy(folder: Path, source: Path) -> tuple[float, float, str]:
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(folder / "en_ewt_spacy")
    loaded = time.process_time()
    blocks = sentences(source)
    if source.suffix == ".txt":
        for _ in nlp.pipe(map(str.strip, blocks), batch_size=_PARAGRAPHS_A_BATCH):
            pass
        return loaded, time.process_time() - loaded, ""
    forms = [[row[1] for row in word_rows(block)] for block in blocks]
    started = time.process_time()
    docs = (
        Doc(nlp.vocab, words, sent_starts=[True] + [False] * (len(words) - 1)) for words in forms
    )
    parsed = list(nlp.pipe(docs, batch_size=256))
    seconds, output = time.process_time() - started, ""
    for block, doc in zip(blocks, parsed, strict=True):
        tokens = iter(doc)
        for row in (line.split("\t") for line in block.splitlines()):
            if row[0].isdigit():
                token = next(tokens)
                head = 0 if token.head == token else token.head.i + 1
                row[2:6] = "_", token.pos_ or "_", "_", str(token.morph) or "_"
                row[6:8] = str(head), token.dep_.lower()
            output += "\t".join(row) + "\n"
    return loaded, seconds, output


if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    load, parse, text = {"udpipe": _udpipe, "spacy": _spacy}[name](*map(Path, paths[:2]))
    Path(paths[2]).write_text(text, "utf-8")
    print(json.dumps({"load": load, "parse": parse}))
