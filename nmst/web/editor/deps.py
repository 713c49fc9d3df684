"""Keeps the enhanced dependencies, in DEPS, in step with edits to the tree."""

import re

from nmst.web.editor.sentence import Row, Sentence

Edge = tuple[str, str]  # the ID of the head, and the label

_EDGE = re.compile(r"[^:|]+:[^|]+")
# In DEPS these labels take a marker, as in `obl:with`. It stays right within a family.
_MARKED_FAMILIES = ({"nmod", "obl"}, {"acl", "advcl"})


def edges(row: Row) -> list[Edge]:
    """Empty also for the bare number that CoNLL-X has in this column."""
    parts = row["deps"].split("|")
    if not all(map(_EDGE.fullmatch, parts)):
        return []
    return [(head, label) for head, _, label in (part.partition(":") for part in parts)]


def set_edges(row: Row, new: list[Edge]) -> None:
    """In the order that CoNLL-U demands, with no repeat and no loop."""
    kept = sorted({edge for edge in new if edge[0] != row["id"]}, key=_edge_order)
    row["deps"] = "|".join(f"{head}:{label}" for head, label in kept) or "_"


def _edge_order(edge: Edge) -> tuple[list[int], str]:
    head, label = edge
    return [int(number) for number in re.findall("[0-9]{1,9}", head)], label


def set_arc(word: Row, head: str, label: str) -> None:
    """DEPS follows if it only mirrored the old arc. Otherwise it is marked as stale."""
    old_head, old_label = word.arc
    if (head, label) == word.arc:
        return
    word["head"], word["deprel"] = head, label
    word.take_misc("HeadProb", "LabelProb")
    old_edges = edges(word)
    if old_edges in ([], [(head, label)]):
        word.has_stale_deps = False
        return
    enhanced_head, enhanced_label = old_edges[0]
    extends_old_label = f"{enhanced_label}:".startswith(f"{old_label}:")
    if len(old_edges) > 1 or enhanced_head != old_head or not extends_old_label:
        word.has_stale_deps = True
        return
    if label == old_label or {label, old_label} in _MARKED_FAMILIES:
        label += enhanced_label.removeprefix(old_label)
    set_edges(word, [(head, label)])


def unreached(sentence: Sentence) -> list[Row]:
    """The words and empty nodes that no path in DEPS leads to from the root."""
    nodes = [row for row in sentence.rows if not row.is_multiword]
    dependents: dict[str, list[str]] = {}
    for node in nodes:
        for head, _ in edges(node):
            dependents.setdefault(head, []).append(node["id"])
    reached, waiting = set(), ["0"]
    while waiting:
        reached.add(head := waiting.pop())
        waiting += dependents.pop(head, [])
    return [node for node in nodes if node["id"] not in reached]


def connect(sentence: Sentence) -> None:
    """Adds arcs of the tree to DEPS until it reaches every node, as CoNLL-U demands."""
    for word in sentence.words:
        if not edges(word):
            set_edges(word, [word.arc])
    while nodes := unreached(sentence):
        words = [node for node in nodes if node.is_word]
        cut_off = [node for node in nodes if not node.is_word and not edges(node)]
        if cut_off or not words:
            empty_node = (cut_off or nodes)[0]
            tops = [row["id"] for row in sentence.rows if "0" in dict(edges(row))]
            edge = (tops[0], "dep") if tops else ("0", "root")
            set_edges(empty_node, [*edges(empty_node), edge])
        else:
            highest = min(words, key=sentence.depth)
            set_edges(highest, [*edges(highest), highest.arc])
