"""Where a run's work is done: here, on this machine's threads and processes, or on a cluster."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self

from nmst.errors import InputError
from nmst.formats.documents import Part
from nmst.pipeline.jobs import output_of
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options
from nmst.pipeline.ordered import NO_POOL, Done, Job, Pool
from nmst.pipeline.paths import Input
from nmst.pipeline.processes import Processes, can_use_processes
from nmst.pipeline.reader import Reader
from nmst.pipeline.report import Report
from nmst.pipeline.run import Run


class Workers(Protocol):
    run: Run

    def parse_each(self, outputs: dict[Path, Input]) -> Iterator[InputError | None]:
        """Write each output from its input. Gives each file's error, if it had one."""


class Threads:
    """With no threads, the caller's does all the work."""

    def __init__(self, models: Models, options: Options, report: Report, threads: int):
        pool = Pool(threads) if threads else NO_POOL
        # One pool reads and writes several files at once, and the other does the work for all.
        self._pools = [Pool(threads).executor, pool.executor] if threads else []
        work: Callable[[Part], Any] = partial(output_of, models, options)
        self._processes = None
        if can_use_processes(models, threads):
            self._processes = Processes(models, options, threads)
            work = self._processes.output_of

        def submit(part: Part) -> Job[Any]:
            return pool.executor.submit(work, part) if threads else Done(work(part))

        self.run = Run(Reader(models, options, report, pool), submit, threads)

    def parse_each(self, outputs: dict[Path, Input]) -> Iterator[InputError | None]:
        if not self._pools:
            return map(self.parse_one, outputs.values(), outputs)
        # Several files at once, since small ones would leave threads idle.
        if len(outputs) >= self.run.workers:  # reading ahead in each would only take memory
            self.run = replace(self.run, reader=replace(self.run.reader, pool=NO_POOL))
        return self._pools[0].map(self.parse_one, outputs.values(), outputs)

    def parse_one(self, entry: Input, output: Path) -> InputError | None:
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            self.run.parse_files([entry], output, in_folder=True)
        except InputError as error:
            return error
        except OSError as error:
            return InputError(error.strerror or str(error), str(output))
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.run.cancelled.set()
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)
        if self._processes is not None:
            self._processes.close()
