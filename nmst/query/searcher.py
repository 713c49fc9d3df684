"""One search, from the chunks of column files to an output."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from nmst.core.sentences import Sentences
from nmst.query.chunk import Chunk
from nmst.query.features import DOCUMENT_ID, MetaReader
from nmst.query.matcher import Matcher
from nmst.query.outputs import Output
from nmst.query.request import Request
from nmst.query.text import Texts


class Batch(NamedTuple):
    match_count: int
    rendered: Any


class Searcher:
    def __init__(self, request: Request, output: Output, enhanced: bool):
        self._matcher, self._output, self._enhanced = Matcher(request), output, enhanced
        self._meta_keys = request.meta_keys | output.meta_keys
        # A key that the input never has is likely misspelt. These are the ones not met so far.
        self._unmet_meta_keys = set(self._meta_keys - {DOCUMENT_ID})
        self._unmet_word_keys = set(request.word_keys | output.word_keys)
        if self._matcher.uses_tree or (self._matcher.uses_arcs and not enhanced):
            self._unmet_word_keys.add("deprel")
        self.sentence_count = 0

    def chunks(self, file: Iterable[Sentences]) -> Iterator[Chunk]:
        """The part of the work that must go through a file in order."""
        meta_reader, sentences_before = MetaReader(self._meta_keys), 0
        for sentences in file:
            chunk = Chunk(sentences, meta_reader.read(sentences), self._enhanced, sentences_before)
            self._unmet_meta_keys -= {key for key in chunk.meta if chunk.meta[key].sizes.any()}
            met = {key for key in self._unmet_word_keys if chunk.values(key).sizes.any()}
            self._unmet_word_keys -= met
            sentences_before += len(sentences)
            self.sentence_count += len(sentences)
            yield chunk

    def search(self, chunk: Chunk) -> Iterator[Batch]:
        """For any thread. It does the first batch, which is nearly always all of them.

        Others are done as they are asked for, so that a flood of matches is never held at once.
        """
        texts = Texts(chunk)
        batches = (
            Batch(len(matches.sentences), self._output.render(chunk, texts, matches))
            for matches in self._matcher.find(chunk)
        )
        return chain(list(islice(batches, 1)), batches)

    def warnings(self) -> list[str]:
        """For when all is read."""
        if not self.sentence_count:
            return []
        words = [
            "the input has no trees; pass it through nmst parse first"
            if key == "deprel"
            else f"no word of the input has {key}"
            for key in sorted(self._unmet_word_keys)
        ]
        metas = [
            f"no sentence of the input has meta.{key}" for key in sorted(self._unmet_meta_keys)
        ]
        return words + metas
