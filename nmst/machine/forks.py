"""Makes a fork wait until the parser's threads are between jobs.

A child process gets a copy of every lock, but not the threads that would release them. A job may
hold many: ours, numba's, and those of `functools.cached_property`. So no job may be under way.
"""

# Hooks run in reverse order before a fork. These two lock what a job may need, so they go first.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_entry = threading.Lock()  # a fork holds it, so that no new job starts
_jobs = threading.Lock()
_job_ended = threading.Condition(_jobs)
_busy_threads: set[int] = set()


def delays_forks(job: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The job must not wait for input, or for another job on another thread."""

    @wraps(job)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        thread = threading.get_ident()
        if thread in _busy_threads:
            return job(*arguments, **keywords)
        try:
            with _entry:
                _busy_threads.add(thread)
            return job(*arguments, **keywords)
        finally:
            with _jobs:
                _busy_threads.discard(thread)
                _job_ended.notify()

    return guarded


def _before_fork() -> None:
    _entry.acquire()
    _job_ended.acquire()
    _job_ended.wait_for(lambda: _busy_threads <= {threading.get_ident()})


def _after_fork() -> None:
    _job_ended.release()
    _entry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
