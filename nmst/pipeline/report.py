"""What a run tells its user: warnings, skipped sentences and progress."""

import logging
import os
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self

from nmst.core.warnings import InputWarning, Problem
from nmst.errors import InputError
from nmst.formats.documents import BadDocument
from nmst.machine.files import PathName

log = logging.getLogger(__name__)


class Report:
    """Collects what a run has to say, for its caller to show. Threads may share it."""

    def __init__(self) -> None:
        self.words = self.skipped = 0
        self._warnings: dict[InputWarning, None] = {}
        self._lock = threading.Lock()

    @property
    def warnings(self) -> list[InputWarning]:
        """Each distinct one, in order."""
        return list(self._warnings)

    def warn(self, warning: InputWarning) -> None:
        with self._lock:
            if warning not in self._warnings:
                self._warnings[warning] = None
                self._show(warning)

    def _show(self, warning: InputWarning) -> None:
        pass

    def skip(self, error: InputError) -> None:
        with self._lock:
            self.skipped += 1

    def advance(self, words: int = 0, input_bytes: int = 0) -> None:
        with self._lock:
            self.words += words


class LogReport(Report):
    """Logs each warning as it comes, and a summary when it is closed."""

    def __init__(self, advice: Mapping[Problem, str]):
        super().__init__()
        self._advice, self._unit = advice, "sentence"

    def _show(self, warning: InputWarning) -> None:
        log.warning(warning.message(self._advice))

    def skip(self, error: InputError) -> None:
        super().skip(error)
        self._unit = unit = "document" if isinstance(error, BadDocument) else "sentence"
        log.warning(f"{error}; {unit} skipped")

    def close(self) -> None:
        if self.skipped:
            log.warning(f"skipped {self.skipped:,} bad {self._unit}(s)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()


class ProgressReport(LogReport):
    """For a terminal: a bar with words a second, and an ETA if the inputs' size is known."""

    def __init__(self, advice: Mapping[Problem, str], paths: Sequence[PathName]):
        from tqdm import tqdm  # a run in a pipeline need not wait for it

        super().__init__(advice)
        sized = all(path != "-" and os.path.isfile(path) for path in paths)
        self._started = time.monotonic()
        self._bar = tqdm(
            total=sum(map(os.path.getsize, paths)) if sized else None,
            bar_format="{percentage:3.0f}%|{bar}| ETA {remaining}, {desc}" if sized else "{desc}",
            delay=1,
            leave=False,
            miniters=0,
            smoothing=0.05,
        )

    def advance(self, words: int = 0, input_bytes: int = 0) -> None:
        super().advance(words)
        with self._lock:
            rate = self.words / max(time.monotonic() - self._started, 1e-3)
            self._bar.set_description_str(f"{self.words:,} words, {rate:,.0f} words/s", False)
            self._bar.update(input_bytes)

    def close(self) -> None:
        self._bar.close()
        super().close()
