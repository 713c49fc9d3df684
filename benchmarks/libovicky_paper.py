"""The figures in Tables 1 and 2 of Libovický (2016), as UAS in per cent."""

from typing import NamedTuple


class FeatureRow(NamedTuple):
    inputs: int
    weights: str
    tree: tuple[float, float]  # mean and deviation over 50 parts
    hinge: tuple[float, float]


class LanguageRow(NamedTuple):
    sentences: str
    lex: float  # MSTperl
    delex: float  # MSTperl without words
    nmst: float  # the neural scorer on position, tags and vectors


# Every set of features includes position.
FEATURES = {
    "position": FeatureRow(19, "190", (29.7, 1.7), (13.3, 1.0)),
    "tags": FeatureRow(163, "71k", (69.7, 1.8), (62.0, 2.1)),
    "vectors": FeatureRow(619, "191k", (65.7, 2.0), (62.2, 2.0)),
    "tags+vectors": FeatureRow(763, "477k", (72.8, 2.0), (62.6, 1.9)),
    "tags+lemmas": FeatureRow(1819, "1.3M", (70.0, 2.0), (61.8, 2.1)),
    "tags+vectors+lemmas": FeatureRow(2419, "2.3M", (72.7, 2.1), (62.2, 2.0)),
}
LEFT_BRANCHING = 27.5, 1.3

# By our treebank of the same language, smallest first.
LANGUAGES = {
    "de_gsd_small": LanguageRow("38k", 84.6, 77.5, 76.8),
    "hu_szeged": LanguageRow("6k", 77.6, 72.5, 73.4),
    "cs_cltt": LanguageRow("25k", 80.9, 70.9, 72.7),
    "es_gsd_small": LanguageRow("16k", 85.4, 79.7, 78.6),
    "et_ewt": LanguageRow("1k", 85.1, 81.0, 85.0),
    "en_ewt": LanguageRow("40k", 84.7, 76.5, 76.9),
}
