"""Scores of a parser's output against gold trees, and their analysis."""
