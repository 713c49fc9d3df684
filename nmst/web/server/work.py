"""From requests' data to their results. Threads run these; nothing here knows of HTTP."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from nmst.core.minibatches import minibatches
from nmst.core.sentences import Layout, Sentences
from nmst.errors import InputError
from nmst.formats.conll.predictions import to_bytes
from nmst.formats.conll.reader import BLOCK_BYTES, read_bytes, read_stream
from nmst.formats.conll.writer import write
from nmst.formats.documents import Record
from nmst.formats.hints import WrongFormat
from nmst.pipeline.checks import check_layout
from nmst.pipeline.models import Models
from nmst.pipeline.reader import Reader
from nmst.pipeline.report import Report
from nmst.web.server import formats
from nmst.web.server.formats import SOURCE
from nmst.web.server.task import Task

_TEXT = ("text", "lines")


def runs(task: Task, data: str) -> Iterator[Sentences]:
    """Of one request."""
    if task.input in _TEXT:
        parts = _text_reader(task).document_runs([Record(None, data)], SOURCE)
        chunks = (part.sentences for part in parts if part.sentences is not None)
    else:
        raw = _as_conllu(task, data)
        blocks = (raw[start : start + BLOCK_BYTES] for start in range(0, len(raw), BLOCK_BYTES))
        chunks = (chunk for chunk in read_stream(blocks, SOURCE, Layout()))
    try:
        for chunk in chunks:
            check_layout(chunk, None, task.options)
            if chunk.layout.header and task.output != "conllu":
                raise InputError("CoNLL-U Plus can be written only as conllu", SOURCE, 1)
            yield from minibatches(chunk)
    except WrongFormat as error:  # its hint names an option of the command line
        cause = f"{error.cause.partition(';')[0]}; for running text, add the parameter tokenizer"
        raise InputError(cause, SOURCE, error.line) from None


def result(task: Task, run: Sentences, is_start: bool) -> str:
    header = run.layout.header.decode() * is_start
    return header + _as_output(task, _annotated(task, run), is_start)


def results(task: Task, batch: list[str]) -> list[str | InputError]:
    """Of short requests, each as if it were alone, at little more than the cost of one."""
    if len(batch) > 1 and (task.input != "conllu" or all(map(_is_self_contained, batch))):
        try:
            return [*_together(task, batch)]
        except InputError:
            pass  # alone, each gets its own error, with its own line
    return [_alone(task, data) for data in batch]


def _alone(task: Task, data: str) -> str | InputError:
    try:
        return "".join(result(task, run, not number) for number, run in enumerate(runs(task, data)))
    except InputError as error:
        return error


def _together(task: Task, batch: list[str]) -> Iterator[str]:
    if task.input in _TEXT:
        records = [Record(None, data, line) for line, data in enumerate(batch, 1)]
        parts = _text_reader(task).document_runs(records, SOURCE)
        chunks = [part.sentences for part in parts if part.sentences is not None]
        last_lines = [record.line for record in records]
    else:
        raws = [_as_conllu(task, data) + b"\n\n" for data in batch]
        chunks = [read_bytes(b"".join(raws), SOURCE)]
        last_lines = list(accumulate(raw.count(b"\n") for raw in raws))
    conllu = "".join(_annotated(task, run) for chunk in chunks for run in minibatches(chunk))
    blocks = conllu.split("\n\n")
    lines = [line for chunk in chunks for line in chunk.lines[chunk.offsets[:-1]].tolist()]
    for start, end in pairwise([0, *(bisect(lines, last) for last in last_lines)]):
        yield _as_output(task, "\n\n".join([*blocks[start:end], ""]), True)


def _is_self_contained(conllu: str) -> bool:
    """Else its header, or comments at its end, would spill over to another client's sentences."""
    last_line = conllu.rstrip("\ufeff \t\r\n").rpartition("\n")[2]
    return last_line[:1].isdigit() and "global.columns" not in conllu


def _text_reader(task: Task) -> Reader:
    options = replace(task.options, format=task.input, offsets="ranges" in task.input_options)
    return Reader(Models.only(task.model.annotator), options, Report())


def _as_conllu(task: Task, data: str) -> bytes:
    return (data if task.input == "conllu" else formats.from_words(data, task.input)).encode()


def _annotated(task: Task, run: Sentences) -> str:
    if not (task.tags or task.parses):
        return write(run).decode()
    found = task.model.annotator.annotate(run, task.options)
    if not task.tags:
        found = replace(found, columns={name: found.columns[name] for name in ("head", "deprel")})
    return to_bytes(found).decode()


def _as_output(task: Task, conllu: str, is_start: bool) -> str:
    if "normalized_spaces" in task.input_options:
        conllu = formats.with_normalized_spaces(conllu)
    if task.output == "conllu":
        return conllu
    return formats.from_conllu(conllu, task.output, task.output_options, is_start)
