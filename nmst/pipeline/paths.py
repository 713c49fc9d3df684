"""Which files a run reads, and where the output of each goes."""

import codecs
import logging
import os
import stat
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from nmst.errors import InputError, UsageError
from nmst.formats import COLUMN_FORMATS, TEXT_FORMATS
from nmst.formats.jsonl.lines import MAX_LINE_BYTES
from nmst.formats.text.windows import text_blocks
from nmst.machine.files import PathName, is_stream, open_input
from nmst.machine.identity import identity, overwritten, protect_inputs
from nmst.pipeline.options import Options, format_by_suffix

_OUTPUT_STARTS = (b"# newdoc", b"PAR1", codecs.BOM_UTF8 + b"doc_id,sent_id,")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Input:
    path: PathName
    relative: Path  # below the folder that was named, or else its bare name
    id: str  # as a document
    copy: PathName | None = None  # what a pipe held, in UTF-8, if it must be read twice

    def text_blocks(
        self, encoding: str | None, advance: Callable[[int], None] | None = None
    ) -> Iterable[bytes]:
        if self.copy is not None:
            return text_blocks(self.copy)
        return text_blocks(self.path, advance, encoding)


def find_inputs(paths: Sequence[PathName], output: PathName, format: str | None) -> list[Input]:
    """A folder stands for the files below it, in order of name, less hidden ones and `output`."""
    files: list[tuple[PathName, Path]] = []
    own = identity(output, is_output=True)
    if _may_be_an_input(output, format):  # listed, and so refused
        own = None
    for path in paths:
        if path != "-" and os.path.isdir(path):
            found = [(file, file.relative_to(path)) for file in _below(Path(path), {own})]
            if not found:
                raise InputError("the folder holds no files", os.fspath(path))
            files += found
        else:
            files.append((path, Path("stdin" if path == "-" else Path(path).name)))
    has_namesakes = len({relative for _, relative in files}) < len(files)
    return [
        Input(path, rest, (Path(path) if has_namesakes else rest).as_posix())
        for path, rest in files
    ]


def _may_be_an_input(output: PathName, format: str | None) -> bool:
    """Whether an existing file holds text or documents, rather than an earlier output."""
    if is_stream(output) or not os.path.isfile(output):
        return False
    with suppress(InputError), open_input(output) as file:
        line = file.readline(MAX_LINE_BYTES)
        if format in TEXT_FORMATS or "jsonl" in (format, format_by_suffix(output)):
            is_ours = line.startswith(_OUTPUT_STARTS) or b',"sentences":[' in line
            return bool(line) and not is_ours
    return False


def _below(folder: Path, excluded: set[Hashable]) -> Iterator[Path]:
    excluded = {*excluded, identity(folder)} - {None}  # a link may lead back up
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):  # alike on all systems
        if not _is_hidden(entry) and identity(entry) not in excluded:
            yield from _below(entry, excluded) if entry.is_dir() else [entry]


def _is_hidden(entry: Path) -> bool:
    if entry.name.startswith("."):
        return True
    return bool(getattr(entry.lstat(), "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN)


def safe_options(
    options: Options, paths: Sequence[PathName], output: PathName, models: Sequence[PathName]
) -> Options:
    """For a run with one output. It may replace an input only if it holds all of that input."""
    may_replace = options.to == "conllu" and not is_stream(output)
    kept = {path for path in paths if may_replace and _written_as(path, options) == "conllu"}
    protect_inputs(output, [*models, *(path for path in paths if path not in kept)])
    if options.on_error == "skip" and overwritten(output, paths):
        log.warning(
            f"{output} is parsed in place, so a bad sentence stops the run: none is skipped"
        )
        return replace(options, on_error="stop")
    return options


def _written_as(path: PathName, options: Options) -> str:
    """The value of --to that gives an input's own format, if there is one."""
    format = options.format_of(path) or "conllu"
    return "conllu" if format in COLUMN_FORMATS else format


def outputs_in(folder: PathName, inputs: list[Input], options: Options) -> dict[Path, Input]:
    """Each output, and its input."""
    outputs: dict[Path, Input] = {}
    for entry in inputs:
        if entry.path == "-":
            raise UsageError("standard input has no name, so -o cannot be a folder")
        suffix = "" if _written_as(entry.path, options) == options.to else f".{options.to}"
        target = Path(folder, f"{entry.relative}{suffix}")
        if target in outputs:
            cause = f"it and {outputs[target].path} would share the output {target}"
            raise InputError(cause, os.fspath(entry.path))
        if overwritten(target, [entry.path]):
            cause = "it would be its own output; give -o another folder"
            raise InputError(cause, os.fspath(entry.path))
        outputs[target] = entry
    return outputs
