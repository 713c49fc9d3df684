"""From a request's data to its answer. Threads run this, and it knows nothing of HTTP."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from nmst.core.warnings import InputWarning, Problem
from nmst.errors import InputError, UsageError
from nmst.formats.conll.predictions import to_bytes
from nmst.formats.conll.writer import write
from nmst.formats.documents import Part, Piece
from nmst.formats.outputs import with_document_comments
from nmst.pipeline.reader import Reader, Source
from nmst.pipeline.report import Report
from nmst.web.server import formats
from nmst.web.server.formats import SOURCE
from nmst.web.server.models import OfferedModel
from nmst.web.server.task import Task

_ABOUT_TREES = (Problem.STALE_DEPS, Problem.MISSING_TAGS)


@dataclass(frozen=True)
class Answer:
    result: list[str]  # in pieces, since a long one is too much to copy
    models: list[OfferedModel]  # those that were used, and at least one
    warnings: list[InputWarning]


class Job:
    """One request, which is read part by part. Any thread may `render` a part."""

    def __init__(self, task: Task, data: str):
        self._task, self._data, self._report = task, data, Report()
        self._pieces: list[Piece] = []

    def parts(self) -> Iterator[Part]:
        """Those that have sentences."""
        task = self._task
        source = Source.in_memory(SOURCE, as_input(task, self._data).encode(), task.options.format)
        try:
            for part in Reader(task.selection.models, task.options, self._report).read([source]):
                if part.sentences is None:
                    continue
                if part.sentences.layout.header and task.output != "conllu":
                    raise InputError("CoNLL-U Plus can be written only as conllu", SOURCE, 1)
                self._pieces += part.pieces
                yield part
        except UsageError as error:  # the model of the detected language cannot do the task
            raise InputError(str(error)) from None

    def render(self, part: Part, is_start: bool) -> str:
        assert part.sentences is not None
        header = part.sentences.layout.header.decode() if is_start else ""
        return header + as_output(self._task, annotated(self._task, part), is_start)

    def answer(self, result: list[str]) -> Answer:
        """Once all parts have been read."""
        warnings = self._report.warnings
        if not self._task.parses:
            warnings = [warning for warning in warnings if warning.problem not in _ABOUT_TREES]
        return Answer(result, used_models(self._task, self._pieces), warnings)


def answer_alone(task: Task, data: str) -> Answer | InputError:
    job = Job(task, data)
    try:
        return job.answer([job.render(part, i == 0) for i, part in enumerate(job.parts())])
    except InputError as error:
        return error


def as_input(task: Task, data: str) -> str:
    """In a format that the reader knows."""
    is_udpipe_format = task.input in ("horizontal", "vertical")
    return formats.from_words(data, task.input) if is_udpipe_format else data


def used_models(task: Task, pieces: list[Piece]) -> list[OfferedModel]:
    used = dict.fromkeys(piece.record.model for piece in pieces if piece.first < piece.stop)
    return [task.selection.offered[index] for index in used or [0]]


def annotated(task: Task, part: Part) -> str:
    assert part.sentences is not None
    if not (task.tags or task.parses):
        return write(part.sentences).decode()
    predictions = task.selection.models.annotate(part, task.options)
    if not task.tags:
        arcs = {name: predictions.columns[name] for name in ("head", "deprel")}
        predictions = replace(predictions, columns=arcs)
    return to_bytes(with_document_comments(part, predictions)).decode()


def as_output(task: Task, conllu: str, is_start: bool) -> str:
    if "normalized_spaces" in task.input_options:
        conllu = formats.with_normalized_spaces(conllu)
    if task.output == "conllu":
        return conllu
    return formats.from_conllu(conllu, task.output, task.output_options, is_start)
