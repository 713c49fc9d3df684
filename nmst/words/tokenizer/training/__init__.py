"""Trains the segmenter, on a treebank, on plain text and on variations of both."""
