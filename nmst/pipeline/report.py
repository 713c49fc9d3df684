"""What a run tells its user: warnings, skipped sentences and progress."""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

from nmst.bundles.names import BUNDLED_LANGUAGE
from nmst.core.warnings import InputWarning, Problem
from nmst.errors import InputError
from nmst.formats.documents import BadDocument
from nmst.languages.codes import language_name
from nmst.machine.files import PathName

log = logging.getLogger(__name__)

# A run may get one of these for each of a million documents.
_LANGUAGE_PROBLEMS = (Problem.NO_MODEL, Problem.NO_TREEBANK, Problem.WRONG_MODEL)
_SUMMED_PROBLEMS = (*_LANGUAGE_PROBLEMS, Problem.MARKUP)
_MOST_SHOWN = 5  # of those; the others are only summed up


class Report:
    """Collects what a run has to say, for its caller to show. Threads may share it."""

    def __init__(self) -> None:
        self.words = self.skipped = 0
        self.languages: Counter[str | None] = Counter()  # of documents, if models are chosen
        self._warnings: dict[InputWarning, None] = {}
        self._lock = threading.Lock()

    @property
    def warnings(self) -> list[InputWarning]:
        """Each distinct one, in order."""
        return list(self._warnings)

    def warn(self, warning: InputWarning) -> None:
        with self._lock:
            self._warnings[warning] = None

    def skip(self, error: InputError) -> None:
        with self._lock:
            self.skipped += 1

    def count_languages(self, documents: Counter[str | None]) -> None:
        with self._lock:
            self.languages.update(documents)

    def advance(self, words: int = 0, input_bytes: int = 0) -> None:
        with self._lock:
            self.words += words


class SummaryReport(Report):
    """Keeps only the first warning of each kind and language, and counts the others."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[tuple[Problem, str | None]] = Counter()

    def warn(self, warning: InputWarning, count: int = 1) -> None:
        with self._lock:
            is_new = warning not in self._warnings
            if warning.problem in _SUMMED_PROBLEMS:
                kind = warning.problem, warning.language
                is_new = kind not in self.counts
                self.counts[kind] += count
            if is_new:
                self._warnings[warning] = None
                self._show(warning)

    def _show(self, warning: InputWarning) -> None:
        pass


class LogReport(SummaryReport):
    """Logs each new warning as it comes, and a summary when it is closed."""

    def __init__(self, advice: Mapping[Problem, str]):
        super().__init__()
        self._advice, self._unit = advice, "sentence"

    def _show(self, warning: InputWarning) -> None:
        if warning.problem not in _LANGUAGE_PROBLEMS or len(self.counts) <= _MOST_SHOWN:
            log.warning(warning.message(self._advice))

    def skip(self, error: InputError) -> None:
        super().skip(error)
        self._unit = unit = "document" if isinstance(error, BadDocument) else "sentence"
        log.warning(f"{error}; {unit} skipped")

    def close(self) -> None:
        if self.skipped:
            log.warning(f"skipped {self.skipped:,} bad {self._unit}(s)")
        if (marked_up := self.counts[Problem.MARKUP, None]) > 1:
            log.warning(f"{marked_up:,} documents are XML or HTML throughout")
        if self.counts:
            self._log_missing_models()

    def _log_missing_models(self) -> None:
        without_model: Counter[str] = Counter()
        for (problem, language), count in self.counts.items():
            if problem in _LANGUAGE_PROBLEMS:
                without_model[f"{language_name(str(language))} ({language})"] += count
        if (total := without_model.total()) > 1:
            listed = ", ".join(f"{name} {count}" for name, count in _ranked(without_model))
            log.warning(f"{total:,} documents were found to be in no model's language: {listed}")

    def log_languages(self) -> None:
        """The line that ends a run, unless all of its documents were in English."""
        if self.languages.keys() <= {BUNDLED_LANGUAGE}:
            return
        named = Counter({code or "unknown": count for code, count in self.languages.items()})
        counts = [f"{code} {count}" for code, count in _ranked(named)]
        counts[0] += " document" if max(named.values()) == 1 else " documents"
        log.info(f"languages: {', '.join(counts)}")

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


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    """The commonest first. Ties go by name, so that the order of the work does not show."""
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
