"""`nmst.load`, and the parser that it gives."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tqdm import tqdm

from nmst import archive
from nmst.core.files import PathName, open_output, source_name
from nmst.core.memory import reuse_freed_memory
from nmst.core.sentences import Sentences
from nmst.core.threads import thread_count
from nmst.formats.conll.reader import read_file
from nmst.models.bundle import KIND, Bundle
from nmst.pipeline.annotator import Annotator, Options
from nmst.pipeline.checks import InputChecks
from nmst.pipeline.ordered import drain_in_order


def load(path: PathName) -> "Parser":
    """Open a model file."""
    return Parser(archive.read(path, KIND), source_name(path))


class Parser:
    """A loaded model, made by `nmst.load`. Threads may share it, and it can be pickled."""

    def __init__(self, data: bytes, source: str):
        self._file = data, source
        self._bundle = archive.from_bytes(data, source, KIND, Bundle.from_state)
        self._predictor = self._bundle.model.predictor()
        reuse_freed_memory()

    def __reduce__(self) -> tuple[Any, ...]:
        return Parser, self._file

    def parse_file(
        self,
        files: PathName | Sequence[PathName],
        output: PathName,
        *,
        format: str | None = None,
        threads: int | None = None,
        retag: bool = False,
        tag_only: bool = False,
    ) -> None:
        """Parse files, streaming. The keywords are the options of `nmst parse`."""
        paths = [files] if isinstance(files, str | os.PathLike) else list(files)
        options, threads = Options(retag, tag_only), thread_count(threads)
        annotate = Annotator(self._bundle, self._predictor, options)
        checks = InputChecks(self._bundle, options)

        def work(header: bytes, sentences: Sentences) -> tuple[bytes, int]:
            return header + annotate(sentences), sentences.word_count

        def jobs() -> Iterator[Future[tuple[bytes, int]]]:
            for path in paths:
                for sentences in read_file(path, format):
                    yield pool.submit(work, checks.check(sentences), sentences)

        def write(result: tuple[bytes, int]) -> None:
            file.write(result[0])
            file.flush()
            bar.update(result[1])

        with (
            open_output(output) as file,
            ThreadPoolExecutor(threads) as pool,
            tqdm(unit=" words", unit_scale=True, disable=None, delay=2, leave=False) as bar,
        ):
            drain_in_order(jobs(), write, threads + 1)
