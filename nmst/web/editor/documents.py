"""The model and the warnings for each document of the file, as `nmst parse` would have them."""

import re
from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

from nmst.core.warnings import InputWarning, Problem
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options
from nmst.pipeline.reader import Reader
from nmst.pipeline.report import Report
from nmst.web.editor.parsing import SentenceParser
from nmst.web.editor.treebank import OpenedFile

_NEW_DOCUMENT = re.compile(r"^[ \t\ufeff]*#[ \t]*newdoc\b", re.MULTILINE)
_SAMPLE_SENTENCES = 500  # more than the choice of a model looks at


class Document(NamedTuple):
    stop: int  # the index of the first sentence after it
    parser: SentenceParser
    warnings: list[InputWarning]

    @property
    def model_name(self) -> str:
        return Path(self.parser.annotator.file[1]).name


class Documents:
    """Each is read when it is first needed."""

    def __init__(self, file: OpenedFile, models: Models):
        self._file, self._models = file, models
        self._starts = [
            index
            for index, span in enumerate(file.spans)
            if index == 0 or ("newdoc" in span and _NEW_DOCUMENT.search(span))
        ]
        self._read: dict[int, Document] = {}
        self._parsers: dict[Annotator, SentenceParser] = {}
        self.of(0)  # a model that is of no use is refused at once

    def of(self, sentence: int) -> Document:
        """For a sentence's index in the opened file."""
        number = bisect_right(self._starts, sentence) - 1
        if number not in self._read:
            start, stop = [*self._starts[number : number + 2], len(self._file)][:2]
            self._read[number] = self._document(start, stop)
        return self._read[number]

    def _document(self, start: int, stop: int) -> Document:
        sample, report = self._file.read(start, min(stop, start + _SAMPLE_SENTENCES)), Report()
        annotator = Reader(self._models, Options(), report).annotator_for(sample)
        if annotator not in self._parsers:
            self._parsers[annotator] = SentenceParser(annotator)
        # Here DEPS follows the edits, or else the page says so.
        warnings = [each for each in report.warnings if each.problem is not Problem.STALE_DEPS]
        return Document(stop, self._parsers[annotator], warnings)
