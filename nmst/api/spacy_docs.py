"""A document's columns as a spaCy Doc. Importing this needs the `spacy` extra."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from nmst.api.phrases import noun_phrases
from nmst.errors import missing_extra

try:
    import spacy
    from spacy.parts_of_speech import IDS
    from spacy.tokens import Doc, Span
    from spacy.vocab import Vocab
except ImportError:
    raise missing_extra("to_spacy", "spacy") from None

Columns = dict[str, list[Any]]
_Token = tuple[int, int, list[int]]  # its start, its end, and the rows of its words

_COPIED = ("upos", "xpos", "feats", "deprel")


def to_spacy(text: str, columns: Columns, offsets: list[int], vocab: Vocab | None = None) -> Doc:
    """A new Doc with the document's own tokens."""
    tokens = list(_with_spaces(text, _tokens(text, columns)))
    starts = [start for start, _, _ in tokens] + [len(text)]
    doc = Doc(
        _shared_vocab() if vocab is None else vocab,
        words=[text[start:end] for start, end, _ in tokens],
        spaces=[end < start for (_, end, _), start in zip(tokens, starts[1:], strict=True)],
    )
    annotate(doc, [rows for _, _, rows in tokens], columns, offsets)
    return doc


def annotate(doc: Doc, token_rows: list[list[int]], columns: Columns, offsets: list[int]) -> None:
    """Sets lemmas, tags, arcs and sentences in `doc`, whose token i has the words token_rows[i].

    A token of several words takes after the one nearest the root. One of none is white space.
    """
    head_rows = [
        first + head - 1 if head else None
        for first, stop in pairwise(offsets)
        for head in columns["head"][first:stop]
    ]
    token_of = {row: token for token, rows in enumerate(token_rows) for row in rows}
    strings, morphology, table = doc.vocab.strings, doc.vocab.morphology, []
    for token, rows in enumerate(token_rows):
        if rows:
            top = min(rows, key=lambda row: _depth(row, head_rows)) if len(rows) > 1 else rows[0]
            lemma = " ".join(filter(None, (columns["lemma"][row] for row in rows)))
            upos, xpos, feats, label = (columns[name][top] or "" for name in _COPIED)
            head_row = head_rows[top]
            head = token if head_row is None else token_of[head_row]
        else:
            lemma, upos, xpos, feats, label = doc[token].text, "SPACE", "_SP", "", ""
            head = _head_of_space(doc, token, token_rows)
        features = [pair for pair in feats.split("|") if pair.count("=") == 1 and pair[-1] != "="]
        table.append((
            strings.add(lemma),
            IDS.get(upos, IDS["X"]),
            strings.add(xpos),
            morphology.add("|".join(features)),
            (head - token) % 2**64,  # spaCy keeps the signed distance in an unsigned number
            strings.add("ROOT" if head == token else label or "dep"),
        ))  # fmt: skip
    if table:
        doc.from_array(["LEMMA", "POS", "TAG", "MORPH", "HEAD", "DEP"], np.array(table, np.uint64))
    doc.noun_chunks_iterator = noun_chunks


def noun_chunks(doclike: Doc | Span) -> Iterator[tuple[int, int, int]]:
    """In place of spaCy's own, which for some languages know other labels, or are missing."""
    doc = doclike.doc
    start, end = (doclike.start, doclike.end) if isinstance(doclike, Span) else (0, len(doc))
    for sentence in doc[start:end].sents if start < end else ():
        base = sentence.start
        heads = [
            t.head.i - base if base <= t.head.i < sentence.end and t.head.i != t.i else -1
            for t in sentence
        ]
        labels, tags = [t.dep_ for t in sentence], [t.pos_ for t in sentence]
        for first, stop in noun_phrases(heads, labels, tags):
            if start <= base + first and base + stop <= end:
                yield base + first, base + stop, doc.vocab.strings.add("NP")


def _tokens(text: str, columns: Columns) -> Iterator[_Token]:
    """A multiword token stays whole unless its words are slices of it."""
    spans, forms = list(zip(columns["start"], columns["end"], strict=True)), columns["form"]
    for (start, end), group in groupby(range(len(spans)), spans.__getitem__):
        rows = list(group)
        if len(rows) == 1 or "".join(forms[row] for row in rows) != text[start:end]:
            yield start, end, rows
            continue
        for row in rows:
            yield start, start + len(forms[row]), [row]
            start += len(forms[row])


def _with_spaces(text: str, tokens: Iterator[_Token]) -> Iterator[_Token]:
    """A token owns one space after it. Any other white space is a token itself."""
    done = 0
    for start, end, rows in tokens:
        if done < start:
            yield done, start, []
        yield start, end, rows
        done = end + text.startswith(" ", end)
    if done < len(text):
        yield done, len(text), []


def _head_of_space(doc: Doc, token: int, token_rows: list[list[int]]) -> int:
    """The token before it, as in spaCy's own parses, unless it opens a sentence."""
    if not doc[token].is_sent_start:
        return token - 1
    for later in range(token + 1, len(doc)):
        if doc[later].is_sent_start:
            break
        if token_rows[later]:
            return later
    return token


def _depth(row: int, head_rows: list[int | None]) -> int:
    depth, above = 0, head_rows[row]
    while above is not None:
        depth, above = depth + 1, head_rows[above]
    return depth


@cache
def _shared_vocab() -> Vocab:
    """Unlike a bare one, it knows attributes such as `lower_` and `is_punct`."""
    vocab = spacy.blank("xx").vocab
    vocab.get_noun_chunks = noun_chunks
    return vocab
