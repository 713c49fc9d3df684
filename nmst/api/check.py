"""What `nmst check` does."""

import logging
import os
from collections.abc import Sequence

from nmst.api.column_files import column_files
from nmst.bundles.bundle import Bundle
from nmst.checking.suspects import find_suspects
from nmst.checking.words import Words
from nmst.core.sentences import Sentences
from nmst.errors import InputError, UsageError
from nmst.formats.conll.heads import head_faults
from nmst.formats.conll.reader import read_file
from nmst.formats.pictures.notes import Note, write_notes_page
from nmst.machine.files import PathName, open_output, plain_suffix, source_name
from nmst.machine.identity import protect_inputs
from nmst.machine.threads import thread_count
from nmst.models.base import Can
from nmst.training.suspects import suspects_by_folds

log = logging.getLogger(__name__)


def check_files(
    files: Sequence[PathName],
    output: PathName | None = None,
    *,
    model: PathName | None = None,
    threads: int | None = None,
    encoding: str | None = None,
) -> None:
    """Lists the likely errors. Then raises InputError if `train` would refuse the files."""
    if output is not None and plain_suffix(output) not in (".html", ".htm"):
        raise UsageError("-o writes a page, so end its name in .html; the list can be redirected")
    paths = list(dict.fromkeys(column_files(files)))
    protect_inputs(output or "-", [*paths, model])
    bundle = None if model is None else _judge(model)
    faults: list[InputError] = []
    by_file = [_read(path, encoding, faults) for path in paths]
    chunks = [chunk for file in by_file for chunk in file]
    if output is None:
        _print(faults)  # at once, since the models take a while
    else:
        for fault in faults:
            log.error(str(fault))

    if bundle is None:
        suspects = suspects_by_folds(chunks, thread_count(threads))
    else:
        _warn_if_learned(bundle, paths, by_file)
        suspects = find_suspects(chunks, bundle)
    if output is None:
        _print(suspects)
    else:
        notes = [Note(*suspect) for suspect in suspects]
        write_notes_page([Words(file).chunks for file in by_file], notes, output)
    word_count = sum(chunk.word_count for chunk in chunks)
    log.info(f"{len(suspects):,} likely error(s) in {word_count:,} words, the likeliest first")
    if faults:
        raise InputError(f"{len(faults):,} fault(s) must be mended before `train` takes this")


def _judge(model: PathName) -> Bundle:
    bundle = Bundle.load(model)
    if Can.GIVE_MARGINALS not in bundle.model.can:
        raise UsageError(f"check needs an MST model (joint or edge-mlp), not {bundle.architecture}")
    return bundle


def _read(path: PathName, encoding: str | None, faults: list[InputError]) -> list[Sentences]:
    """Adds what `train` would refuse to `faults`, in the order of the file."""
    own: list[InputError] = []
    chunks = list(read_file(path, on_error=own.append, encoding=encoding, choices=()))
    for chunk in chunks:
        own += head_faults(chunk, chunk.column("head").numbers(), partial=True).values()
    if chunks and all(chunk.column("head").is_blank().all() for chunk in chunks):
        first_line = int(chunks[0].lines[0])
        own.append(InputError("no HEAD, here or on any other word", source_name(path), first_line))
    if not chunks and not own:
        own.append(InputError("no sentences", source_name(path)))
    faults += sorted(own, key=lambda fault: fault.line or 0)
    return chunks


def _print(findings: Sequence[object]) -> None:
    with open_output("-") as stream:
        stream.write("".join(f"{each}\n" for each in findings).encode(errors="surrogateescape"))


def _warn_if_learned(bundle: Bundle, paths: list[PathName], by_file: list[list[Sentences]]) -> None:
    learned = {(file["name"], file.get("sentences")) for file in bundle.record["files"]}
    for path, chunks in zip(paths, by_file, strict=True):
        if (os.path.basename(path), sum(map(len, chunks))) in learned:
            log.warning(f"the model has learned {path}, errors and all; leave out -m to find more")
