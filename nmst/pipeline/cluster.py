"""A run on Dask workers. Importing this needs the `cluster` extra."""

import logging
import os
import pickle
import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import distributed
from distributed.comm import CommClosedError

import nmst
from nmst.core.warnings import InputWarning
from nmst.errors import InputError
from nmst.formats.documents import Part
from nmst.machine.memory import reuse_freed_memory
from nmst.machine.threads import thread_count
from nmst.pipeline.jobs import PackedPart, output_of
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options
from nmst.pipeline.ordered import Pool
from nmst.pipeline.paths import Input
from nmst.pipeline.reader import Reader
from nmst.pipeline.report import LogReport, SummaryReport
from nmst.pipeline.run import Run
from nmst.pipeline.workers import Threads

_CONNECT_SECONDS = 8
_WORKER_SECONDS = 60
_LISTED_SKIPS = 1000  # for each file; the count is always whole

log = logging.getLogger(__name__)


class _ModelPlugin(distributed.WorkerPlugin):
    """The scheduler gives a plugin to each worker once, and to those that join later."""

    def __init__(self, models: Models):
        self._pickled, self._version = pickle.dumps(models), nmst.__version__

    def setup(self, worker: Any) -> None:
        # Loaded by the first task: this runs on the loop that answers the scheduler.
        self._lock = threading.Lock()
        self._models: Models | None = None
        reuse_freed_memory()

    def models(self) -> Models:
        if self._version != nmst.__version__:
            raise InputError(f"a worker has nmst {nmst.__version__}, not {self._version}")
        with self._lock:
            self._models = self._models or pickle.loads(self._pickled)
        return self._models


def _models(plugin: str) -> Models:
    found: Any = distributed.get_worker().plugins[plugin]
    return found.models()


def _annotate(plugin: str, options: Options, part: PackedPart) -> Any:
    return output_of(_models(plugin), options, part.unpacked())


class _FileReport(SummaryReport):
    """Keeps what a worker has to say, for the client to show."""

    def __init__(self) -> None:
        super().__init__()
        self.skips: list[InputError] = []

    def skip(self, error: InputError) -> None:
        self.skipped += 1
        if len(self.skips) < _LISTED_SKIPS:
            self.skips.append(error)


@dataclass(frozen=True)
class _Outcome:
    error: InputError | None
    words: int
    size: int
    warnings: dict[InputWarning, int]  # with how many each stands for
    languages: Counter[str | None]
    skips: list[InputError]
    skipped: int


def _parse_file(plugin: str, options: Options, entry: Input, output: str) -> _Outcome:
    report = _FileReport()
    with Threads(_models(plugin), options, report, 1) as threads:
        error = threads.parse_one(entry, Path(output))
    size = 0 if error else os.path.getsize(entry.path)
    warnings = {each: report.counts[each.problem, each.language] for each in report.warnings}
    return _Outcome(
        error, report.words, size, warnings, report.languages, report.skips, report.skipped
    )


class Cluster:
    def __init__(
        self, client: Any, plugin: str, models: Models, options: Options, report: LogReport
    ):
        self._client, self._plugin, self._report = client, plugin, report
        workers = max(2, sum(client.nthreads().values()))
        pool = Pool(thread_count(None))
        self.run = Run(Reader(models, options, report, pool), self._submit, workers)

    def _submit(self, part: Part) -> Any:
        options, packed = self.run.reader.options, PackedPart.of(part)
        return self._client.submit(_annotate, self._plugin, options, packed, pure=False)

    def parse_each(self, outputs: dict[Path, Input]) -> Iterator[InputError | None]:
        report, waiting = self._report, iter(outputs.items())
        running, sources = distributed.as_completed(loop=self._client.loop), {}

        def start(count: int) -> None:
            for output, entry in islice(waiting, count):
                paths = replace(entry, path=os.path.abspath(entry.path)), os.path.abspath(output)
                future = self._client.submit(
                    _parse_file, self._plugin, self.run.reader.options, *paths, pure=False
                )
                sources[future.key] = os.fspath(entry.path)
                running.add(future)

        start(4 * self.run.workers)
        for future in running:
            start(1)
            source = sources.pop(future.key)
            try:
                outcome: _Outcome = future.result()
            except distributed.KilledWorker:
                yield InputError("each worker that tried this file died", source)
                continue
            for warning, count in outcome.warnings.items():
                report.warn(warning, count)
            report.count_languages(outcome.languages)
            for error in outcome.skips:
                report.skip(error)
            report.skipped += outcome.skipped - len(outcome.skips)
            report.advance(outcome.words, outcome.size)
            yield outcome.error


@contextmanager
def connect(
    address: str, models: Models, options: Options, report: LogReport, threads: int
) -> Iterator[Cluster]:
    """`local` starts `threads` worker processes, which listen on loopback only."""
    plugin = f"nmst-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        stack.enter_context(_quiet_dask())
        target = stack.enter_context(_local_cluster(threads)) if address == "local" else address
        try:
            client = distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            reason = error.__cause__ or error
            raise InputError(f"cannot reach a Dask scheduler: {reason}", address) from None
        stack.callback(client.close)
        if not client.nthreads():
            log.info(f"waiting for a worker to join {address}")
            try:
                client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            except TimeoutError:
                raise InputError(f"no worker joined in {_WORKER_SECONDS} s", address) from None
        try:
            client.register_plugin(_ModelPlugin(models), name=plugin)
        except (ImportError, RuntimeError) as error:
            cause = f"the scheduler and each worker need nmst installed: {error}"
            raise InputError(cause, address) from None
        stack.callback(_unregister, client, plugin)
        try:
            yield Cluster(client, plugin, models, options, report)
        except distributed.KilledWorker:
            raise InputError("each worker that tried a chunk died", address) from None
        except (distributed.CancelledError, distributed.client.ClosedClientError, CommClosedError):
            raise InputError("lost the connection to the scheduler", address) from None


def _unregister(client: Any, plugin: str) -> None:
    if client.status == "running":
        with suppress(OSError):  # the scheduler or a worker may be gone
            client.unregister_worker_plugin(plugin)


def _local_cluster(workers: int) -> Any:
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        # Even with no dashboard they serve HTTP, by default on every interface.
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs tracebacks for faults that it recovers from, or that we report in one line."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
