"""IDs, and the fields that refer to them.

While rows are added and removed, an ID is any name that no other row has. A multiword token's
holds a `-`, and an empty node's a `.`. `renumber` then makes them right.
"""

from collections.abc import Mapping

from nmst.web.editor.deps import edges, set_edges
from nmst.web.editor.sentence import Author, Row, Sentence

# Attributes of MISC that name other nodes, as in `CopyOf=3` and `CxnElt=5:Conditional.Protasis`.
_REFERRING_ATTRIBUTES = ("CopyOf", "CxnElt")

# The new ID for each old one. None stands for a node that has left the sentence.
NewIds = Mapping[str, str | None]


def renumber(sentence: Sentence) -> None:
    new_ids, words, empty_nodes = {}, 0, 0
    for row in sentence.rows:
        if row.is_word:
            words, empty_nodes = words + 1, 0
            new_ids[row["id"]] = str(words)
        elif not row.is_multiword:
            empty_nodes += 1
            new_ids[row["id"]] = f"{words}.{empty_nodes}"
    rename(sentence, new_ids)


def rename(sentence: Sentence, new_ids: Mapping[str, str]) -> None:
    for row in sentence.rows:
        row["id"] = "-".join(new_ids[part] for part in row["id"].split("-"))
    redirect(sentence, new_ids)


def redirect(sentence: Sentence, new_ids: NewIds) -> None:
    """Changes each reference to these IDs. A word whose head has left needs a new one."""
    for row in sentence.rows:
        head = new_ids.get(row["head"].lstrip("0"), row["head"])
        if head is None:
            row.head_author = Author.NOBODY
        row["head"] = head or "_"
        if old_edges := edges(row):
            moved = [(new_ids.get(head, head), label) for head, label in old_edges]
            set_edges(row, [(head, label) for head, label in moved if head is not None])
        _redirect_misc(row, new_ids)


def _redirect_misc(row: Row, new_ids: NewIds) -> None:
    attributes = []
    for attribute in row.misc:
        name, _, values = attribute.partition("=")
        if name not in _REFERRING_ATTRIBUTES:
            attributes.append(attribute)
            continue
        moved = []
        for value in values.split(","):
            old_id, colon, rest = value.partition(":")
            if new_id := new_ids.get(old_id, old_id):
                moved.append(new_id + colon + rest)
        if moved:
            attributes.append(f"{name}={','.join(moved)}")
    row.misc = attributes
