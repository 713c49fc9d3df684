"""A long run on many threads hands its parts to other processes."""

import json

import pytest

from nmst.pipeline import processes
from tests.pipeline.languages import TEXTS


@pytest.fixture
def workers(monkeypatch):
    """The processes of a run, which start at once. The run waits until they are ready."""
    started = []

    class Worker(processes._Worker):
        answers = 0

        def __init__(self, setup):
            super().__init__(setup)
            started.append(self)
            self._started.result()

        def output_of(self, part):
            if self.answers == 3:
                self._process.kill()
            rendered = super().output_of(part)
            self.answers += 1
            return rendered

    monkeypatch.setattr(processes, "_Worker", Worker)
    monkeypatch.setattr(processes, "_WORDS_BEFORE_STARTING", 50)
    monkeypatch.setattr(processes, "_THREADS_PER_PROCESS", 5)
    monkeypatch.setattr("nmst.core.minibatches._BUDGET", 50_000)
    return started


def test_the_output_is_the_same_even_if_a_process_dies(cli, workers):
    lines = "".join(json.dumps({"text": f"{TEXTS['en']} {n}", "n": n}) + "\n" for n in range(60))
    parse = ["parse", "--from", "jsonl", "--to", "csv", "--confidence", "--threads"]
    expected = cli(*parse, 4, stdin=lines).stdout
    assert not workers
    assert cli(*parse, 5, stdin=lines).stdout == expected
    (worker,) = workers
    assert worker.answers >= 3 and worker.has_failed
    assert worker._process.returncode is not None
