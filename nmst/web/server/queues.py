"""Two queues for the parser, so that a short request never waits behind a long one."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from nmst.web.server.batches import answers
from nmst.web.server.task import Task
from nmst.web.server.work import Answer, Job

SHORT_CHARACTERS = 4000
_BATCH_CHARACTERS = 16_000
_FULL_BATCH = 100  # requests; with more about, waiting for them gains little
_LONGEST_WAIT = 0.01  # seconds


class _Waiting(NamedTuple):
    task: Task
    data: str
    result: asyncio.Future[Answer]


class BatchQueue:
    """Parses short requests in batches, since a batch costs little more than one sentence does.

    Clients that have just been answered tend to ask again. So the next batch waits for as many
    as there just were, but no longer than the last one took. A lone client never waits.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[_Waiting] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._expected = 0  # how many requests the next batch waits for
        self._all_here = asyncio.Event()

    def __len__(self) -> int:
        return len(self._waiting)

    async def answer(self, task: Task, data: str) -> Answer:
        result = asyncio.Future[Answer]()
        self._waiting.append(_Waiting(task, data, result))
        if len(self._waiting) >= self._expected:
            self._all_here.set()
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await result

    async def _work(self) -> None:
        while self._waiting:
            start, batches = time.monotonic(), self._next_batches()
            for task, batch in batches.items():
                await self._parse_batch(task, batch)
            self._expected = len(self._waiting) + sum(map(len, batches.values()))
            if self._expected <= _FULL_BATCH:
                self._all_here.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(time.monotonic() - start, _LONGEST_WAIT)):
                        await self._all_here.wait()

    async def _parse_batch(self, task: Task, batch: list[_Waiting]) -> None:
        texts, loop = [each.data for each in batch], asyncio.get_running_loop()
        outcomes: Sequence[Answer | Exception]
        try:
            outcomes = await loop.run_in_executor(self._thread, answers, task, texts)
        except Exception as error:  # a fault of ours must not stop the queue
            outcomes = [error] * len(batch)
        for (*_, result), outcome in zip(batch, outcomes, strict=True):
            if result.done():  # its client has gone
                continue
            if isinstance(outcome, Answer):
                result.set_result(outcome)
            else:
                result.set_exception(outcome)

    def _next_batches(self) -> dict[Task, list[_Waiting]]:
        batches: dict[Task, list[_Waiting]] = {}
        size = 0
        while self._waiting and size < _BATCH_CHARACTERS:
            each = self._waiting.popleft()
            if not each.result.done():
                batches.setdefault(each.task, []).append(each)
                size += len(each.data)
        return batches


class SharedPool:
    """Long requests take turns on the threads, part by part. A cancelled one starts no more."""

    def __init__(self, threads: int):
        self._pool, self._threads = ThreadPoolExecutor(threads), threads

    async def answer(self, task: Task, data: str) -> Answer:
        loop, job = asyncio.get_running_loop(), Job(task, data)
        parts = job.parts()
        rendered: list[asyncio.Future[str]] = []
        try:
            while (part := await loop.run_in_executor(self._pool, next, parts, None)) is not None:
                is_start = not rendered
                rendered.append(loop.run_in_executor(self._pool, job.render, part, is_start))
                if len(rendered) > self._threads:  # read no further ahead than the threads can use
                    await rendered[-1 - self._threads]
            return job.answer([await piece for piece in rendered])
        finally:
            for piece in rendered:
                piece.cancel()
