"""Lemmas from forms and tags."""

from nmst.models.lemmatizer.model import Lemmatizer

__all__ = ["Lemmatizer"]
