"""Worker processes for a long run on many cores.

Python's lock is held for up to a tenth of a parse, so one process cannot keep many threads busy.
Once a run has shown itself to be long, its threads hand their parts to other processes. These are
plain subprocesses: `multiprocessing` would import the user's script again, or fork with threads.
"""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, cast

from nmst.formats.documents import Part
from nmst.machine.memory import reuse_freed_memory
from nmst.pipeline.jobs import PackedPart, output_of
from nmst.pipeline.models import Models
from nmst.pipeline.options import Options
from nmst.pipeline.ordered import drain_in_order

MIN_THREADS = 5  # fewer seldom wait for the lock
_THREADS_PER_PROCESS = 3
_WORDS_BEFORE_STARTING = 500_000
_PIPE_BYTES = 1 << 20
_GONE = (OSError, EOFError, ValueError, RuntimeError, pickle.UnpicklingError)


def can_use_processes(models: Models, threads: int) -> bool:
    """A model on a pretrained encoder is large, and hardly needs the lock."""
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    return is_python and threads >= MIN_THREADS and models.first.bundle.model.word_cost == 1


class Processes:
    """Threads share it. Until a process is ready, or if it fails, they do the work themselves."""

    def __init__(self, models: Models, options: Options, threads: int):
        self._models, self._options = models, options
        self._unstarted = math.ceil(threads / _THREADS_PER_PROCESS)
        self._workers: list[_Worker] = []
        self._words, self._lock = 0, threading.Lock()

    def output_of(self, part: Part) -> Any:
        if (worker := self._take_worker(part)) is not None:
            try:
                return worker.output_of(PackedPart.of(part))
            except _GONE:
                worker.has_failed = True  # if the part is at fault, that shows below
            finally:
                with self._lock:
                    worker.jobs -= 1
        return output_of(self._models, self._options, part)

    def close(self) -> None:
        with self._lock:
            self._unstarted = 0
            for worker in self._workers:
                worker.close()

    def _take_worker(self, part: Part) -> "_Worker | None":
        with self._lock:
            self._words += 0 if part.sentences is None else part.sentences.word_count
            if self._unstarted and self._words > _WORDS_BEFORE_STARTING:
                count, self._unstarted = self._unstarted, 0
                setup = pickle.dumps((self._models, self._options))
                with suppress(OSError):
                    self._workers += (_Worker(setup) for _ in range(count))
            ready = [worker for worker in self._workers if worker.is_ready]
            if not ready:
                return None
            worker = min(ready, key=lambda worker: worker.jobs)
            worker.jobs += 1
            return worker


class _Worker:
    """Our end of one process. It answers in the order that it was asked."""

    def __init__(self, setup: bytes):
        # With our own search path, and not the current folder, which may hold anything.
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, env=variables, pipesize=_PIPE_BYTES,
        )  # fmt: skip
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._sending, self._receiver = threading.Lock(), ThreadPoolExecutor(1)
        self._started = self._receiver.submit(self._set_up, setup)
        self.jobs, self.has_failed = 0, False

    @property
    def is_ready(self) -> bool:
        return not self.has_failed and self._started.done() and not self._started.exception()

    def output_of(self, part: PackedPart) -> Any:
        with self._sending:
            self._send(pickle.dumps(part))
            answer = self._receiver.submit(pickle.load, self._answers)
        return answer.result()

    def close(self) -> None:
        self._process.kill()
        self._receiver.shutdown()
        with suppress(OSError), self._process:  # which closes the pipes, and waits
            pass

    def _set_up(self, setup: bytes) -> None:
        self._send(setup)
        pickle.load(self._answers)

    def _send(self, message: bytes) -> None:
        self._requests.write(message)
        self._requests.flush()


def serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    """The life of a worker process. It ends with its input, or at any error."""

    def answer(value: Any) -> None:
        pickle.dump(value, answers)
        answers.flush()

    def work(part: PackedPart) -> Any:
        try:
            return output_of(models, options, part.unpacked())
        except BaseException:
            os._exit(1)

    def start_job() -> Future[Any]:
        return threads.submit(work, pickle.load(requests))

    models, options = pickle.load(requests)
    models.first.check(options)
    answer("ready")
    with suppress(EOFError), ThreadPoolExecutor(_THREADS_PER_PROCESS) as threads:
        drain_in_order(iter(start_job, None), answer, 2 * _THREADS_PER_PROCESS)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process ends us
    reuse_freed_memory()
    serve(sys.stdin.buffer, sys.stdout.buffer)
