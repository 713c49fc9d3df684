"""One edit rule."""

from os.path import commonprefix
from typing import NamedTuple


class Rule(NamedTuple):
    """Turns old_prefix + stem + old_suffix into new_prefix + stem + new_suffix."""

    old_prefix: str = ""
    new_prefix: str = ""
    old_suffix: str = ""
    new_suffix: str = ""
    has_stem: bool = True  # else it fits one word only

    @classmethod
    def between(cls, old: str, new: str) -> "Rule":
        """The stem is what both start with or, if that is short, their longest common part."""
        old_start = new_start = 0
        size = len(commonprefix([old, new]))  # noqa: RUF071
        if 2 * size < min(len(old), len(new)):
            from difflib import SequenceMatcher  # only training needs it

            old_start, new_start, size = SequenceMatcher(None, old, new).find_longest_match()
        if not size:
            return cls("", "", old, new, False)
        return cls(
            old[:old_start], new[:new_start], old[old_start + size :], new[new_start + size :]
        )

    def apply(self, word: str) -> str:
        stem = word[len(self.old_prefix) : len(word) - len(self.old_suffix)]
        return self.new_prefix + stem + self.new_suffix
