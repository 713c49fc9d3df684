"""The fields of a word in JSON lines, tables and objects, a column for each."""

import re
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, filled
from nmst.core.predictions import Predictions
from nmst.core.sentences import Columns, Sentences
from nmst.core.strings import Strings

WORD_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "start", "end")
OPTIONAL_WORD_FIELDS = frozenset(["deps", "head_prob", "label_prob"])


class Column(NamedTuple):
    values: Strings | Array
    missing: Array  # bool; the value there means nothing


def word_columns(predictions: Predictions, confidence: bool, deps: bool) -> dict[str, Column]:
    sentences = predictions.sentences
    written = Columns(sentences.columns | predictions.columns)
    count, lengths = sentences.word_count, sentences.lengths
    never, always = np.zeros(count, bool), filled(count, True, bool)

    def strings(name: str) -> Column:
        values = written.column(name)
        return Column(values, values.is_blank())

    forms, lemmas = strings("form"), strings("lemma")
    heads = written.column("head").numbers()
    spans = np.zeros((count, 2), np.int64) if sentences.spans is None else sentences.spans
    columns = {
        "id": Column(np.arange(1, count + 1) - sentences.offsets[:-1].repeat(lengths), never),
        "form": Column(forms.values, never),
        "lemma": Column(lemmas.values, lemmas.missing & ~forms.missing),  # `_` has the lemma `_`
        **{name: strings(name) for name in ("upos", "xpos", "feats")},
        # With --tag-only they are the input's, which nothing has checked.
        "head": Column(heads, (heads < 0) | (heads > lengths.repeat(lengths))),
        "deprel": strings("deprel"),
        **({"deps": strings("deps")} if deps else {}),
        "start": Column(spans[:, 0], always if sentences.spans is None else never),
        "end": Column(spans[:, 1], always if sentences.spans is None else never),
    }
    shares = predictions.head_probabilities, predictions.label_probabilities
    for name, values in zip(("head_prob", "label_prob"), shares, strict=True):
        if confidence and values is None:
            columns[name] = Column(np.zeros(count, np.float32), always)
        elif values is not None:
            columns[name] = Column(values.clip(0, 1), never)
    return columns


def comment_column(sentences: Sentences, key: str) -> Column:
    """For each sentence, the value of its first `# key = value` line."""
    comments = sentences.comments
    pattern = re.compile(rb"#(?<![^\n]#)[ \t]*%s[ \t]*=[ \t]*(.*)" % key.encode())
    owners, firsts = np.unique(comments.holding(pattern), return_index=True)
    values = Strings.from_lines(b"\n".join([*pattern.findall(comments.lines()), b"", b""]))
    rows = np.full(len(sentences), -1)
    rows[owners] = firsts
    return Column(values[rows], rows < 0)
