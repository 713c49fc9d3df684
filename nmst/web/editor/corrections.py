"""One correction by the user, and all that must follow from it in the sentence."""

from collections.abc import Callable
from typing import NamedTuple

from nmst.core.sentences import MAX_WORDS
from nmst.errors import InputError
from nmst.web.editor import boundaries, deps, tokens
from nmst.web.editor.fields import NAMES, field_value, named_head, typed_text
from nmst.web.editor.parsing import TAG_COLUMNS, Reparse, SentenceParser
from nmst.web.editor.sentence import KEEP, Author, Row, Sentence

_ARC_EDITS = ("head", "deprel", "keep")
_MULTIWORD_COLUMNS = {"token-form": "form", "token-misc": "misc"}
_SPLITS = {"split": tokens.split_token, "words": tokens.split_into_words}
_JOINS = {
    "join": tokens.join_with_next,
    "group": tokens.group_with_next,
    "dissolve": tokens.dissolve,
}
TOKEN_EDITS = (*_SPLITS, *_JOINS)
EDITS = (*NAMES, "keep", *_MULTIWORD_COLUMNS, *TOKEN_EDITS)


class Edit(NamedTuple):
    word: int
    kind: str  # one of EDITS: a column, or an operation on the word's token
    value: str = ""  # as typed; "yes" or "no" for "keep"


class Corrector:
    """Takes sentences as they are stored, and gives new ones. A refusal is an InputError."""

    def __init__(self, parser: SentenceParser, reparse: Reparse):
        self._parser, self._reparse = parser, reparse

    def corrected(self, stored: Sentence, edit: Edit) -> Sentence:
        if edit.kind in TOKEN_EDITS:
            return self._retokenised(stored, edit)
        sentence = stored.copy()
        problem = self._parser.complete(sentence)
        if problem and edit.kind not in _ARC_EDITS:
            # The parser's repair of the file's arcs is only a proposal, which this does not accept.
            sentence = stored.copy()
            _set_field(sentence, edit)
            return sentence
        before, reparse = sentence.copy(), self._allowed(stored)
        word = sentence.words[edit.word - 1]
        if edit.kind == "head":
            self._set_head(sentence, word, named_head(edit.value, sentence.words), reparse)
        elif edit.kind == "deprel":
            self._set_label(word, field_value("deprel", edit.value, sentence, word))
        elif edit.kind == "keep":
            word.set_author(Author.USER if edit.value == "yes" else Author.PARSER)
        else:
            _set_field(sentence, edit)
        if edit.kind in (*_ARC_EDITS, *TAG_COLUMNS, "form"):
            self._parser.reparse(sentence, reparse)
        if edit.kind in _ARC_EDITS:
            _write_keep_marks(sentence, reparse)
        if _heads(sentence) != _heads(before):
            sentence.drop_comments("tree_prob")
        if [word.arc for word in sentence.words] != [word.arc for word in before.words]:
            _connect_deps(sentence, [before])
        return sentence

    def checked(self, stored: Sentence) -> Sentence:
        """Approves every arc, so that neither the editor nor `--keep-arcs` may change one."""
        sentence = self._completed(stored)
        sentence.set_checked(True)
        for word in sentence.words:
            word.take_misc("Keep")
            word.set_author(Author.FILE)
        return sentence

    def split(self, stored: Sentence, word: int, is_taken: Callable[[str], bool]) -> list[Sentence]:
        before = self._completed(stored) if stored.has_arcs else stored
        parts = boundaries.split_sentence(before, word, is_taken)
        if stored.has_arcs:
            for part in parts:
                self._parser.reparse(part, self._allowed(stored))
                _connect_deps(part, [before])
        return parts

    def joined(self, first: Sentence, second: Sentence) -> Sentence:
        _check_length(len(first.words) + len(second.words))
        if not (first.has_arcs or second.has_arcs):
            return boundaries.join_sentences(first, second)
        parts = [self._completed(first), self._completed(second)]
        sentence = boundaries.join_sentences(*parts)
        self._parser.reparse(sentence, self._allowed(first, second))
        _connect_deps(sentence, parts)
        return sentence

    def _completed(self, stored: Sentence) -> Sentence:
        sentence = stored.copy()
        self._parser.complete(sentence)
        return sentence

    def _allowed(self, *sentences: Sentence) -> Reparse:
        """Which arcs the parser may change: none, if one of these sentences is checked."""
        is_checked = any(sentence.is_checked for sentence in sentences)
        return Reparse.NOTHING if is_checked else self._reparse

    def _set_head(self, sentence: Sentence, word: Row, head: int, reparse: Reparse) -> None:
        word.head_author = Author.USER
        if str(head) == word["head"]:
            return
        _refuse_cycle(sentence.words, word, head, reparse)
        label = word["deprel"]
        if head == 0 or word["head"] == "0" or label_follows_head(word, reparse):
            word.label_author = Author.NOBODY
        if head == 0 and self._parser.labels.single_root:
            for root in [each for each in sentence.words if each["head"] == "0"]:
                # The file's own name for the root's label goes to the new root.
                label, word.label_author = root["deprel"], root.label_author
                if not reparse.frees(root.head_author):
                    deps.set_arc(root, word["id"], root["deprel"])
                    root.label_author = Author.NOBODY
        deps.set_arc(word, str(head), label)

    def _set_label(self, word: Row, label: str) -> None:
        word.set_author(Author.USER)
        if label == "_":
            word.label_author = Author.NOBODY
        else:
            self._parser.check_label(word, label)
            deps.set_arc(word, word["head"], label)

    def _retokenised(self, stored: Sentence, edit: Edit) -> Sentence:
        """Splits or joins tokens. A sentence that had no tree is left without one."""
        shown = self._completed(stored)
        sentence = (shown if stored.has_arcs else stored).copy()
        word = sentence.words[edit.word - 1]
        if edit.kind in _SPLITS:
            forms = typed_text(edit.value, sentence).split()
            _check_length(len(sentence.words) + len(forms) - 1)
            new_words = _SPLITS[edit.kind](sentence, word, forms, self._heir(shown, edit, forms))
            sentence.set_checked(False)  # nobody has seen the arcs of the new words
        else:
            new_words = _JOINS[edit.kind](sentence, word)
        if new_words and stored.has_arcs:
            sentence.drop_comments("tree_prob")
            self._tag_new_words(sentence, new_words, shown)
            self._parser.reparse(sentence, self._allowed(stored))
            _connect_deps(sentence, [shown])
        return sentence

    def _heir(self, shown: Sentence, edit: Edit, forms: list[str]) -> int:
        """Which part of a word takes over its arcs: the highest in a parse, then the longest."""
        trial = shown.copy()
        _SPLITS[edit.kind](trial, trial.words[edit.word - 1], forms, 0)
        for word in trial.words:
            if str(edit.word) in (word["id"], word["head"]):
                word.set_author(Author.NOBODY)
        self._parser.reparse(trial, Reparse.NOTHING)
        parts = trial.words[edit.word - 1 :][: len(forms)]
        heir = min(parts, key=lambda part: (trial.depth(part), -len(part["form"])))
        return parts.index(heir)

    def _tag_new_words(self, sentence: Sentence, new_words: list[Row], before: Sentence) -> None:
        """Fills only the columns that the sentence already uses."""
        columns = (*TAG_COLUMNS, "lemma")
        used = tuple(name for name in columns if any(word[name] != "_" for word in before.words))
        self._parser.tag(sentence, new_words, used)


def label_follows_head(word: Row, reparse: Reparse) -> bool:
    """Whether the parser chooses a new label when the user gives this word a new head."""
    return word.label_author is Author.PARSER or reparse.frees(word.label_author)


def _set_field(sentence: Sentence, edit: Edit) -> None:
    before, row, column = sentence.copy(), sentence.words[edit.word - 1], edit.kind
    if column in _MULTIWORD_COLUMNS:
        row, column = sentence.token_of(row).row, _MULTIWORD_COLUMNS[column]
    was_marked = KEEP in row.misc
    row[column] = field_value(column, edit.value, sentence, row)
    if column in TAG_COLUMNS:
        row.is_tagged_by_user = row["upos"] != "_" or row["xpos"] != "_"
    elif column == "deps":
        row.has_stale_deps = False
    elif column == "form":
        row.take_misc("SpacesInToken")
    elif was_marked != (KEEP in row.misc):
        row.set_author(Author.FILE if was_marked else Author.USER)
    if sentence.text() != before.text():
        boundaries.update_text(sentence, [before])


def _refuse_cycle(words: list[Row], word: Row, head: int, reparse: Reparse) -> None:
    if head == int(word["id"]):
        raise InputError("a word cannot be its own head")
    above = head
    while above and words[above - 1] is not word:
        if reparse.frees(words[above - 1].head_author):
            return
        above = int(words[above - 1]["head"])
    if above:
        cause = f"that makes a cycle, as {words[head - 1]} hangs under {word}"
        if word["head"] == "0":
            raise InputError(f"{cause}; make another word the root first")
        raise InputError(f"{cause}; give it another head first")


def _write_keep_marks(sentence: Sentence, reparse: Reparse) -> None:
    """Marks the user's arcs with Keep=Yes, but only where that harms no other arc.

    To `--keep-arcs`, one mark in a sentence means that all unmarked arcs are free.
    """
    words = sentence.words
    others = [word for word in words if not word.is_kept]
    others_are_free = others and all(reparse.frees(word.head_author) for word in others)
    has_marks = any(KEEP in word.misc for word in words)
    if has_marks or others_are_free:
        for word in words:
            if word.is_kept and KEEP not in word.misc:
                word.misc += [KEEP]
            elif not word.is_kept:
                word.take_misc("Keep")


def _connect_deps(sentence: Sentence, sources: list[Sentence]) -> None:
    """A sentence that had a whole enhanced graph gets a whole one again."""
    if any(not deps.unreached(source) for source in sources):
        deps.connect(sentence)


def _heads(sentence: Sentence) -> list[str]:
    return [word["head"] for word in sentence.words]


def _check_length(words: int) -> None:
    if words > MAX_WORDS:
        raise InputError(f"a sentence may have {MAX_WORDS:,} words")
