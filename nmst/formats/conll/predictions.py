"""Predictions as columns. Probabilities and ranks go to MISC and comments, in place of old ones."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import distinct
from nmst.core.predictions import Predictions
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.formats.conll.writer import write

_OLD_ATTRIBUTE = re.compile(r"\|(?:Head|Label)Prob=[^|\n]*")
_OLD_COMMENT = re.compile(r"^(?:# rank = \d+\n)?#[ \t]*tree_prob[ \t]*=.*\n", re.MULTILINE)
_OLD_PROBABILITY = re.compile(rb"#(?<![^\n]#)[ \t]*tree_prob[ \t]*=")
_LOWER_RANK = re.compile(rb"#(?<![^\n]#) rank = (?!1\n)\d+\n# tree_prob = ")
_RANK = re.compile(r"^#\s*rank\s*=.*\n", re.MULTILINE)
_SENT_ID = re.compile(r"^#\s*sent_id\s*=.*", re.MULTILINE)
_ONLY_ONCE = re.compile(r"^#\s*(?:newdoc|newpar|parallel_id)\b.*\n", re.MULTILINE)


def to_bytes(predictions: Predictions) -> bytes:
    columns, comments = new_fields(predictions)
    written = write(predictions.sentences.with_columns(columns), comments)
    if predictions.sentences.spans is not None:  # text has no empty nodes
        return written
    if not predictions.drops_empty_nodes.any() or "id" not in predictions.sentences.layout.names:
        return written
    return _without_empty_nodes(written, predictions)


def _without_empty_nodes(written: bytes, predictions: Predictions) -> bytes:
    columns_before_id = predictions.sentences.layout.names.index("id")
    empty_node = re.compile(rb"\n(?!#)(?:[^\t\n]*\t){%d} *\d+\.\d+[^\n]*" % columns_before_id)
    if not empty_node.search(b"\n" + written):
        return written
    blocks = written.split(b"\n\n")
    for tree in np.flatnonzero(predictions.drops_empty_nodes).tolist():
        blocks[tree] = empty_node.sub(b"", b"\n" + blocks[tree])[1:]
    return b"\n\n".join(blocks)


def new_fields(predictions: Predictions) -> tuple[dict[str, Strings], Strings]:
    """The columns that change, and each tree's comment lines."""
    columns, misc = predictions.columns, predictions.sentences.column("misc")
    is_of_text = predictions.sentences.spans is not None  # which no earlier parse has marked
    is_plain = predictions.tree_probabilities is None and predictions.ranks is None
    if "head" not in columns or (is_plain and is_of_text):
        return columns, _with_added_comments(predictions)
    if b"Prob=" in misc.lines():
        misc = misc.map(_without_probabilities)
        columns = columns | {"misc": misc}
    if predictions.head_probabilities is not None and predictions.label_probabilities is not None:
        blank = misc.is_blank()
        heads = four_digits(predictions.head_probabilities, "|HeadProb=").trimmed(blank)
        labels = four_digits(predictions.label_probabilities, "|LabelProb=")
        columns = columns | {"misc": Strings.joined(misc.trimmed(blank), heads, labels)}
    return columns, _comments(predictions)


def without_alternatives(chunks: Iterable[Sentences]) -> Iterator[Sentences]:
    """Less the further trees that an earlier `--kbest` wrote after each sentence."""
    previous = b""
    for chunk in chunks:
        lower = chunk.comments.holding(_LOWER_RANK).tolist()
        repeats = [
            s for s in lower if _forms(chunk, s) == (_forms(chunk, s - 1) if s else previous)
        ]
        previous = _forms(chunk, len(chunk) - 1)
        if len(kept := np.delete(np.arange(len(chunk)), repeats)):
            yield chunk.select(kept) if repeats else chunk


def _forms(sentences: Sentences, sentence: int) -> bytes:
    return sentences.column("form")[slice(*sentences.offsets[sentence : sentence + 2])].lines()


def _with_added_comments(predictions: Predictions) -> Strings:
    comments, added = predictions.sentences.comments, predictions.added_comments
    return comments if added is None else Strings.joined(comments, added)


def _comments(predictions: Predictions) -> Strings:
    comments, ranks = _with_added_comments(predictions), predictions.ranks
    probabilities = predictions.tree_probabilities
    is_stale = len(comments.holding(_OLD_PROBABILITY))
    if probabilities is None and ranks is None and not is_stale:
        return comments
    blocks = []
    for tree in range(len(comments)):
        text = _OLD_COMMENT.sub("", comments.text(tree)) if is_stale else comments.text(tree)
        if ranks is not None and "rank" in text:
            text = _RANK.sub("", text)
        if ranks is not None and ranks[tree]:
            text = _SENT_ID.sub(rf"\g<0>-rank{ranks[tree] + 1}", _ONLY_ONCE.sub("", text), 1)
        if probabilities is not None:
            text += "" if ranks is None else f"# rank = {ranks[tree] + 1}\n"
            text += f"# tree_prob = {min(float(probabilities[tree]), 1):.4g}\n"
        blocks.append(text)
    return Strings.from_list(blocks)


def _without_probabilities(lines: str) -> str:
    barred = "\n|" + lines[:-1].replace("\n", "\n|") + "\n"
    cleaned = re.sub(r"\n(?=\n)", "\n|_", _OLD_ATTRIBUTE.sub("", barred))
    return cleaned.replace("\n|", "\n")[1:]


def four_digits(probabilities: Array, prefix: str = "") -> Strings:
    """Four significant ones. Each distinct value is formatted once."""
    values = probabilities.astype(float).clip(0, 1)
    exponents = np.floor(np.log10(np.maximum(values, 1e-99))) - 3
    digits = np.rint(values / 10**exponents)
    firsts, indices = distinct((digits - 1e5 * exponents).astype(np.uint64))
    rounded = (digits * 10**exponents)[firsts].tolist()
    return Strings.from_lines((f"{prefix}%.4g\n" * len(rounded) % tuple(rounded)).encode())[indices]
