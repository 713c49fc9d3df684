"""Splitting and joining the tokens and words of a sentence. Its text stays as it is.

Each function changes the sentence that it is given, and returns the words whose forms are new.
What annotation they lack is for the model to fill in.
"""

import re
import unicodedata

from nmst.errors import InputError
from nmst.web.editor.deps import edges, set_edges
from nmst.web.editor.numbering import redirect, renumber
from nmst.web.editor.sentence import NO_SPACE, Author, Row, Sentence, Token

# Attributes of MISC that describe a token, and so cannot stand on the words inside one.
_BEFORE_TOKEN = ("SpacesBefore", "NewPar")
_AFTER_TOKEN = ("SpaceAfter", "SpacesAfter")
_WITHIN_TOKEN = ("SpacesInToken", "TokenRange")
_TOKEN_ATTRIBUTES = (*_BEFORE_TOKEN, *_AFTER_TOKEN, *_WITHIN_TOKEN)
_OF_AN_ARC = {"Keep", "HeadProb", "LabelProb"}
_RUN_TOGETHER = {"Entity": "", "Gloss": "-", "Translit": ""}  # with what goes between the values
_TOKEN_RANGE = re.compile(r"(?:^|\|)TokenRange=([0-9]{1,18}):([0-9]{1,18})(?:\||$)")


def split_token(sentence: Sentence, word: Row, pieces: list[str], heir: int) -> list[Row]:
    """Cuts a word into tokens. The piece with the index `heir` inherits its annotation."""
    if sentence.token_of(word).row.is_multiword:
        raise InputError(f"{word} is part of a multiword token; dissolve that first")
    whole = _new_row(word, "", word["form"])
    whole.misc = word.take_misc(*_TOKEN_ATTRIBUTES)
    starts = _starts_of(pieces, whole["form"])
    if starts is None:
        raise InputError(f"type “{whole['form']}” with a space wherever it should be cut")
    parts = _split_word(sentence, word, pieces, heir)
    _share_out(whole, parts, starts)
    renumber(sentence)
    return parts


def split_into_words(sentence: Sentence, word: Row, forms: list[str], heir: int) -> list[Row]:
    """Makes a word a multiword token or, if it is in one, gives that token more words."""
    token = sentence.token_of(word)
    if not token.row.is_multiword:
        token = Token(_new_multiword(sentence, [token]), [word])
    place = token.words.index(word)
    token.words[place : place + 1] = parts = _split_word(sentence, word, forms, heir)
    _set_range(token)
    renumber(sentence)
    return parts


def join_with_next(sentence: Sentence, word: Row) -> list[Row]:
    """Makes one word of two. The one that is higher in the tree gives it its annotation."""
    following = _next_word(sentence, word)
    token, next_token = sentence.token_of(word), sentence.token_of(following)
    if token == next_token and len(token.words) == 2:
        joined = _collapse(sentence, token)
    elif token == next_token:
        token.words.remove(following)
        place = token.words.index(word)
        form = word["form"] + following["form"]
        token.words[place] = joined = _merge_words(sentence, [word, following], form)
        _set_range(token)
    elif token.row.is_multiword or next_token.row.is_multiword:
        raise InputError("one of the two is part of a multiword token; dissolve that first")
    else:
        form = word["form"] + token.space_after + following["form"]
        attributes = _take_token_attributes([token, next_token])
        joined = _merge_words(sentence, [word, following], form)
        joined.misc += attributes
    renumber(sentence)
    return [joined]


def group_with_next(sentence: Sentence, word: Row) -> list[Row]:
    """Makes one multiword token of this token and the next. Their words stay as they are."""
    token = sentence.token_of(word)
    next_token = sentence.token_of(_next_word(sentence, token.words[-1]))
    _new_multiword(sentence, [token, next_token])
    return []


def dissolve(sentence: Sentence, word: Row) -> list[Row]:
    """The words of a multiword token become tokens if they spell it. Otherwise it is one word."""
    token = sentence.token_of(word)
    if not token.row.is_multiword:
        raise InputError(f"{word} is not part of a multiword token")
    starts = _starts_of([each["form"] for each in token.words], token.row["form"])
    if starts is not None:
        sentence.rows.remove(token.row)
        _share_out(token.row, token.words, starts)
        return []
    joined = _collapse(sentence, token)
    renumber(sentence)
    return [joined]


def _next_word(sentence: Sentence, word: Row) -> Row:
    words = sentence.words
    if word is words[-1]:
        raise InputError(f"{word} is the last of its sentence")
    return words[int(word["id"])]


def _new_row(model: Row, temporary_id: str, form: str) -> Row:
    return Row(dict.fromkeys(model.fields, "_") | {"id": temporary_id, "form": form})


def _set_range(token: Token) -> None:
    token.row["id"] = f"{token.words[0]['id']}-{token.words[-1]['id']}"


def _split_word(sentence: Sentence, word: Row, forms: list[str], heir: int) -> list[Row]:
    if len(forms) < 2:
        raise InputError("type two or more parts, with spaces between them")
    if word["lemma"].casefold() == word["form"].casefold():
        word["lemma"] = "_"  # a mere copy of the old form
    parts = [_new_row(word, f"new{index}", form) for index, form in enumerate(forms)]
    for part in parts:
        part.set_author(Author.NOBODY)
    word["form"], parts[heir] = forms[heir], word
    place = sentence.rows.index(word)
    sentence.rows[place : place + 1] = parts
    return parts


def _merge_words(sentence: Sentence, words: list[Row], form: str) -> Row:
    """The highest word stays, in the place of the first, and takes the others' dependents."""
    survivor = min(words, key=sentence.depth)
    place = sentence.rows.index(words[0])
    merged_ids = {word["id"] for word in words}
    for word in words:
        sentence.rows.remove(word)
    _merge_misc(words, survivor)
    sentence.rows.insert(place, survivor)
    survivor["form"], survivor["lemma"] = form, "_"
    if old_edges := edges(survivor):
        set_edges(survivor, [edge for edge in old_edges if edge[0] not in merged_ids])
    redirect(sentence, dict.fromkeys(merged_ids, survivor["id"]))
    return survivor


def _merge_misc(words: list[Row], survivor: Row) -> None:
    """Of two values of an attribute, the survivor's stays, unless the two can be run together."""
    for name, separator in _RUN_TOGETHER.items():
        values = [each.partition("=")[2] for word in words for each in word.take_misc(name)]
        if values:
            survivor.misc += [f"{name}={separator.join(values)}"]
    for word in words:
        taken = {attribute.partition("=")[0] for attribute in survivor.misc} | _OF_AN_ARC
        survivor.misc += [each for each in word.misc if each.partition("=")[0] not in taken]


def _collapse(sentence: Sentence, token: Token) -> Row:
    sentence.rows.remove(token.row)
    word = _merge_words(sentence, token.words, token.row["form"])
    word.misc += [each for each in token.row.misc if each not in word.misc]
    return word


def _new_multiword(sentence: Sentence, tokens: list[Token]) -> Row:
    """Puts one multiword token over the words of these tokens."""
    form = "".join(token.row["form"] + token.space_after for token in tokens).rstrip(" ")
    if len(form.split()) > 1:
        raise InputError(f"a multiword token cannot hold a space, as “{form}” would")
    words = [word for token in tokens for word in token.words]
    row = _new_row(words[0], "", form)
    row.misc = _take_token_attributes(tokens)
    sentence.rows.insert(sentence.rows.index(tokens[0].row), row)
    for token in tokens:
        if token.row.is_multiword:
            row.misc += [each for each in token.row.misc if each not in row.misc]
            sentence.rows.remove(token.row)
    _set_range(Token(row, words))
    return row


def _starts_of(pieces: list[str], form: str) -> list[int] | None:
    """Where each piece starts in the form, or None if they do not spell it."""
    form, starts, end = unicodedata.normalize("NFC", form), [], 0
    for piece in (unicodedata.normalize("NFC", each) for each in pieces):
        start = len(form) - len(form[end:].lstrip())
        if not form.startswith(piece, start):
            return None
        starts.append(start)
        end = start + len(piece)
    return starts if end == len(form) else None


def _share_out(whole: Row, pieces: list[Row], starts: list[int]) -> None:
    """Gives the tokens `pieces` the attributes of the one token that they were."""
    offsets = _token_range(whole)
    whole.take_misc(*_WITHIN_TOKEN)
    pieces[-1].misc += whole.take_misc(*_AFTER_TOKEN)
    pieces[0].misc += [each for each in whole.misc if each not in pieces[0].misc]
    form = unicodedata.normalize("NFC", whole["form"])
    for piece, next_start in zip(pieces, starts[1:], strict=False):
        if not form[next_start - 1].isspace():
            piece.misc += [NO_SPACE]
    if offsets and offsets[1] - offsets[0] == len(form):
        for piece, start in zip(pieces, starts, strict=True):
            start += offsets[0]
            piece.misc += [f"TokenRange={start}:{start + len(piece['form'])}"]


def _take_token_attributes(tokens: list[Token]) -> list[str]:
    """Removes them from these adjacent tokens, and returns those of one token that spans all."""
    first, last = tokens[0].row, tokens[-1].row
    first_range, last_range = _token_range(first), _token_range(last)
    attributes = first.take_misc(*_BEFORE_TOKEN) + last.take_misc(*_AFTER_TOKEN)
    if first_range and last_range:
        attributes.append(f"TokenRange={first_range[0]}:{last_range[1]}")
    for token in tokens:
        token.row.take_misc(*_TOKEN_ATTRIBUTES)
    return attributes


def _token_range(row: Row) -> tuple[int, int] | None:
    match = _TOKEN_RANGE.search(row["misc"])
    return (int(match[1]), int(match[2])) if match else None
