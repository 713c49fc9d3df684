"""Labels, tags and features that are accepted, but look mistyped."""

from collections import Counter
from collections.abc import Mapping

from nmst.checking import typos, universal
from nmst.web.editor.parsing import SentenceParser
from nmst.web.editor.sentence import Row

_USES_OF_A_KNOWN_VALUE = 100  # so that it counts as common, even if the file lacks it
_STANDARD_VALUES = {
    "upos": universal.UPOS.split(),
    "feats": [
        f"{name}={value}" for name, values in universal.FEATURES.items() for value in values.split()
    ],
}


class Questions:
    """A value is questioned if it is new to the model, and new to the file or a likely typo."""

    def __init__(self, file_counts: Mapping[str, Counter[str]], parser: SentenceParser):
        self._file_counts = file_counts
        self._known = {
            column: {*_STANDARD_VALUES.get(column, ()), *parser.known_values(column)}
            for column in typos.COLUMNS
        }
        self._answers: dict[tuple[str, str], str | None] = {}

    def suggestions(self, column: str) -> list[str]:
        return sorted(self._known[column] | self._file_counts[column].keys())

    def about(self, word: Row) -> dict[str, str]:
        """For each column that has one, the first question."""
        questions: dict[str, str] = {}
        for column in typos.COLUMNS:
            for value in typos.values_of(column, word[column]):
                if (column, value) not in self._answers:
                    self._answers[column, value] = self._question(column, value)
                if question := self._answers[column, value]:
                    questions.setdefault(column, question)
        return questions

    def _question(self, column: str, value: str) -> str | None:
        known, in_file = self._known[column], self._file_counts[column]
        name, _, alternatives = value.partition("=")
        single_features = {f"{name}={each}" for each in alternatives.split(",")}
        if value in known or single_features <= known or not (known or in_file):
            return None
        counts = in_file + Counter(dict.fromkeys(sorted(known), _USES_OF_A_KNOWN_VALUE))
        subject = f"the {typos.KINDS[column]} {value}"
        if meant := typos.likely_meant(column, value, counts):
            return f"{subject} looks mistyped; did you mean {meant}?"
        if value not in in_file:
            return f"{subject} is new to this file and to the model; is it right?"
        return None
