"""The Find field. It searches the text, unless the query asks for something else."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from nmst.errors import InputError
from nmst.web.editor.sentence import Row, Sentence
from nmst.web.editor.working_copy import WorkingCopy

_NUMBER = re.compile(r"(?:no|number) *: *([0-9]{1,9})", re.IGNORECASE)
_SENT_ID = re.compile(r"(?:sent_)?id *: *(.+)", re.IGNORECASE)
_FIELD = re.compile(r"(form|lemma|upos|xpos|tag|deprel|label): *(\S.*)", re.IGNORECASE)
_FEATURE = re.compile(r"[^\s=|]+=[^\s|]+")
_COLUMNS = {"tag": ("upos", "xpos"), "label": ("deprel",)}
_TEXT_COMMENT = re.compile(r"^#[ \t]*text[ \t]*=(.*)", re.MULTILINE)
_HINT = "besides text, you can find id: s12, no: 12, lemma:go, upos:VERB, deprel:obl or Number=Plur"


class Match(NamedTuple):
    position: int
    word: int | None = None


class _Search(NamedTuple):
    may_match: Callable[[str], bool]  # a quick test of a span, which spares reading most
    # The ID of the first word that matches, or 0 if only the sentence as a whole does.
    word_in: Callable[[Sentence], int | None]


def find(query: str, copy: WorkingCopy, positions: list[int]) -> Match:
    """The first of these sentences that matches. Case is ignored, except in a sent_id."""
    query = query.strip()
    if (number := _NUMBER.fullmatch(query)) and 1 <= int(number[1]) <= len(copy):
        return Match(int(number[1]) - 1)
    for search in _searches(query):
        for position in positions:
            if search.may_match(copy.versions[position].span):
                word = search.word_in(copy.sentence(position))
                if word is not None:
                    return Match(position, word or None)
    raise InputError(f"no sentence matches; {_HINT}")


def _searches(query: str) -> list[_Search]:
    """What the query may mean, in the order to try."""
    if sent_id := _SENT_ID.fullmatch(query):
        return [_id_search(sent_id[1]), _text_search(query)]
    if field := _FIELD.fullmatch(query):
        return [_field_search(field[1].lower(), _folded(field[2])), _text_search(query)]
    if _FEATURE.fullmatch(query):
        return [_feature_search(_folded(query)), _text_search(query)]
    return [_text_search(query)]


def _id_search(sent_id: str) -> _Search:
    return _Search(
        may_match=lambda span: sent_id in span,
        word_in=lambda sentence: 0 if sentence.comment("sent_id") == sent_id else None,
    )


def _field_search(name: str, value: str) -> _Search:
    columns = _COLUMNS.get(name, (name,))

    def matches(word: Row) -> bool:
        is_subtype = "deprel" in columns and _folded(word["deprel"]).startswith(f"{value}:")
        return is_subtype or any(_folded(word[column]) == value for column in columns)

    return _word_search(rf"[\t\n] *{re.escape(value)}(?!\w)", matches)


def _feature_search(feature: str) -> _Search:
    name, _, value = feature.partition("=")

    def matches(word: Row) -> bool:
        attributes = _folded(f"{word['feats']}|{word['misc']}").split("|")
        found = [each.partition("=")[2] for each in attributes if each.startswith(f"{name}=")]
        return any(value in (values, *values.split(",")) for values in found)

    return _word_search(rf"{re.escape(name)}=[^|\t\n]*{re.escape(value)}(?!\w)", matches)


def _word_search(pattern: str, matches: Callable[[Row], bool]) -> _Search:
    """Each span that has a matching word has the `pattern`."""
    return _Search(
        may_match=lambda span: re.search(pattern, _folded(span)) is not None,
        word_in=lambda sentence: next((int(w["id"]) for w in sentence.words if matches(w)), None),
    )


def _text_search(query: str) -> _Search:
    wanted = _spaced(query)

    def may_match(span: str) -> bool:
        comment = _TEXT_COMMENT.search(span)
        return comment is None or wanted in _spaced(comment[1])

    def word_in(sentence: Sentence) -> int | None:
        start = _spaced(sentence.text()).find(wanted)
        if start < 0:
            return 0 if wanted in _spaced(sentence.comment("text") or "") else None
        for token in sentence.tokens:
            start -= len(_spaced(token.row["form"]) + token.space_after)
            if start < 0:
                return int(token.words[0]["id"])
        return 0

    return _Search(may_match, word_in)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _spaced(text: str) -> str:
    return " ".join(_folded(text).split())
