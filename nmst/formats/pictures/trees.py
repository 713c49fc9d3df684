"""Sentences as plain objects, holding all that a picture tells."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from nmst.core.sentences import CONLLU_COLUMNS, Sentences
from nmst.core.strings import BLANK
from nmst.errors import InputError
from nmst.formats.conll.heads import head_faults
from nmst.formats.pictures.direction import Directions, directions
from nmst.formats.pictures.text import visible

DOUBTFUL_BELOW = 0.8
_SHOWN_COLUMNS = ("form", "lemma", "upos", "xpos", "feats", "deprel", "deps", "misc")


@dataclass(slots=True)
class Word:
    """Its strings are `visible`. An unannotated head is None, and an unannotated label `_`."""

    line: int
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    label: str
    deps: str
    misc: str
    others: list[tuple[str, str]]  # columns that CoNLL-U lacks, by name
    kept: bool  # set by hand, so that what the parser thought of the old arc no longer counts
    head: int | None
    head_prob: float | None
    label_prob: float | None
    translit: str = ""
    gloss: str = ""
    gold_head: int | None = None
    gold_label: str = "_"
    changed: bool = False  # from the best of the sentence's trees

    @property
    def tag(self) -> str:
        return self.xpos if self.upos == "_" else self.upos

    @property
    def probability(self) -> float | None:
        """That head and label are both right, as far as the file tells."""
        known = [value for value in (self.head_prob, self.label_prob) if value is not None]
        return math.prod(known) if known else None

    @property
    def doubtful(self) -> bool:
        probability = self.probability
        return probability is not None and probability < DOUBTFUL_BELOW

    @property
    def wrong_head(self) -> bool:
        return None not in (self.head, self.gold_head) and self.head != self.gold_head

    @property
    def wrong(self) -> bool:
        wrong_label = "_" not in (self.label, self.gold_label) and self.label != self.gold_label
        return self.wrong_head or wrong_label

    @property
    def state(self) -> str | None:
        """The one that gives the word its colour."""
        states = ("wrong", "kept", "changed", "doubtful")
        return next((state for state in states if getattr(self, state)), None)


@dataclass(slots=True)
class Tree:
    source: str
    comments: list[str]
    words: list[Word]
    multiwords: list[tuple[int, int, str, str]]  # first and last ID, form, MISC
    rank: int | None
    probability: float | None
    number: int = 0  # of the sentence in the file; its k best trees share one
    sent_id: str | None = None
    is_alternative: bool = False  # to the tree before it, as one of a sentence's k best
    notes: list[tuple[int, int, str]] = field(default_factory=list)  # number, word ID, text

    def tiers(self) -> list[str]:
        """Those of the fields `translit` and `gloss` that any word has."""
        names = ("translit", "gloss")
        return [name for name in names if any(getattr(word, name) for word in self.words)]

    def directions(self) -> Directions:
        spaces = ["SpaceAfter=No" not in word.misc for word in self.words]
        for first, last, _, misc in self.multiwords:
            spaces[first - 1 : last - 1] = [False] * (last - first)
            spaces[last - 1] = "SpaceAfter=No" not in misc
        return directions([word.form for word in self.words], spaces)


def to_trees(chunks: Iterable[Sentences]) -> Iterator[Tree]:
    """The trees of one file, which may be partly annotated, up to the first bad one."""
    best = previous = None
    for sentences in chunks:
        for tree in _chunk_trees(sentences):
            if best and previous and _is_next_best(tree, previous):
                tree.number, tree.is_alternative = best.number, True
                for word, first in zip(tree.words, best.words, strict=True):
                    word.changed = (word.head, word.label) != (first.head, first.label)
            else:
                tree.number = best.number + 1 if best else 1
                best = tree
            previous = tree
            yield tree


def _is_next_best(tree: Tree, previous: Tree) -> bool:
    if tree.rank is None or previous.rank is None or tree.rank <= previous.rank:
        return False
    return [word.form for word in tree.words] == [word.form for word in previous.words]


def _chunk_trees(sentences: Sentences) -> Iterator[Tree]:
    source, offsets = sentences.source, sentences.offsets.tolist()
    heads = sentences.column("head").numbers()
    faults = head_faults(sentences, heads, partial=True)
    others = [name for name in sentences.columns if name not in CONLLU_COLUMNS]
    columns = [sentences.column(name).to_list() for name in (*_SHOWN_COLUMNS, *others)]
    rows = list(zip(sentences.lines.tolist(), heads.tolist(), *columns, strict=True))
    tokens = sentences.multiwords
    token_offsets = tokens.firsts.searchsorted(sentences.offsets).tolist()
    for index in range(len(sentences)):
        if index in faults:
            raise faults[index]
        start, end = offsets[index : index + 2]
        rank = sentences.comment(index, "rank") or ""
        tree_prob = sentences.comment(index, "tree_prob")
        words = [_word(source, others, *row) for row in rows[start:end]]
        if not rank and any(word.kept for word in words):
            tree_prob = None  # it may be that of the tree before the correction
        yield Tree(
            source,
            comments=[visible(line) for line in sentences.comments.text(index).split("\n")[:-1]],
            words=words,
            multiwords=[
                (
                    int(tokens.firsts[token]) - start + 1,
                    int(tokens.lasts[token]) - start + 1,
                    visible(tokens.form.text(token)),
                    visible(tokens.misc.text(token)),
                )
                for token in range(*token_offsets[index : index + 2])
            ],
            # Other tools use `# rank` too, for what they please.
            rank=int(rank) if rank.isdecimal() and len(rank) < 10 else None,
            probability=_probability("the sentence's tree_prob", tree_prob, source, rows[start][0]),
            sent_id=sentences.comment(index, "sent_id"),
        )


def _word(source: str, other_names: list[str], line: int, head: int, *fields: str) -> Word:
    form, lemma, upos, xpos, feats, label, deps, misc, *rest = map(visible, fields)
    others = [(name.upper(), value) for name, value in zip(other_names, rest, strict=True)]
    attributes = dict(item.partition("=")[::2] for item in misc.split("|"))
    head_prob = _probability("HeadProb", attributes.get("HeadProb"), source, line)
    label_prob = _probability("LabelProb", attributes.get("LabelProb"), source, line)
    if kept := attributes.get("Keep") == "Yes":
        head_prob = label_prob = None
    return Word(
        line, form, lemma, upos, xpos, feats, label, deps, misc, others, kept,
        head=None if head == BLANK else head,
        head_prob=head_prob,
        label_prob=label_prob,
        translit=attributes.get("Translit", ""),
        gloss=attributes.get("Gloss", ""),
    )  # fmt: skip


def _probability(key: str, text: str | None, source: str, line: int) -> float | None:
    if text is None:
        return None
    try:
        if 0 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise InputError(f"{key} {text[:40]!r} is not a number from 0 to 1", source, line)
