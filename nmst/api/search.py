"""`nmst.search`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from nmst.api.documents import Document, Sentence, Word
from nmst.core.sentences import Layout
from nmst.errors import InputError
from nmst.formats.conll.reader import read_stream
from nmst.query.chunk import Chunk
from nmst.query.features import MetaReader
from nmst.query.grammar import parse_request
from nmst.query.matcher import Matcher
from nmst.query.request import Request

Match = dict[str, Word | None]

_SOURCE = "<documents>"
_BATCH_WORDS = 5000


def search(
    request: str,
    documents: Document | Sentence | Iterable[Document | Sentence],
    *,
    enhanced: bool = False,
) -> Iterator[Match]:
    """For each match, in order, the word that each name of the pattern is bound to.

    A name that heads a sentence's root has None, as `Word.head` does. With `enhanced`, edges are
    those of `Word.deps`. A bad request raises ValueError at once.
    """
    parsed = parse_request(request)
    if isinstance(documents, Document | Sentence | str) or not isinstance(documents, Iterable):
        documents = [documents]
    return _matches(parsed, documents, enhanced)


def _matches(request: Request, documents: Iterable[object], enhanced: bool) -> Iterator[Match]:
    matcher, meta_reader, done = Matcher(request), MetaReader(request.meta_keys), 0
    for batch in _batches(documents):
        if enhanced and not all("deps" in sentence.document._columns for sentence in batch):
            raise InputError("a document has no deps; parse it with enhanced=True", _SOURCE)
        # The bytes that a document keeps are the quickest way to arrays, and hold its comments.
        data = "".join(sentence.to_conllu() for sentence in batch).encode()
        (sentences,) = read_stream([data], _SOURCE, Layout())
        # In a message, a sentence's number stands for the line.
        numbers = done + 1 + np.arange(len(batch))
        sentences = replace(sentences, lines=numbers.repeat(sentences.lengths))
        chunk = Chunk(sentences, meta_reader.read(sentences), enhanced)
        for matches in matcher.find(chunk):
            places = matches.words - sentences.offsets[matches.sentences, None]
            for index, row in zip(matches.sentences.tolist(), places.tolist(), strict=True):
                bound = [batch[index].words[place] if place >= 0 else None for place in row]
                yield dict(zip(matcher.names, bound, strict=True))
        done += len(batch)


def _batches(documents: Iterable[object]) -> Iterator[list[Sentence]]:
    batch: list[Sentence] = []
    word_count = 0
    for number, item in enumerate(documents, 1):
        if not isinstance(item, Document | Sentence):
            kind = type(item).__name__
            raise InputError(f"item {number} is a {kind}; search takes what Parser.pipe gives")
        for sentence in item.sentences if isinstance(item, Document) else [item]:
            batch.append(sentence)
            word_count += len(sentence)
            if word_count >= _BATCH_WORDS:
                yield batch
                batch, word_count = [], 0
    if batch:
        yield batch
