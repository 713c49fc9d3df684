"""What the model fills in: a missing tree, the tags of new words, and the arcs that are free."""

from enum import Enum

import numpy as np

from nmst.checking.typos import value_counts
from nmst.core.arrays import Array
from nmst.core.sentences import Columns, Sentences
from nmst.core.strings import Strings
from nmst.decoding.choices import Choices
from nmst.decoding.kept_arcs import KeptArcs
from nmst.errors import InputError, UsageError
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.options import Options
from nmst.web.editor.deps import set_arc
from nmst.web.editor.sentence import Author, Row, Sentence

TAG_COLUMNS = ("upos", "xpos", "feats")
_KEEP_ARCS = Options(keep_arcs=True)


class Reparse(Enum):
    """Which arcs the parser may change after a correction."""

    NOTHING = "nothing"
    OWN_ARCS = "own"  # those that it made while this editor was running
    ALL_ARCS = "all"  # the file's too, but never those that the user set

    def frees(self, author: Author) -> bool:
        if author is Author.PARSER:
            return self is not Reparse.NOTHING
        if author is Author.FILE:
            return self is Reparse.ALL_ARCS
        return author is Author.NOBODY


class SentenceParser:
    """Its methods change the sentence that they are given."""

    def __init__(self, annotator: Annotator):
        try:
            annotator.check(_KEEP_ARCS)
        except UsageError as error:
            raise UsageError(str(error).replace("--keep-arcs", "the editor")) from None
        self.annotator, self.labels = annotator, annotator.bundle.model.labels
        self.label_names = self.labels.vocab.strings.to_list()

    def complete(self, sentence: Sentence) -> str | None:
        """Gives the sentence a whole tree. Returns why its own arcs made none, if they did not."""
        words, problem = sentence.words, None
        if any(word["head"] == "_" for word in words):
            self.tag(sentence, words, (*TAG_COLUMNS, "lemma"))
        while fault := self._fault(sentence, Reparse.NOTHING):
            assert fault.line is not None
            problem = problem or fault.cause
            words[fault.line - 1].head_author = Author.NOBODY
        self.reparse(sentence, Reparse.NOTHING)
        return problem

    def tag(self, sentence: Sentence, words: list[Row], columns: tuple[str, ...]) -> None:
        """Fills these columns of these words where `nmst parse` would: where they are blank."""
        predicted = self.annotator.annotate(sentence.as_sentences(), Options()).columns
        for column in predicted.keys() & columns:
            for word in words:
                word[column] = predicted[column].text(int(word["id"]) - 1)

    def reparse(self, sentence: Sentence, reparse: Reparse) -> None:
        """Chooses each head and label that is blank or free. All others stay."""
        words = sentence.words
        if not any(any(_is_open(word, reparse)) for word in words):
            return
        if fault := self._fault(sentence, reparse):
            raise InputError(fault.cause)
        parser_input = self._parser_input(sentence, reparse)
        keeps_arcs = any(not parser_input.column(c).is_blank().all() for c in ("head", "deprel"))
        trusted_tags = np.array([word.is_tagged_by_user for word in words])
        options = Options(keep_arcs=keeps_arcs)
        predicted = self.annotator.annotate(parser_input, options, trusted_tags).columns
        arcs = zip(predicted["head"].to_list(), predicted["deprel"].to_list(), strict=True)
        for word, (head, label) in zip(words, arcs, strict=True):
            _take_arc(word, head, label, reparse)

    def choices(self, sentence: Sentence) -> Choices:
        """The likeliest heads and labels, among the trees that hold the user's arcs."""
        words = sentence.words
        kept: Array = np.array([word.is_kept for word in words])
        kept[self._further_roots([word["head"] for word in words])] = False
        return self.annotator.choices(sentence.as_sentences(), kept)

    def known_values(self, column: str) -> list[str]:
        """The labels, the tags or the single features that the model can give."""
        if column == "deprel":
            return self.label_names
        tagset = getattr(self.annotator.bundle.model, "tagset", None)  # not every model tags
        return list(value_counts(Columns(tagset.columns), column)) if tagset else []

    def check_label(self, word: Row, label: str) -> None:
        """Refuses a root's label on another word, and the reverse, as far as the model knows."""
        if label not in self.label_names or label == word["deprel"]:
            return
        is_root = word["head"] == "0"
        if self.labels.allowed[int(is_root), self.label_names.index(label)]:
            return
        if is_root:
            raise InputError(f"the root cannot be {label}; make another word the root first")
        raise InputError(f"only the root can be {label}; give the word head 0")

    def _fault(self, sentence: Sentence, reparse: Reparse) -> InputError | None:
        """Why no tree holds the arcs that must stay. Its line is the ID of the word at fault."""
        parser_input = self._parser_input(sentence, reparse)
        return KeptArcs.of(parser_input, self.labels).faults(parser_input, self.labels).get(0)

    def _parser_input(self, sentence: Sentence, reparse: Reparse) -> Sentences:
        """The sentence with only the arcs that must stay, all of which `--keep-arcs` keeps."""
        heads, labels = [], []
        for word in sentence.words:
            head_is_open, label_is_open = _is_open(word, reparse)
            heads.append("_" if head_is_open else word["head"])
            # The old label would steer the choice of a new head.
            is_hidden = label_is_open or reparse.frees(word.head_author)
            labels.append("_" if is_hidden else word["deprel"])
        for index in self._further_roots(heads):
            heads[index], labels[index] = str(heads.index("0") + 1), "_"
        columns = {"head": heads, "deprel": labels, "misc": ["_"] * len(heads)}
        arrays = {name: Strings.from_list(values) for name, values in columns.items()}
        return sentence.as_sentences().with_columns(arrays)

    def _further_roots(self, heads: list[str]) -> list[int]:
        """The roots after the first, which are hidden from a model whose trees have one root."""
        roots = [index for index, head in enumerate(heads) if head == "0"]
        return roots[1:] if self.labels.single_root else []


def _is_open(word: Row, reparse: Reparse) -> tuple[bool, bool]:
    """Whether the parser may choose the word's head, and its label. A fixed head fixes both."""
    head_is_free = reparse.frees(word.head_author)
    label_is_void = word["deprel"] == "_" or word.label_author is Author.NOBODY
    return (
        head_is_free or word["head"] == "_",
        label_is_void or (head_is_free and reparse.frees(word.label_author)),
    )


def _take_arc(word: Row, head: str, label: str, reparse: Reparse) -> None:
    head_is_open, label_is_open = _is_open(word, reparse)
    if not head_is_open:
        head = word["head"]
    # Roots have labels of their own.
    label_is_open |= reparse.frees(word.head_author) and (head == "0") != (word["head"] == "0")
    if not label_is_open:
        label = word["deprel"]
    if head != word["head"]:
        word.head_author = Author.PARSER
    elif word.head_author is Author.NOBODY:
        word.head_author = Author.FILE  # the parser chose the same head again
    if label != word["deprel"] or word.label_author is Author.NOBODY:
        word.label_author = Author.PARSER
    set_arc(word, head, label)
