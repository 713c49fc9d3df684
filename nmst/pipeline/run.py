"""One run of `parse`: reads inputs, hands their sentences to workers, writes in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from nmst.formats.documents import Part
from nmst.formats.outputs import writer_for
from nmst.machine.files import PathName, open_output
from nmst.pipeline.ordered import Done, Job, drain_in_order
from nmst.pipeline.paths import Input
from nmst.pipeline.reader import Reader


@dataclass(frozen=True, eq=False)
class Run:
    reader: Reader
    submit: Callable[[Part], Job[Any]]  # starts annotating and rendering, somewhere
    workers: int  # with none, `submit` does the work itself
    cancelled: threading.Event = field(default_factory=threading.Event)

    def parse_files(
        self, inputs: Sequence[Input], output: PathName, in_folder: bool = False
    ) -> None:
        reader = self.reader

        def jobs() -> Iterator[Job[Any]]:
            sources = (reader.open(entry, len(inputs) > 1, in_folder) for entry in inputs)
            for part in reader.read(sources):
                if self.cancelled.is_set():
                    raise CancelledError
                unwritten.append(part)
                yield Done(None) if part.sentences is None else self.submit(part)

        def write(rendered: Any) -> None:
            part = unwritten.popleft()
            writer.write(part, rendered)
            stream.flush()
            reader.report.advance(0 if part.sentences is None else part.sentences.word_count)

        unwritten: deque[Part] = deque()
        kind, fields = writer_for(reader.options.to), reader.options.output_fields
        with open_output(output) as stream, closing(kind(stream, fields)) as writer:
            drain_in_order(jobs(), write, 2 * self.workers)
