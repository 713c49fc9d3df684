"""A word's phrase, by the labels of Universal Dependencies. `text.py` does the same on arrays."""

from collections.abc import Sequence

# The word's own dependents that its phrase leaves out, with all below them.
LEFT_OUT = frozenset(("case", "mark", "cc", "conj"))
PUNCTUATION = "punct"
# Marks that come in pairs. Each string is one kind.
PAIRED = ("()（）", "[]【】", "{}", '"“”„«»「」', "'‘’‚‹›『』")


def phrase_of(
    word: int, heads: Sequence[int], labels: Sequence[str | None], forms: Sequence[str]
) -> list[int]:
    """Its words, in order. Words count from 0, and the head of a root is -1."""
    relations = [(label or "").partition(":")[0] for label in labels]
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for child, head in enumerate(heads):
        if head != word or relations[child] not in LEFT_OUT:
            children[head].append(child)
    members = [word]
    for member in members:  # which grows meanwhile
        members += children[member]

    content = [member for member in members if member == word or relations[member] != PUNCTUATION]
    first, last = min(content), max(content)
    # A bracket at the edge stays if its partner is inside: "the Bank (BoE)".
    for marks in PAIRED:
        paired = [member for member in members if forms[member] in set(marks)]
        heads_inside = {heads[mark] for mark in paired if first < mark < last}
        content += [mark for mark in paired if heads[mark] in heads_inside]
    first, last = min(content), max(content)
    return sorted(member for member in members if first <= member <= last)
