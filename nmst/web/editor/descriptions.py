"""Edits in words, for the page to say what undo and redo have changed."""

from nmst.formats.pictures.text import clipped
from nmst.web.editor.corrections import Edit
from nmst.web.editor.fields import NAMES
from nmst.web.editor.sentence import Sentence

_OPERATIONS = {
    "split": "splitting {word} into tokens",
    "words": "splitting {word} into the words of a multiword token",
    "join": "joining {word} and the next",
    "group": "making a multiword token of {word} and the next",
    "dissolve": "dissolving the multiword token of {word}",
    "token-form": "changing the form of the multiword token of {word}",
    "token-misc": "changing the MISC of the multiword token of {word}",
}


def describe_edit(edit: Edit, before: Sentence, after: Sentence) -> str:
    word = before.words[edit.word - 1]
    if edit.kind in _OPERATIONS:
        return _OPERATIONS[edit.kind].format(word=word)
    if edit.kind == "keep" and edit.value != "yes":
        return f"freeing the arc of {word}"
    if edit.kind == "keep":
        return f"keeping the arc of {word}"
    old, new, name = word[edit.kind], after.words[edit.word - 1][edit.kind], NAMES[edit.kind]
    if old == new:
        return f"confirming the {name} of {word}"
    return f"changing the {name} of {word} from {clipped(old)} to {clipped(new)}"


def sentence_count(count: int) -> str:
    return "1 sentence" if count == 1 else f"{count:,} sentences"
