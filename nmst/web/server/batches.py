"""Answers several short requests at little more than the cost of one.

Each request is a document of one input, and gets the answer that it would get alone.
"""

from bisect import bisect_left
from itertools import accumulate

from nmst.errors import InputError, UsageError
from nmst.formats.documents import Part, Piece, Record
from nmst.pipeline.reader import Reader, Source
from nmst.pipeline.report import Report
from nmst.web.server import work
from nmst.web.server.formats import SOURCE
from nmst.web.server.task import Task
from nmst.web.server.work import Answer, Job

_NEW_DOCUMENT = "# newdoc\n"


def answers(task: Task, batch: list[str]) -> list[Answer | InputError]:
    sharing = [data for data in batch if task.input != "conllu" or _is_self_contained(data)]
    sharing = [data for data in sharing if data.strip()]
    try:
        shared = dict(zip(sharing, _together(task, sharing), strict=True)) if sharing else {}
    except (InputError, UsageError):
        shared = {}  # alone, each gets its own error, with its own line
    return [shared.get(data) or work.answer_alone(task, data) for data in batch]


def _is_self_contained(conllu: str) -> bool:
    """Whether it can be joined to others: a header, or comments at its end, would reach theirs."""
    if conllu.count("\r") != conllu.count("\r\n"):  # its lines could not be counted by "\n"
        return False
    last_line = conllu.rstrip("\ufeff \t\r\n").rpartition("\n")[2]
    has_header = "global.columns" in conllu
    return conllu.startswith(("#", "1")) and last_line[:1].isdigit() and not has_header


def _together(task: Task, batch: list[str]) -> list[Answer]:
    report = Report()
    parts, last_lines = _read(task, batch, report)
    sentences: list[list[str]] = [[] for _ in batch]
    pieces: list[list[Piece]] = [[] for _ in batch]
    for part in parts:
        if part.sentences is not None:
            blocks = [f"{block}\n\n" for block in work.annotated(task, part).split("\n\n")]
            for piece in part.pieces:
                request = bisect_left(last_lines, piece.record.line)
                sentences[request] += blocks[piece.first : piece.stop]
                pieces[request].append(piece)

    lines = [warning.line for warning in report.warnings]
    warned = {bisect_left(last_lines, line) for line in lines if line}
    may_warn_all = None in lines or _reads_tags(task, parts)
    found = []
    for request, data in enumerate(batch):
        conllu = "".join(sentences[request])
        if not task.reads_text:
            conllu = conllu.removeprefix(_NEW_DOCUMENT)
        result = [work.as_output(task, conllu, is_start=True)]
        if may_warn_all or request in warned:
            job = Job(task, data)
            list(job.parts())  # read again, for its own warnings with their own lines
            found.append(job.answer(result))
        else:
            found.append(Answer(result, work.used_models(task, pieces[request]), []))
    return found


def _read(task: Task, batch: list[str], report: Report) -> tuple[list[Part], list[int]]:
    """The parts, and the last line of each request in the input that they make up."""
    reader = Reader(task.selection.models, task.options, report)
    if task.reads_text:
        records = [Record(None, data, line) for line, data in enumerate(batch, 1)]
        return list(reader.read_documents(records, SOURCE)), [record.line for record in records]
    documents = [f"{_NEW_DOCUMENT}{work.as_input(task, data)}\n\n" for data in batch]
    parts = reader.read([Source.in_memory(SOURCE, "".join(documents).encode())])
    return list(parts), list(accumulate(document.count("\n") for document in documents))


def _reads_tags(task: Task, parts: list[Part]) -> bool:
    """Then the tags of other requests may hide from the reader that one request has none."""
    used = {index for part in parts for index in part.by_model()}
    annotators = map(task.selection.models.annotator, used)
    return any(annotator.bundle.model.input_tags is not None for annotator in annotators)
