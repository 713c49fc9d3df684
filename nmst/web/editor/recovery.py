"""Puts unsaved edits back on a file whose sentences may have moved, or have new sent_ids."""

import re
from collections import defaultdict
from functools import cached_property

from nmst.web.editor.boundaries import unused_id
from nmst.web.editor.journal import Entry, sentence_texts
from nmst.web.editor.sentence import Sentence
from nmst.web.editor.treebank import Treebank

_SENT_ID_LINE = re.compile(r"^#[ \t]*sent_id[ \t]*=[ \t]*(.*)\n", re.MULTILINE)


def place(entries: list[Entry], treebank: Treebank) -> tuple[list[Entry], list[Entry]]:
    """The entries as they apply to the file now, in order, and those whose sentences changed.

    An entry that the file already holds is in neither.
    """
    file = _File(treebank)
    placed, moved, unplaced = [], [], []
    for entry in entries:
        if file.holds(entry.edited, entry.position) and not file.holds(entry.saved, entry.position):
            continue
        if file.holds(entry.saved, entry.position) and file.claim(entry):
            placed.append(entry)
        else:
            moved.append(entry)
    for entry in moved:
        found = next(filter(file.claim, file.new_places(entry)), None)
        if found is not None:
            placed.append(found)
        elif not any(file.holds(entry.edited, at) for at in file.look_alikes(entry.edited)):
            unplaced.append(entry)
    return sorted(placed), unplaced


class _File:
    def __init__(self, treebank: Treebank):
        self._treebank = treebank
        self._claimed: set[int] = set()

    def holds(self, text: str, position: int) -> bool:
        return self._text_like(text, position) == text

    def claim(self, entry: Entry) -> bool:
        """No two entries may replace one sentence."""
        positions = range(entry.position, entry.position + len(sentence_texts(entry.saved)))
        if not self._claimed.isdisjoint(positions):
            return False
        self._claimed.update(positions)
        return True

    def look_alikes(self, text: str) -> list[int]:
        """Where the file has these sentences, whatever their sent_ids."""
        starts = self._positions[_without_ids(sentence_texts(text)[0])]
        return [
            at for at in starts if _without_ids(self._text_like(text, at)) == _without_ids(text)
        ]

    def new_places(self, entry: Entry) -> list[Entry]:
        """The entry at each place where it could go, the nearest first."""
        positions = sorted(self.look_alikes(entry.saved), key=lambda at: abs(at - entry.position))
        if exact := [at for at in positions if self.holds(entry.saved, at)]:
            return [entry._replace(position=at) for at in exact]
        if not positions or self._has_other_version(self._sentences(entry.saved)[0]):
            return []  # any look-alike is another sentence with the same words
        return [self._with_new_ids(entry, at) for at in positions]

    def _has_other_version(self, saved: Sentence) -> bool:
        position = self._position_of_id.get(saved.comment("sent_id") or "")
        if position is None:
            return False
        current = self._treebank.sentence(position)
        is_annotated_alike = _without_ids(current.conllu()) == _without_ids(saved.conllu())
        return current.text() == saved.text() and not is_annotated_alike

    def _with_new_ids(self, entry: Entry, position: int) -> Entry:
        saved, edited = self._sentences(entry.saved), self._sentences(entry.edited)
        current = [self._treebank.sentence(position + i) for i in range(len(saved))]
        first_id = current[0].comment("sent_id")
        new_ids = {
            old.comment("sent_id"): new.comment("sent_id")
            for old, new in zip(saved[1:], current[1:], strict=True)
        }
        _set_id(edited[0], first_id)
        for sentence in edited[1:]:
            new_id = new_ids.pop(sentence.comment("sent_id"), None)
            if new_id is None and first_id is not None:  # a split has made this sentence
                new_id = unused_id(first_id, self._position_of_id.__contains__)
                self._position_of_id[new_id] = position
            _set_id(sentence, new_id)
        return Entry.of(position, current, edited)

    def _sentences(self, text: str) -> list[Sentence]:
        return entry_sentences(text, self._treebank.layout.names)

    def _text_like(self, text: str, position: int) -> str:
        """The file's text from `position` on, of as many sentences as `text` has."""
        stop = min(position + len(sentence_texts(text)), len(self._treebank))
        return "\n".join(self._treebank.sentence(at).conllu() for at in range(position, stop))

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position in range(len(self._treebank)):
            positions[_without_ids(self._treebank.sentence(position).conllu())].append(position)
        return positions

    @cached_property
    def _position_of_id(self) -> dict[str, int]:
        matches = enumerate(map(_SENT_ID_LINE.search, self._treebank.spans))
        return {match[1].strip(): position for position, match in matches if match}


def entry_sentences(text: str, names: tuple[str, ...]) -> list[Sentence]:
    return [Sentence.from_lines(each.split("\n")[:-1], names) for each in sentence_texts(text)]


def _without_ids(text: str) -> str:
    return _SENT_ID_LINE.sub("", text)


def _set_id(sentence: Sentence, sent_id: str | None) -> None:
    if sent_id is None:
        sentence.drop_comments("sent_id")
    elif sentence.comment("sent_id") is None:
        sentence.comments.insert(0, f"# sent_id = {sent_id}")
    else:
        sentence.replace_comment("sent_id", sent_id)
