"""What can be asked of an evaluation. Free of numpy, since `--help` lists these."""

FORMATS = ("conllu", "conll09")
PUNCTUATION_RULES = ("all", "conllx", "ptb")
ANALYSES = (
    "label",
    "tag",
    "arc-length",
    "sentence-length",
    "genre",
    "oov",
    "ooe",
    "confusion",
    "confidence",
)
