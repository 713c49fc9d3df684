"""From requests' data to their answers. Threads run this, and it knows nothing of HTTP."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from nmst.core.warnings import InputWarning, Problem
from nmst.errors import InputError, UsageError
from nmst.formats.conll.predictions import to_bytes
from nmst.formats.conll.writer import write
from nmst.formats.documents import Part, Piece, Record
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
        task, data = self._task, self._data
        if task.input in ("horizontal", "vertical"):
            data = formats.from_words(data, task.input)
        source = Source.in_memory(SOURCE, data.encode(), task.options.format)
        try:
            for part in Reader(task.selection.models, task.options, self._report).runs([source]):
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
        return header + _as_output(self._task, _annotated(self._task, part), is_start)

    def answer(self, result: list[str]) -> Answer:
        """Once all parts have been read."""
        warnings = self._report.warnings
        if not self._task.parses:
            warnings = [warning for warning in warnings if warning.problem not in _ABOUT_TREES]
        return Answer(result, _used_models(self._task, self._pieces), warnings)


def answers(task: Task, batch: list[str]) -> list[Answer | InputError]:
    """For short requests: what each would get alone, at little more than the cost of one."""
    shared = _texts_together(task, batch) if task.reads_text else _columns_together(task, batch)
    return [answer or _alone(task, data) for answer, data in zip(shared, batch, strict=True)]


def _alone(task: Task, data: str) -> Answer | InputError:
    job = Job(task, data)
    try:
        return job.answer([job.render(part, i == 0) for i, part in enumerate(job.parts())])
    except InputError as error:
        return error


def _texts_together(task: Task, batch: list[str]) -> list[Answer | None]:
    """None for a request that may have an error or a warning, whose line only it alone knows."""
    report = Report()
    records = [Record(None, data, number) for number, data in enumerate(batch, 1)]
    reader = Reader(task.selection.models, task.options, report)
    try:
        parts = list(reader.document_runs(records, SOURCE))
    except (InputError, UsageError):
        return [None] * len(batch)
    warned = {warning.line for warning in report.warnings}
    if None in warned:
        return [None] * len(batch)
    pieces: dict[int, list[Piece]] = {record.line: [] for record in records}
    for part in parts:
        for piece in part.pieces:
            pieces[piece.record.line].append(piece)
    sentences, found = _annotated_sentences(task, parts), list[Answer | None]()
    for number, own in pieces.items():
        result = _take_result(task, sentences, own)
        found.append(None if number in warned else Answer([result], _used_models(task, own), []))
    return found


def _columns_together(task: Task, batch: list[str]) -> list[Answer | None]:
    """Each is read alone, and all are parsed together. None for one that cannot take part."""
    jobs: dict[int, tuple[Job, list[Part]]] = {}
    for index, data in enumerate(batch):
        job = Job(task, data)
        try:
            parts = list(job.parts())
        except InputError:
            continue
        if not any(part.sentences.layout.header for part in parts if part.sentences is not None):
            jobs[index] = job, parts
    sentences = _annotated_sentences(task, _joined(task, [parts for _, parts in jobs.values()]))
    found: list[Answer | None] = [None] * len(batch)
    for index, (job, parts) in jobs.items():
        pieces = [piece for part in parts for piece in part.pieces]
        found[index] = job.answer([_take_result(task, sentences, pieces)])
    return found


def _joined(task: Task, groups: list[list[Part]]) -> Iterable[Part]:
    """The same sentences, in as few parts as the models can take."""
    parts = [part for group in groups for part in group]
    if len(parts) < 2:
        return parts
    joined, models = Part.joined(parts), task.selection.models
    word_cost = max(models.annotator(index).bundle.model.word_cost for index in joined.by_model())
    return joined.runs(word_cost, 1)


def _annotated_sentences(task: Task, parts: Iterable[Part]) -> Iterator[str]:
    """The CoNLL-U of each sentence."""
    for part in parts:
        if part.sentences is not None:
            for block in _annotated(task, part).split("\n\n")[:-1]:
                yield f"{block}\n\n"


def _take_result(task: Task, sentences: Iterator[str], pieces: list[Piece]) -> str:
    count = sum(piece.stop - piece.first for piece in pieces)
    return _as_output(task, "".join(islice(sentences, count)), is_start=True)


def _used_models(task: Task, pieces: list[Piece]) -> list[OfferedModel]:
    used = dict.fromkeys(piece.record.model for piece in pieces if piece.first < piece.stop)
    return [task.selection.offered[index] for index in used or [0]]


def _annotated(task: Task, part: Part) -> str:
    assert part.sentences is not None
    if not (task.tags or task.parses):
        return write(part.sentences).decode()
    predictions = task.selection.models.annotate(part, task.options)
    if not task.tags:
        arcs = {name: predictions.columns[name] for name in ("head", "deprel")}
        predictions = replace(predictions, columns=arcs)
    return to_bytes(with_document_comments(part, predictions)).decode()


def _as_output(task: Task, conllu: str, is_start: bool) -> str:
    if "normalized_spaces" in task.input_options:
        conllu = formats.with_normalized_spaces(conllu)
    if task.output == "conllu":
        return conllu
    return formats.from_conllu(conllu, task.output, task.output_options, is_start)
