"""Chooses the model of each document, by its language."""

from collections.abc import Sequence
from itertools import accumulate

from nmst.bundles.names import language_models
from nmst.core.warnings import InputWarning, Problem, Warn
from nmst.formats.documents import Record
from nmst.formats.hints import is_markup_file
from nmst.languages import catalogue
from nmst.languages.codes import language_code, language_name
from nmst.languages.detection import SAMPLE_CHARACTERS, can_detect, detect_languages
from nmst.machine.forks import delays_forks
from nmst.pipeline.models import Models

# With one model there is nothing to choose, so only this much is checked, for a warning's sake.
_CHECKED_CHARACTERS = 20_000


class ModelChooser:
    """For the documents of one input. Threads may share it."""

    def __init__(self, models: Models, source: str, lang_field: str | None = None):
        self._models, self._source, self._lang_field = models, source, lang_field

    @delays_forks
    def assign(
        self, records: Sequence[Record], samples: Sequence[str], warn: Warn, *, is_start: bool
    ) -> list[Record]:
        """The records with their `model` and `language`. A sample is the start of one's text.

        `is_start` says that these are the first documents of the input.
        """
        samples = [sample[:SAMPLE_CHARACTERS] for sample in samples]
        for record, sample in zip(records, samples, strict=True):
            if is_markup_file(sample):
                cause = "the document is XML or HTML throughout, and its markup is read as text"
                warn(self._warning(Problem.MARKUP, cause, record))
        if not self._models.chooses:
            if is_start:
                self._check(records, samples, warn)
            return [record._replace(language=self._models.languages[0]) for record in records]
        languages = self._languages(records, samples, warn)
        assigned = []
        for record, language in zip(records, languages, strict=True):
            model = self._models.index_of(language)
            if model is None and language is not None:
                warn(self._lacks_model(record, language))
            assigned.append(record._replace(model=model or 0, language=language))
        return assigned

    def _check(self, records: Sequence[Record], samples: Sequence[str], warn: Warn) -> None:
        own = self._models.languages[0]
        if own is None or not can_detect(own):
            return
        count = sum(total <= _CHECKED_CHARACTERS for total in accumulate(map(len, samples)))
        languages = self._languages(records[:count], samples[:count], warn)
        for record, language in zip(records, languages, strict=False):
            if language not in (own, None):
                warn(self._lacks_model(record, str(language)))

    def _languages(
        self, records: Sequence[Record], samples: Sequence[str], warn: Warn
    ) -> list[str | None]:
        """As --lang-field gives them, or else as they are detected."""
        languages = [self._declared(record, warn) for record in records]
        unknown = [index for index, language in enumerate(languages) if language is None]
        if unknown:
            candidates = [language or "" for language in self._models.languages]
            detected = detect_languages([samples[index] for index in unknown], candidates)
            for index, language in zip(unknown, detected, strict=True):
                languages[index] = language or None
        return languages

    def _declared(self, record: Record, warn: Warn) -> str | None:
        if self._lang_field is None:
            return None
        value = record.fields.get(self._lang_field)
        code = language_code(value) if isinstance(value, str) else None
        if code is None:
            cause = f"where {self._lang_field!r} is missing or names no language, it is detected"
            warn(InputWarning(Problem.OTHER, cause, self._source))
        return code

    def _lacks_model(self, record: Record, language: str) -> InputWarning:
        first = self._models.languages[0]
        parsed = f"is parsed as {language_name(first)}" if first else "goes to the first model"
        if language in language_models():
            problem, reason = Problem.WRONG_MODEL, "but"
        else:
            problem = Problem.NO_MODEL if catalogue.treebanks_of(language) else Problem.NO_TREEBANK
            reason = "which has no model, so it"
        cause = f"the document is in {language_name(language)}, {reason} {parsed}"
        return self._warning(problem, cause, record)._replace(language=language)

    def _warning(self, problem: Problem, cause: str, record: Record) -> InputWarning:
        return InputWarning(problem, cause, self._source, record.line or None)
