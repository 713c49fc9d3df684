"""Data augmentation: ways in which people write and set sentences, and that a treebank may lack.

The words come from the training text itself, so nothing here depends on the language.
"""

import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random

from nmst.words.tokenizer.constraints import INSIDE, SENTENCE_END
from nmst.words.tokenizer.training.conventions import Conventions
from nmst.words.tokenizer.training.samples import SPACE, Sample, Span

_ENCLOSURES = ['""'] * 4 + ["''", "«»", "()", "()", "[]"]
_BULLETS = "--–—*•·"
_UNITS = ["°", "°C", "°F", "℃", "‰", "×", "±", "€", "£", "¥", "′"]
_ROMAN_NUMERALS = ["I", "II", "III", "IV", "V", "VI", "VII", "IX", "XI", "XIV"]
_FILE_TYPES = [
    "txt", "pdf", "doc", "docx", "xls", "xlsx", "csv", "json", "xml", "html", "jpg", "png", "gif",
    "mp3", "mp4", "zip", "gz", "exe", "js", "cfg", "log", "tar",
]  # fmt: skip
_SPACES = re.compile(" ")
_NUMBER_ENDS = re.compile(r"(?<=\d)(?= )")
_WHOLE_NUMBER = re.compile(r"(?<= )\d+(?= \D)")
_BEFORE_SPEAKER = re.compile(r",(?=[\"”’'»“] )")
_INNER_WORD = re.compile(r"(?<= )[^\W\d_]{3,}+(?=[ ,.])")
_FIRST_WORD = re.compile(r"(?m)^[^\W\d_]{2,}+(?=[, ])")
_INNER_NAME = re.compile(r"(?<=[^\W\d_] )[^\W\d_]{3,}+(?: [^\W\d_]++){1,4}")
_LEAST_UNSTOPPED_SHARE = 0.06  # headings run into their text, even if a treebank has none
_TINY_SENTENCES = 400
_SAMPLED_SENTENCES = 5000  # that give words and names


class Augmenter:
    """Each variation is rare, so that the treebank's own conventions prevail."""

    def __init__(
        self, seed: int, conventions: Conventions, samples: Sequence[Sample], treebank_text: str
    ):
        self._random, self._conventions = Random(seed), conventions
        self._final_marks = (*conventions.final_marks, "?", "!")
        self._units = [unit for unit in _UNITS if unit[0] not in treebank_text]
        text = "\n".join(
            sample.text for sample in samples[:: 1 + len(samples) // _SAMPLED_SENTENCES]
        )
        self._words = _INNER_WORD.findall(text) or ["word"]
        self._common_words = {word.lower() for word, n in Counter(text.split()).items() if n > 2}
        self._first_words = _FIRST_WORD.findall(text) or self._words
        self._cased_words = [word for word in self._words if word.upper() != word.lower()]
        phrases = (_INNER_NAME.match(text, space.end()) for space in _SPACES.finditer(text))
        self._name_phrases = [found[0] for found in phrases if found and found[0][0].isupper()]
        # A few sentences show too few names, and too few words to tell abbreviations from.
        is_tiny = len(samples) < _TINY_SENTENCES
        self._variations: list[tuple[float, Callable[[Sample], Sample]]] = [
            (0.5, self._with_exclaimed_speech),
            (0.1, self._with_unit),
            (0.2 * conventions.keeps_decimals, self._with_decimals),
            (0.025, self._with_identifier),
            (0.02, self._with_file_name),
            (0.2, self._with_name) if is_tiny else (0.02, self._with_citation),
            (0.01, self._with_ellipsis),
            (0.005, self._with_aside),
            (0.01, self._in_capitals),
            (0.015, self._with_hashtags),
            (0.02, self._as_field),
            (0.03, self._as_heading),
            (0.04, self._quoted),
            (0.05, self._with_reference),
            (0.02, self._as_list_item),
            (0.015, self._after_short_sentences),
            (0.01, self._with_other_final_marks),
            (0.012, self._without_gap),
            (0.1, self._with_line_break),
        ]

    def __call__(self, sample: Sample) -> Sample:
        draw = self._random.random
        for chance, vary in self._variations:
            if draw() < chance:
                sample = vary(sample)
        return sample

    def unstopped(self, sample: Sample) -> Sample:
        """Drops the stop of plain text as often as the treebank's sentences lack one."""
        share = max(self._conventions.unstopped_share, _LEAST_UNSTOPPED_SHARE)
        is_chosen = self._random.random() < share
        return self._without_final_mark(sample) if is_chosen else sample

    def _ends_in_word_and_mark(self, sample: Sample) -> bool:
        return sample.text.endswith(self._final_marks) and sample.text[-2:-1].isalnum()

    def _without_final_mark(self, sample: Sample) -> Sample:
        if not self._ends_in_word_and_mark(sample):
            return sample
        return sample.replaced(len(sample.text) - 1, len(sample.text), Span("", ""))

    def _with_word_replaced(self, sample: Sample, span: Span) -> Sample:
        words = list(_INNER_WORD.finditer(sample.text))
        return sample.replaced(*self._random.choice(words).span(), span) if words else sample

    def _with_inner(self, sample: Sample, span: Span) -> Sample:
        """With the span after some token."""
        positions = sample.token_ends(_SPACES)
        return sample.inserted(self._random.choice(positions), span) if positions else sample

    def _number(self, *limits: int) -> str:
        return str(self._random.randint(1, self._random.choice(limits)))

    def _letters(self, alphabet: str, fewest: int, most: int) -> str:
        return "".join(self._random.choices(alphabet, k=self._random.randint(fewest, most)))

    def _with_exclaimed_speech(self, sample: Sample) -> Sample:
        """`"Come," she said` is one sentence, and so it would be with `?` or `!`."""
        return sample._replace(text=_BEFORE_SPEAKER.sub(self._random.choice("?!"), sample.text))

    def _with_unit(self, sample: Sample) -> Sample:
        if not (self._units and (positions := sample.token_ends(_NUMBER_ENDS))):
            return sample
        unit = Span.signs(self._random.choice(self._units))
        return sample.inserted(self._random.choice(positions), unit)

    def _with_decimals(self, sample: Sample) -> Sample:
        if not (numbers := list(_WHOLE_NUMBER.finditer(sample.text))):
            return sample
        number = self._random.choice(numbers)
        decimals = self._random.choice("..,") + self._letters(string.digits, 1, 3)
        return sample.replaced(*number.span(), Span.token(number[0][:3] + decimals))

    def _with_identifier(self, sample: Sample) -> Sample:
        """Letters and then digits, as in the names of genes, products and standards."""
        choice, upper, lower = self._random.choice, string.ascii_uppercase, string.ascii_lowercase
        letters = choice([
            self._letters(upper, 1, 5),
            self._letters(upper, 2, 4),
            self._letters(lower, 1, 3),
            self._letters(upper, 1, 2) + self._letters(lower, 1, 3),
        ])  # fmt: skip
        tail = choice(["", "", "", choice(upper), choice(upper) + self._number(9), choice(lower)])
        return self._with_word_replaced(
            sample, Span.token(letters + self._number(9, 99, 999) + tail)
        )

    def _with_name(self, sample: Sample) -> Sample:
        name = self._letters(self._random.choice(self._words), 3, 8).capitalize()
        return self._with_word_replaced(sample, Span.token(name))

    def _with_file_name(self, sample: Sample) -> Sample:
        choice, lower = self._random.choice, string.ascii_lowercase
        stem = choice(self._words) + choice(["", "", "", "", self._number(20)])
        file_type = choice(
            [choice(_FILE_TYPES), self._letters(lower, 2, 4), self._letters(lower, 3, 7)]
        )
        return self._with_word_replaced(sample, Span.token(f"{stem}.{file_type}"))

    def _clipped(self, *, has_capital: bool) -> Span:
        """An abbreviation that is made up from the start of a word."""
        word = self._random.choice(self._cased_words).lower()
        letters = word[: self._random.choice([1, 2, 3, 3, 3, 4, 4, 5])]
        letters = letters[:-1] if letters in self._common_words and len(letters) > 2 else letters
        letters = letters.capitalize() if has_capital else letters
        if self._conventions.keeps_stops:
            return Span.token(letters + ".")
        return Span.joined(Span.token(letters), Span.token("."))

    def _with_citation(self, sample: Sample) -> Sample:
        """Abbreviations before a number, as in references to laws, cases and journals."""
        if not self._cased_words:
            return sample
        choice, parts = self._random.choice, []
        count = choice([1, 1, 2, 2, 3, 3, 4])
        for _ in range(count):
            parts.append(self._clipped(has_capital=True))
            if count > 1 and self._random.random() < 0.2:
                parts.append(Span.token(choice(["&", *[choice(self._cased_words).title()] * 3])))
        parts += choice([[], [], [], [Span.token("§")], [self._clipped(has_capital=False)]])
        number = self._number(30, 30, 999)
        if count > 1:
            number = choice([number, self._number(20_000), f"{number}.{self._number(99)}"])
        parts.append(Span.phrase(number))
        citation = Span.joined(*(span for part in parts for span in (SPACE, part)))
        if self._ends_in_word_and_mark(sample) and self._random.random() < 0.25:
            return sample.inserted(len(sample.text) - 1, citation)
        return self._with_inner(sample, citation)

    def _with_ellipsis(self, sample: Sample) -> Sample:
        """An omission or a pause, with a space before it."""
        ellipsis = self._random.choice([" . . .", " . . .", " ...", " …", " [...]", " (…)"])
        return self._with_inner(sample, Span.phrase(ellipsis))

    def _with_aside(self, sample: Sample) -> Sample:
        """A whole sentence in brackets, inside another."""
        words = " ".join(self._random.choices(self._words, k=self._random.randint(2, 6)))
        aside = f" ({words.capitalize()}{self._random.choice('..?!')})"
        positions = [at for at in sample.token_ends(_SPACES) if sample.text[at + 1].islower()]
        if not positions:
            return sample
        return sample.inserted(self._random.choice(positions), Span.phrase(aside))

    def _with_hashtags(self, sample: Sample) -> Sample:
        """Or with user names, in place of a few words in a row."""
        spaces, sign = [-1, *sample.token_ends(_SPACES)], self._random.choice("##@")
        first = self._random.randrange(len(spaces))
        for before, end in reversed(list(pairwise(spaces[first : first + 5]))):
            if sample.text[before + 1 : end].isalpha():
                sample = sample.inserted(before + 1, Span(sign, chr(INSIDE)))
        return sample

    def _in_capitals(self, sample: Sample) -> Sample:
        upper = sample.text.upper()
        return sample._replace(text=upper) if len(upper) == len(sample.text) else sample

    def _as_field(self, sample: Sample) -> Sample:
        """Some lines of a form come first, each with a name, a colon and a value."""
        choice, lines = self._random.choice, []
        if not self._conventions.has_spaces:
            return sample
        for _ in range(choice([1, 2, 3])):
            name = " ".join(self._random.choices(self._words, k=choice([1, 1, 2]))).capitalize()
            value = choice([self._number(99, 9999), *self._random.choices(self._words, k=2)])
            text, labels = Span.phrase(f"{name}: {value}")
            lines.append(Span(text + "\n", labels[:-1] + chr(SENTENCE_END) * 2))
        return sample.inserted(0, Span.joined(*lines))

    def _after_short_sentences(self, sample: Sample) -> Sample:
        """Some sentences of one word come first, as in a conversation."""
        for _ in range(self._random.choice([1, 1, 2, 3]) if self._conventions.has_spaces else 0):
            word = self._random.choice(self._random.choice([self._first_words, self._words]))
            word = word.capitalize() if word.islower() else word
            mark = self._random.choice(self._final_marks[:1] * 4 + self._final_marks)
            ending = Span(mark + " ", chr(SENTENCE_END) * 2)
            sample = sample.inserted(0, Span.joined(Span.token(word), ending))
        return sample

    def _as_heading(self, sample: Sample) -> Sample:
        """On a line of its own, with no stop, and often short."""
        spaces = [at for at in sample.token_ends(_SPACES)[:6] if sample.text[at - 1].isalnum()]
        if spaces and self._random.random() < 0.5:
            sample = sample.replaced(self._random.choice(spaces), len(sample.text), Span("", ""))
        return self._without_final_mark(sample)._replace(gap="\n")

    def _quoted(self, sample: Sample) -> Sample:
        choice = self._random.choice
        if not (sample.text[0].isalnum() and self._ends_in_word_and_mark(sample)):
            return sample
        opening, closing = tuple(choice(_ENCLOSURES))
        names_speaker = bool(sample.gap) and opening not in "([" and self._random.random() < 0.4
        by_name = bool(self._name_phrases) and self._random.random() < 0.5
        if names_speaker and sample.text[-1] == ".":
            sample = sample._replace(text=sample.text[:-1] + choice("?!" if by_name else "?!.."))
        sample = sample.extended(Span.signs(closing)).inserted(0, Span.signs(opening))
        if not (names_speaker and self._cased_words):
            return sample
        speaker = " ".join(self._random.choices(self._cased_words, k=2)).lower()
        speaker = choice(self._name_phrases) if by_name else speaker
        return sample.extended(Span.joined(Span.phrase(f" {speaker}"), Span.token(".")))

    def _with_reference(self, sample: Sample) -> Sample:
        """The numbers of footnotes or sources, mostly after the final mark."""
        choice, number = self._random.choice, self._number(9, 40, 150)
        joint = choice(["", "", "", "-", "–", ",", ","])
        numbers = Span.phrase(f"{number}{joint}{int(number) + 2}" if joint else number)
        bracketed = Span.joined(Span.signs("["), numbers, Span.signs("]"))
        reference = choice([
            *[bracketed] * 3,
            *[Span.joined(SPACE, bracketed)] * 2,
            Span.joined(bracketed, Span.signs("[3]")),
            Span.signs("[a]"),
            Span.signs(choice("¹²³⁴")),
        ])  # fmt: skip
        if self._random.random() < 0.2:
            return self._with_inner(sample, reference)
        follows_word = self._ends_in_word_and_mark(sample) and sample.text[-4:-1].isalpha()
        if follows_word and self._random.random() < 0.6:
            return sample.extended(numbers)
        return sample if sample.text[-1].isalnum() else sample.extended(reference)

    def _as_list_item(self, sample: Sample) -> Sample:
        choice = self._random.choice
        name = choice(
            [self._number(12), self._number(12), choice("abcdef"), choice(_ROMAN_NUMERALS)]
        )
        marker = choice([choice(_BULLETS), f"{name}.", f"{name}.", f"{name})", f"({name})"])
        if not (sample.text[0].isalpha() and sample.gap):
            return sample
        return sample.inserted(0, Span.phrase(marker + " "))

    def _with_other_final_marks(self, sample: Sample) -> Sample:
        if not (self._ends_in_word_and_mark(sample) and sample.text.endswith(".")):
            return sample
        marks = self._random.choice(["!", "?", "!!", "??", "?!", "!?", "!!!", "....", "…"])
        return sample.replaced(len(sample.text) - 1, len(sample.text), Span.phrase(marks))

    def _without_gap(self, sample: Sample) -> Sample:
        """The writer left out the space before the next sentence."""
        is_clear = self._ends_in_word_and_mark(sample) and sample.text[-4:-1].isalpha()
        return sample._replace(gap="") if is_clear and sample.gap == " " else sample

    def _with_line_break(self, sample: Sample) -> Sample:
        """After it or, as in verse, inside it."""
        spaces = sample.token_ends(_SPACES)
        if not spaces or self._random.random() < 0.6:
            return sample._replace(gap="\n")
        space = self._random.choice(spaces)
        return sample._replace(text=f"{sample.text[:space]}\n{sample.text[space + 1 :]}")
