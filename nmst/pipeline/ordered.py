"""Runs jobs side by side and writes their results in input order."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol, TypeVar

from nmst.machine.forks import delays_forks

Result = TypeVar("Result", covariant=True)


class Job(Protocol[Result]):
    def result(self) -> Result: ...


class Done(NamedTuple):
    value: Any

    def result(self) -> Any:
        return self.value


def drain_in_order(
    jobs: Iterable[Job[Result]], write: Callable[[Result], None], in_flight: int
) -> None:
    """Iterating starts the jobs; at most about `in_flight` wait to be written.

    A thread of its own writes, so a result goes out while this one waits on a slow pipe.
    If starting a job fails, the results before it are still written.
    """
    if not in_flight:
        for done in jobs:
            write(done.result())
        return
    waiting: queue.Queue[Job[Result] | None] = queue.Queue(in_flight)
    failures: list[BaseException] = []

    def write_all() -> None:
        while (job := waiting.get()) is not None:
            try:
                if not failures:
                    write(job.result())
            except BaseException as error:
                failures.append(error)

    writer = threading.Thread(target=write_all, daemon=True)
    writer.start()
    try:
        for job in jobs:
            waiting.put(job)
            if failures:
                break
    except BaseException as error:
        if not isinstance(error, Exception):  # Ctrl-C: write nothing more
            failures.append(error)
        raise
    finally:
        waiting.put(None)
        writer.join()
        if failures:  # it comes earlier in the input than any failure to read
            raise failures[0]


class Pool:
    """Threads that the stages of a run share. They start on first use, and end with the pool."""

    def __init__(self, threads: int):
        self.threads = threads
        self._executors: dict[int, ThreadPoolExecutor] = {}

    @property
    def executor(self) -> ThreadPoolExecutor:
        """One for each process, since a fork copies no threads."""
        process = os.getpid()
        if process not in self._executors:
            self._executors[process] = ThreadPoolExecutor(self.threads)
        return self._executors[process]

    def map(self, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Gives results lazily and in order. With one item, or one thread, it starts no thread.

        An item None means that the input has paused. Then all earlier results are given, and then
        None, without waiting for more input. An error from `items` also follows earlier results.
        """
        work = partial(_run, work)
        if self.threads > 1:
            return self._on_threads(work, items)
        return _one_by_one(work, items)

    def _on_threads(self, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        failures: list[Exception] = []

        def until_failure() -> Iterator[Any]:
            try:
                yield from items
            except Exception as error:
                failures.append(error)

        before_failure = until_failure()
        first = list(islice(before_failure, 2))
        if len(first) < 2:
            yield from _one_by_one(work, first)
        else:
            yield from self._side_by_side(work, chain(first, before_failure))
        if failures:
            raise failures[0]

    def _side_by_side(self, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        waiting: deque[tuple[Any, Future[Any], int]] = deque()

        def oldest() -> Any:
            item, job, process = waiting.popleft()
            # A job that was started before a fork would never end in the child.
            return job.result() if process == os.getpid() else work(item)

        try:
            for item in items:
                if item is not None:
                    waiting.append((item, self.executor.submit(work, item), os.getpid()))
                while len(waiting) > (0 if item is None else self.threads):
                    yield oldest()
                if item is None:
                    yield None
            while waiting:
                yield oldest()
        finally:
            for _, job, process in waiting:
                if process == os.getpid():
                    job.cancel()


def _one_by_one(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        yield None if item is None else work(item)


@delays_forks
def _run(work: Callable[[Any], Any], item: Any) -> Any:
    return work(item)


NO_POOL = Pool(1)
