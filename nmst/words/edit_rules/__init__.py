"""Rules that change the two ends of a word, and a classifier that picks one for a new word.

The lemmatiser and the expander of multiword tokens are both built on them.
"""

from nmst.words.edit_rules.classifier import EditRules
from nmst.words.edit_rules.rule import Rule

__all__ = ["EditRules", "Rule"]
