"""Sentences as the `conllu` library's TokenList, for the Python API."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from itertools import compress
from typing import Any

from conllu import Metadata, Token, TokenList
from conllu.parser import DEFAULT_FIELD_PARSERS, parse_comment_line, parse_nullable_value
from conllu.serializer import serialize_field

from nmst.core.predictions import Predictions
from nmst.core.sentences import CONLLU_COLUMNS, Layout
from nmst.errors import InputError
from nmst.formats.conll.predictions import new_fields
from nmst.formats.conll.reader import read_stream

SOURCE = "<input>"
_PROBABILITIES = ("HeadProb", "LabelProb")
_PARSED_COLUMNS = [pair for pair in enumerate(CONLLU_COLUMNS) if pair[1] in DEFAULT_FIELD_PARSERS]
_WORDS_HINT = "give one string of text, or a list of sentences that are lists of words"


class _EndOfText(TokenList):
    """Nothing follows its last token. The library would write that as an underscore."""

    def serialize(self) -> str:
        return super().serialize().replace("SpacesAfter=_", "SpacesAfter=")


def read_objects(sentences: Iterable[Any]) -> tuple[bytes, Sequence[str], dict[int, Token]]:
    """Text for a string, and else CoNLL-U Plus; its columns; and the token on each line.

    Lone surrogates pass, so that the reader refuses them with their line.
    """
    if isinstance(sentences, str):  # after a byte-order mark of ours, its own are characters
        return f"\ufeff{sentences}".encode(errors="surrogatepass"), CONLLU_COLUMNS, {}
    listed = list(sentences)
    if listed and all(isinstance(token, Mapping) and "form" in token for token in listed):
        listed = [sentences if isinstance(sentences, TokenList) else listed]
    listed = [_token_list(number, sentence) for number, sentence in enumerate(listed, 1)]
    keys = (key for sentence in listed for token in sentence for key in token)
    names = tuple(dict.fromkeys([*CONLLU_COLUMNS, *keys]))
    lines, given = [f"# global.columns = {' '.join(names).upper()}"], dict[int, Token]()
    for number, sentence in enumerate(listed, 1):
        lines += _lines(number, sentence, names)
        given |= dict(enumerate(sentence, len(lines) - len(sentence)))
    return ("\n".join(lines) + "\n").encode(errors="surrogatepass"), names, given


def to_conllu(sentence: Any, number: int, source: str) -> bytes:
    """The ten usual columns of one sentence. The number and the source are for messages."""
    try:
        lines = _lines(number, _token_list(number, sentence), CONLLU_COLUMNS)
    except InputError as error:
        raise InputError(error.cause, source) from None
    return "\n".join([*lines, ""]).encode(errors="surrogatepass")


def _lines(number: int, sentence: TokenList, names: Sequence[str]) -> list[str]:
    """With the blank one at the end."""
    lines = [
        _one_line(f"# {key} = {value}" if value else f"# {key}", number)
        for key, value in sentence.metadata.items()
        if key != "global.columns"
    ]
    for token in sentence:
        fields = (serialize_field(token.get(name)) or "_" for name in names)
        lines.append("\t".join(_one_line(field, number, "\t") for field in fields))
    return [*lines, ""]


def to_token_lists(
    predictions: Predictions, names: Sequence[str], given: Mapping[int, Token]
) -> Iterator[TokenList]:
    sentences, (changed, comments) = predictions.sentences, new_fields(predictions)
    places = {i: changed[name] for i, name in enumerate(sentences.layout.names) if name in changed}
    new_rows = zip(*(column.to_list() for column in places.values()), strict=True)
    drops_empty_nodes = predictions.drops_empty_nodes
    for number, first_line in enumerate(sentences.lines[sentences.offsets[:-1]].tolist()):
        body = sentences.blocks.text(number)[len(sentences.comments.text(number)) :]
        rows = [line.split("\t") for line in body.split("\n")[:-2]]
        is_word = [row[0].strip().isdigit() for row in rows]  # else a multiword token or empty node
        for row in compress(rows, is_word):
            for place, field in zip(places, next(new_rows, ()), strict=True):
                row[place] = field
        tokens = [_token(row, names) for row in rows]
        for line, token in enumerate(tokens if given else (), first_line - is_word.index(True)):
            _restore_attributes(token, given[line])
        if drops_empty_nodes[number]:
            tokens = [token for token in tokens if not _is_empty_node(token)]
        metadata = Metadata()
        for comment in comments.text(number).split("\n")[:-1]:
            metadata.update(parse_comment_line(comment) or [(comment[1:].strip(), None)])
        ends_text = "SpacesAfter=\n" in body or "SpacesAfter=|" in body
        yield (_EndOfText if ends_text else TokenList)(tokens, metadata, names)


def from_conllu(data: bytes) -> list[TokenList]:
    chunks = read_stream([data], SOURCE, Layout())
    return [
        s for chunk in chunks for s in to_token_lists(Predictions(chunk, {}), CONLLU_COLUMNS, {})
    ]


def _is_empty_node(token: Token) -> bool:
    return isinstance(token["id"], tuple) and token["id"][1] == "."


def _restore_attributes(new: Token, old: Mapping[str, Any]) -> None:
    """Put back the caller's own values in FEATS and MISC, which a column cannot always hold."""
    for name in ("feats", "misc"):
        if isinstance(own := old.get(name), dict) and own:
            now = new[name] or {}
            if name == "misc" or now == _attributes(serialize_field(own)):
                kept = {key: own[key] for key in own if key not in _PROBABILITIES}
                new[name] = kept | {key: now[key] for key in _PROBABILITIES if key in now} or None


def _attributes(field: str) -> dict[str, str | None] | None:
    """As the library reads FEATS and MISC, except that a value may hold `=`."""
    if field == "_":
        return None
    parts = (part.partition("=") for part in field.split("|"))
    return {
        k: parse_nullable_value(v) if sign else "" for k, sign, v in parts if k not in ("", "_")
    }


def _token(row: list[Any], names: Sequence[str]) -> Token:
    for place, name in _PARSED_COLUMNS:
        value = _value(name, row[place])
        row[place] = value.copy() if type(value) in (dict, list) else value
    return Token(zip(names, row, strict=True))


@lru_cache(4096)
def _value(name: str, field: str) -> Any:
    if name in ("feats", "misc"):
        return _attributes(field)
    return DEFAULT_FIELD_PARSERS[name]([field], 0)


def _token_list(number: int, sentence: Any) -> TokenList:
    if isinstance(sentence, str | bytes | Mapping | Set) or not isinstance(sentence, Iterable):
        raise InputError(f"sentence {number} is a {type(sentence).__name__}; {_WORDS_HINT}", SOURCE)
    tokens = [
        Token({"id": i, **word} if isinstance(word, Mapping) else {"id": i, "form": word})
        for i, word in enumerate(sentence, 1)
    ]
    if not tokens:
        raise InputError(f"sentence {number} has no words", SOURCE)
    for token in tokens:
        if not isinstance(form := token.get("form"), str) or not form.strip():
            raise InputError(f"sentence {number}: {form!r} is not a word", SOURCE)
    return TokenList(tokens, sentence.metadata if isinstance(sentence, TokenList) else None)


def _one_line(text: str, number: int, also_barred: str = "") -> str:
    if any(character in text for character in "\n\r" + also_barred):
        raise InputError(f"sentence {number}: {text!r} holds a tab or a line break", SOURCE)
    return text
