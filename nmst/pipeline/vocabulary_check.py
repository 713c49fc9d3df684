"""Notices input in another language than the model's, by the words that the model holds.

This is for a model whose language is not recorded, or is one that the detector does not know.
"""

import math
import re
import unicodedata
from collections import Counter

import numpy as np

from nmst.bundles.bundle import Bundle
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.core.warnings import InputWarning, Problem

_SAMPLE_WORDS = 1000
_MIN_EXPECTED = 15  # known words; with fewer, a list of names would look foreign
_MIN_TRAINING_WORDS = 2000  # a model of fewer hardly knows its own language
_COMMONEST = 120  # forms, among which are a language's function words
_FOR_SCRIPTS = 2000  # of the commonest forms
_MIN_LETTERS = 20
_STARTS_WITH_LETTER = re.compile(r"[^\W\d_]")


class VocabularyCheck:
    """Looks at the start of a run. Each distinct word counts once, so repetition proves nothing."""

    def __init__(self, bundle: Bundle):
        self._bundle, self._words = bundle, frozenset[str]()
        trained_on = sum(file["words"] for file in bundle.record["files"])
        self._words_to_see = _SAMPLE_WORDS if trained_on >= _MIN_TRAINING_WORDS else 0
        # The share of its own language that it should know: low where words have many forms.
        self._coverage = 1 - len(bundle.words) / max(trained_on, 1)

    def warning(self, sentences: Sentences) -> InputWarning | None:
        if self._words_to_see <= 0:
            return None
        forms = sentences.column("form")
        sample = forms[np.arange(0, len(forms), max(len(forms) // _SAMPLE_WORDS, 1))].to_list()
        self._words_to_see -= len(sample)
        self._words |= {form.lower() for form in sample if _STARTS_WITH_LETTER.match(form)}
        words = [unicodedata.normalize("NFC", word) for word in self._words]
        if not (self._has_other_script(words) or self._has_other_words(words)):
            return None
        self._words_to_see = 0
        # Without figures, so that the workers of a cluster give one warning between them.
        language = self._bundle.record.get("language", "the model's language")
        cause = f"the input does not look like {language}: the model knows few of its words"
        return InputWarning(Problem.UNKNOWN_WORDS, f"{cause}, so the trees may be nonsense")

    def _has_other_script(self, words: list[str]) -> bool:
        """Needed for text without spaces, which the wrong tokenizer leaves in a few long words."""
        text = "".join(words)
        is_mostly_ascii = 2 * len(text.encode("ascii", "ignore")) > len(text)
        if len(text) < _MIN_LETTERS or is_mostly_ascii:
            return False
        known_letters = set("".join(self._bundle.words.strings[:_FOR_SCRIPTS].to_list()))
        scripts = set(map(_script, known_letters))
        familiar = sum(n for letter, n in Counter(text).items() if _script(letter) in scripts)
        return familiar < len(text) / 5

    def _has_other_words(self, words: list[str]) -> bool:
        """Two signs must agree. Text on a strange subject has few known words but the usual
        function words; headlines and keywords lack those, but have known words.
        """
        if (expected := len(words) * self._coverage) < _MIN_EXPECTED:
            return False
        spellings = Strings.from_list([*words, *map(str.capitalize, words)])
        ranks = self._bundle.words.ids(spellings).reshape(2, -1)
        known = np.any(ranks >= 0, axis=0).sum()
        common = np.any((ranks >= 0) & (ranks < _COMMONEST), axis=0).sum()
        deviation = math.sqrt(expected)
        return bool(known <= 0.6 * expected - 0.7 * deviation and common <= 0.45 * deviation)


def _script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]
