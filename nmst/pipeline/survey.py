"""A table declares its columns first, so JSON lines are read once before they are parsed."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from nmst.core.warnings import InputWarning, Problem
from nmst.errors import InputError
from nmst.formats import TABLE_FORMATS
from nmst.formats.conll.reader import BLOCK_BYTES
from nmst.formats.jsonl.fields import MAX_FIELD_CHARACTERS, MAX_FIELDS, FieldSurvey
from nmst.formats.outputs import OutputFields
from nmst.machine.files import can_reread, read_blocks
from nmst.pipeline.options import Options
from nmst.pipeline.paths import Input


@contextmanager
def surveyed(
    inputs: list[Input], options: Options
) -> Iterator[tuple[list[Input], Options, list[InputWarning]]]:
    """Gives the inputs and options to parse with. All the tables of a run get the same columns."""
    if options.to not in TABLE_FORMATS:
        yield inputs, options, []
        return
    survey, inputs = FieldSurvey(options.used_keys, options.id_key), inputs.copy()
    with ExitStack() as stack:
        for index, entry in enumerate(inputs):
            if options.format_of(entry.path) != "jsonl":
                survey.add_other_input()
                continue
            if not can_reread(entry.path) and (entry.path == "-" or os.path.exists(entry.path)):
                inputs[index] = entry = stack.enter_context(_copied(entry, options.encoding))
            with suppress(InputError):  # parsing will come to the fault, and report it
                survey.add(entry.text_blocks(options.encoding))
        fields = OutputFields(id_type=survey.id_type, document_fields=survey.types)
        yield inputs, replace(options, surveyed_fields=fields), _warnings(survey)


@contextmanager
def _copied(entry: Input, encoding: str | None) -> Iterator[Input]:
    with tempfile.TemporaryDirectory(prefix="nmst-") as folder:
        copy = os.path.join(folder, "input")
        with open(copy, "wb") as file:
            file.writelines(read_blocks(entry.path, BLOCK_BYTES, encoding=encoding))
        yield replace(entry, copy=copy)


def _warnings(survey: FieldSurvey) -> list[InputWarning]:
    causes = [
        f"the table leaves out the field {key[:60]!r}, "
        f"which can have over {MAX_FIELD_CHARACTERS:,} characters"
        for key in survey.too_long
    ]
    if survey.has_too_many:
        causes.append(f"the table has only the first {MAX_FIELDS} of the input's fields")
    return [InputWarning(Problem.LEFT_OUT_FIELD, cause) for cause in causes]
