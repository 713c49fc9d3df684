"""Trains the tokenizer, on a treebank, on plain text and on variations of both."""
