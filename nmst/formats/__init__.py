"""Readers and writers. This file stays light, since the command line lists its names."""

COLUMN_FORMATS = ("conllu", "conll09")
TEXT_FORMATS = ("text", "lines", "tokens")
