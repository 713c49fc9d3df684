"""What a person may type into a field, and how CoNLL-U wants it written."""

import re
import unicodedata

from nmst.errors import InputError
from nmst.web.editor.deps import edges, set_edges
from nmst.web.editor.sentence import NO_SPACE, Row, Sentence

NAMES = {
    "form": "form", "lemma": "lemma", "upos": "UPOS", "xpos": "XPOS", "feats": "features",
    "head": "head", "deprel": "label", "deps": "DEPS", "misc": "MISC",
}  # fmt: skip
_MAY_HOLD_SPACES = ("form", "lemma", "misc")
_LONGEST = 10_000
_FEATURE = re.compile(r"[^=]+=[^=,]+(,[^=,]+)*")


def field_value(column: str, typed: str, sentence: Sentence, row: Row) -> str:
    """`_` for nothing, and features and DEPS in order. Refuses what the format cannot hold."""
    value, name = typed_text(typed, sentence), NAMES[column]
    if not value and column == "form":
        raise InputError("a form cannot be empty; to be rid of a word, join it to the next")
    if column not in _MAY_HOLD_SPACES and len(value.split()) > 1:
        raise InputError(f"{name} cannot hold a space")
    if column == "form" and row.is_multiword and len(value.split()) > 1:
        raise InputError("a multiword token cannot hold a space")
    if value in ("", "_"):
        return "_"
    if column == "feats":
        return _features(value)
    if column == "deps":
        return _deps(value, sentence, row)
    if column == "misc":
        return _misc(value, sentence, row)
    return value


def typed_text(typed: str, sentence: Sentence) -> str:
    """With single spaces, and in NFC unless the sentence itself is not."""
    text = re.sub(r"(?<=\s) | (?=\s)", "", re.sub(" +", " ", typed.strip()))
    if len(text) > _LONGEST:
        raise InputError(f"a field may have {_LONGEST:,} characters")
    if any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c == "\ufeff" for c in text):
        raise InputError("a field cannot hold a tab, a line break or a control character")
    if unicodedata.is_normalized("NFC", sentence.conllu()):
        return unicodedata.normalize("NFC", text)
    return text


def named_head(typed: str, words: list[Row]) -> int:
    """A head is typed as its number, or as its form."""
    typed = typed.strip()
    if typed.isdecimal() and len(typed) < 5 and int(typed) <= len(words):
        return int(typed)
    alike = [word["id"] for word in words if _folded(word["form"]) == _folded(typed)]
    if len(alike) == 1:
        return int(alike[0])
    if alike:
        raise InputError(f"words {', '.join(alike)} are all spelt so; give the number")
    raise InputError(f"a head is a word of the sentence, its number up to {len(words)}, or 0")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _features(typed: str) -> str:
    values = {}
    for feature in typed.split("|"):
        if not _FEATURE.fullmatch(feature):
            raise InputError("write features as in Case=Nom|Number=Sing")
        name, _, value = feature.partition("=")
        if name in values:
            raise InputError("name each feature once; several values go as in Case=Acc,Nom")
        values[name] = ",".join(sorted(dict.fromkeys(value.split(",")), key=str.lower))
    return "|".join(f"{name}={values[name]}" for name in sorted(values, key=str.lower))


def _deps(typed: str, sentence: Sentence, word: Row) -> str:
    trial = Row({"id": word["id"], "deps": typed})
    if not (typed_edges := edges(trial)):
        raise InputError("write DEPS as in 2:nsubj|5:nsubj")
    nodes = {"0", *(row["id"] for row in sentence.rows if not row.is_multiword)}
    for head, _ in typed_edges:
        if head not in nodes:
            raise InputError(f"the sentence has no word or empty node {head}")
        if head == word["id"]:
            raise InputError("a word cannot be its own head")
    set_edges(trial, typed_edges)
    return trial["deps"]


def _misc(typed: str, sentence: Sentence, row: Row) -> str:
    attributes = []
    for attribute in typed.split("|"):
        name, equals, value = (part.strip() for part in attribute.partition("="))
        if not name:
            raise InputError("write MISC as in Gloss=dog|SpaceAfter=No")
        attributes.append(name + equals + value)
    spacing = [each for each in attributes if each.partition("=")[0] == "SpaceAfter"]
    if spacing not in ([], [NO_SPACE]):
        raise InputError(f"write {NO_SPACE} once, or leave it out for a space")
    if spacing and row.is_word and sentence.token_of(row).row.is_multiword:
        raise InputError(f"{NO_SPACE} belongs in the MISC of the multiword token")
    return "|".join(attributes)
