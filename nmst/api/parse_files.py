"""`Parser.parse_file`: sets up a run's workers and its report, and writes its outputs."""

import logging
import math
import os
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TextIO

from nmst.errors import InputError, missing_extra
from nmst.formats.outputs import writer_for
from nmst.machine.files import PathName, can_reread
from nmst.machine.threads import thread_count
from nmst.pipeline.advice import COMMAND_ADVICE
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options
from nmst.pipeline.paths import Input, outputs_in, safe_options
from nmst.pipeline.report import LogReport, ProgressReport
from nmst.pipeline.survey import surveyed
from nmst.pipeline.workers import Threads, Workers

_SMALL_BYTES = 1 << 15

log = logging.getLogger(__name__)


def small_size(models: Models) -> int:
    """Input of fewer bytes than this gains nothing from threads."""
    return _SMALL_BYTES // models.first.bundle.model.word_cost


def parse_files(
    models: Models,
    inputs: list[Input],
    output: PathName,
    options: Options,
    threads: int | None,
    cluster: str | None,
) -> None:
    writer_for(options.to)  # a missing extra shows before any work
    is_folder = output != "-" and os.path.isdir(output)
    if not is_folder:
        options = safe_options(options, [entry.path for entry in inputs], output, models.paths)
    with surveyed(inputs, options) as (inputs, options, warnings):
        outputs = _still_missing(outputs_in(output, inputs, options)) if is_folder else {}
        paths = [entry.path for entry in (outputs.values() if is_folder else inputs)]
        if not paths:
            return
        threads = thread_count(threads)
        if cluster is None and _size(paths) < small_size(models):
            threads = 0
        failures = 0
        with (
            _report(paths, output) as report,
            _workers(models, options, report, threads, cluster) as workers,
        ):
            for warning in warnings:
                report.warn(warning)
            if is_folder:
                for error in filter(None, workers.parse_each(outputs)):
                    log.error(str(error))
                    failures += 1
            else:
                workers.run.parse_files(inputs, output)
    report.log_languages()
    if failures:
        raise InputError(f"{failures:,} of {len(paths):,} files failed; a rerun tries them again")


def _workers(
    models: Models, options: Options, report: LogReport, threads: int, cluster: str | None
) -> AbstractContextManager[Workers]:
    if cluster is None:
        return Threads(models, options, report, threads)
    try:
        from nmst.pipeline.cluster import connect
    except ImportError:
        raise missing_extra("--cluster", "cluster") from None
    return connect(cluster, models, options, report, threads)


def _report(paths: list[PathName], output: PathName) -> LogReport:
    """With a progress bar, if someone is watching and the output does not go to the screen."""
    is_watched = _is_terminal(sys.stderr) and not (output == "-" and _is_terminal(sys.stdout))
    return ProgressReport(COMMAND_ADVICE, paths) if is_watched else LogReport(COMMAND_ADVICE)


def _size(paths: list[PathName]) -> float:
    return sum(map(os.path.getsize, paths)) if all(map(can_reread, paths)) else math.inf


def _still_missing(outputs: dict[Path, Input]) -> dict[Path, Input]:
    missing = {output: entry for output, entry in outputs.items() if not output.exists()}
    if done := len(outputs) - len(missing):
        log.info(f"skipped {done:,} of {len(outputs):,} files, whose outputs exist")
    return missing


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()
