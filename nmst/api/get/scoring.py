"""The test scores that `get` prints, and keeps in the model."""

from pathlib import Path
from typing import Any

import nmst
from nmst.bundles.bundle import Bundle
from nmst.formats.conll.reader import read_file
from nmst.machine.files import open_output
from nmst.models.base import Can
from nmst.words.tokenizer.running_text import running_text

_SCORES = ("Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS")


def score_on_test(model: Path, gold: Path, threads: int | None) -> dict[str, Any]:
    """From raw text, unless the model cannot tokenise or needs tags."""
    bundle, parsed = Bundle.load(model), model.with_name("test.conllu")
    reads_tags = bundle.model.input_tags is not None
    if reads_tags or bundle.tokenizer is None or bundle.tokenizer.segmenter is None:
        kind = "gold tokens and tags" if reads_tags else "gold tokens"
        retag = Can.TAG in bundle.model.can and not reads_tags
        nmst.load(model).parse_file(gold, parsed, threads=threads, retag=retag)
    else:
        kind, text = "raw text", model.with_name("test.txt")
        with open_output(text) as stream:
            stream.writelines(part.encode() for part in running_text(read_file(gold)))
        nmst.load(model).parse_file(text, parsed, threads=threads, format="text")
    scores = nmst.evaluate(gold, parsed)
    shown = ("UAS", "LAS") if reads_tags else _SCORES
    return {"input": kind, "scores": {key: scores[key] for key in shown}}
