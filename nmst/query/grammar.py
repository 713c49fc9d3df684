"""From the text of a request to a `Request`."""

import re
import unicodedata
from dataclasses import replace
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from nmst.errors import UsageError
from nmst.query.request import (
    ANY,
    Block,
    Clause,
    Comparison,
    Edge,
    Feature,
    Meta,
    Node,
    Position,
    Relation,
    Request,
    Values,
)

MAX_CLAUSES = 200

_GRAMMAR = r"""
request: clauses block*
block: (PATTERN | WITH | WITHOUT) "{" clauses "}"
clauses: (_clause | ";")*
_clause: node | edge | relation | comparison | meta

node: NAME features ("|" features)*
features: "[" (feature ("," feature)*)? "]"
feature: KEY             -> has
       | "!" KEY         -> lacks
       | KEY SIGN values -> has_value

edge: NAME arrow (NAME | STAR) | STAR arrow NAME
arrow: "->"                           -> any_label
     | "-[" [LABEL_MODE] values "]->" -> labels

relation: NAME POSITION NAME
comparison: NAME "." KEY SIGN NAME "." KEY
meta: META SIGN values

values: _value ("|" _value)*
_value: WORD | STRING | REGEX | SLASHED

PATTERN: "pattern"
WITH: "with"
WITHOUT: "without"
STAR: "*"
SIGN: "=" | "<>"
POSITION.2: /->>|<<|<(?!>)/
LABEL_MODE.2: /\^|1\s*(=|<>)/
META.2: /meta\.[^\s=<>!;{}]+/
NAME: /[^\W\d]\w*/
KEY: /\w+(\[\w+\])?/
WORD: /[^\s,;|=<>!*^%"\/\[\]{}]+/
STRING: /"(\\.|[^"\\])*"/
REGEX.2: /re"(\\.|[^"\\])*"/
SLASHED: /\/(\\.|[^\/\\])+\/(i\b)?/

%ignore /\s+/
%ignore /%[^\n]*/
"""

_POSITIONS = {"->>": Position.ANCESTOR, "<": Position.JUST_BEFORE, "<<": Position.BEFORE}
_EXPECTED = {
    "NAME": "a name", "KEY": "a feature", "WORD": "a value", "SIGN": "'=' or '<>'",
    "POSITION": "'->>' or '<' or '<<'", "PATTERN": "pattern", "WITH": "with", "WITHOUT": "without",
}  # fmt: skip
_VALUE_STARTS = ('re"', '"', "/")

# What the grammar lacks. If one of these matches where parsing stopped, it is the cause.
_UNSUPPORTED = {
    r"\bglobal\s*\{": "Grew's global blocks are not supported",
    r"\b(commands|rule\s+\w+|package\s+\w+|strat\s+\w+)\s*\{": "Grew's rewriting is not supported",
    r"\b(delta|length)\s*\(": "Grew's delta() and length() are not supported",
    r"\w+\s*:\s*[\w*]+\s*-": "Grew's named edges (e: X -> Y) are not supported",
    r"\w\$": "Grew's non-injective names (X$) are not supported",
    r"><": "Grew's crossing edges (><) are not supported",
    r"\w\s*>>?": "Grew's > and >> are not supported; swap the names, and write < or <<",
    r"\w\.\w+\s*(<=?(?!>)|>=?)": "Grew's ordering of values (X.f < Y.f) is not supported",
    r"(?<!meta)\.\w+\s*(=|<>)\s*(re\"|[\"/\d]|\w+\b(?!\.)\s*.?)": (
        "Grew's X.lemma = value is not supported; write X [lemma=value]"
    ),
    r"-\[[^\]]*[=,!<]": "of Grew's edge features, only 1= is supported; write the whole label",
    r"=\s*\*": "Grew's feature=* is not supported; write the feature alone, as in X [Number]",
    r"!\s*meta\.|meta\.\w+\s*([;}]|$)": "Grew's test for a comment's presence is not supported",
    r"\](\s+->|\s*-\[|\s*<)|(->|<)\s*\w+\s*\[": "a word's features need their own clause",
    r"!=": "write <> for 'is not'",
}


class _Refusal(Exception):
    def __init__(self, cause: str, token: Token):
        self.cause, self.position = cause, token.start_pos or 0


def parse_request(text: str) -> Request:
    """Raises UsageError with the position and the cause."""
    if not isinstance(text, str):
        raise UsageError(f"the request must be a string, not a {type(text).__name__}")
    if re.search("[\ud800-\udfff]", text):
        raise UsageError("the request is not valid Unicode")
    text = unicodedata.normalize("NFC", text)
    try:
        request: Any = _parser().parse(text)
    except _Refusal as refusal:
        raise _error(text, refusal.position, refusal.cause) from None
    except UnexpectedInput as error:
        is_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        position = len(text.rstrip()) if is_end else error.pos_in_stream or 0
        raise _error(text, position, _cause(text, position, error)) from None
    if not request.clauses:
        raise UsageError("the request is empty; try 'X [upos=VERB]'")
    if len(request.clauses) > MAX_CLAUSES:
        raise UsageError(f"a request may have {MAX_CLAUSES} clauses at most")
    return request


def feature_key(written: str) -> str:
    """Grew writes `Number[psor]` as `Number__psor`."""
    return re.sub(r"(?<=[^_])__([^\W_]+)$", r"[\1]", written)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="request", parser="lalr", transformer=_Builder())


def _error(text: str, position: int, cause: str) -> UsageError:
    lines = text[:position].split("\n")
    line = f"line {len(lines)}, " if "\n" in text.strip() else ""
    return UsageError(f"in the request at {line}column {len(lines[-1]) + 1}: {cause}")


def _cause(text: str, position: int, error: Any) -> str:
    for pattern, cause in _UNSUPPORTED.items():
        if any(match.start() <= position <= match.end() for match in re.finditer(pattern, text)):
            return cause
    accepted = error.interactive_parser.accepts()
    rest = text[position:].strip()
    if "STRING" in accepted and rest.startswith(_VALUE_STARTS):
        return "this value is never closed"
    terminals = {terminal.name: terminal.pattern for terminal in _parser().terminals}
    expected = [_EXPECTED[name] for name in _EXPECTED if name in accepted]
    expected += sorted(
        repr(terminals[name].value)
        for name in (accepted & terminals.keys()) - _EXPECTED.keys()
        if terminals[name].type == "str"
    )
    found = repr(rest.split()[0][:20]) if rest else "the end"
    hint = ' (a value with punctuation needs "quotes")' if "WORD" in accepted else ""
    return f"found {found}, but expected {' or '.join(expected)}{hint}"


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """Each method gets the parts of the grammar's rule of its name."""

    def request(self, bare: tuple[Clause, ...], *blocks: tuple[str, tuple[Clause, ...]]) -> Request:
        pattern, filters = bare, []
        for keyword, clauses in blocks:
            if keyword == "pattern":
                pattern += clauses
            else:
                filters.append(Block(clauses, negated=keyword == "without"))
        return Request(Block(pattern), tuple(filters))

    def block(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    clauses = features = block

    def node(self, name: Token, *alternatives: tuple[Feature, ...]) -> Node:
        return Node(str(name), alternatives)

    def has(self, key: Token) -> Feature:
        return Feature(feature_key(key), ANY)

    def lacks(self, key: Token) -> Feature:
        return Feature(feature_key(key), None)

    def has_value(self, key: Token, sign: Token, values: Values) -> Feature:
        return Feature(feature_key(key), replace(values, negated=sign == "<>"))

    def edge(self, head: Token, labels: Values, dependent: Token) -> Edge:
        ends = [None if end == "*" else str(end) for end in (head, dependent)]
        if any(label.startswith("E:") for label in labels.literals):
            raise _Refusal("Grew's E: labels are not supported; use --enhanced", head)
        return Edge(ends[0], ends[1], labels)

    def any_label(self) -> Values:
        return ANY

    def labels(self, mode: Token | None, values: Values) -> Values:
        if mode is None:
            return values
        return replace(values, negated=not mode.endswith("="), ignores_subtype=mode[0] == "1")

    def relation(self, left: Token, position: Token, right: Token) -> Relation:
        return Relation(str(left), str(right), _POSITIONS[position])

    def comparison(
        self, left: Token, left_key: Token, sign: Token, right: Token, right_key: Token
    ) -> Comparison:
        keys = feature_key(left_key), feature_key(right_key)
        return Comparison(str(left), keys[0], str(right), keys[1], equal=sign == "=")

    def meta(self, key: Token, sign: Token, values: Values) -> Meta:
        return Meta(key.removeprefix("meta."), replace(values, negated=sign == "<>"))

    def values(self, *tokens: Token) -> Values:
        literals = [_literal(token) for token in tokens if token.type in ("WORD", "STRING")]
        patterns = [_pattern(token) for token in tokens if token.type in ("REGEX", "SLASHED")]
        return Values(frozenset(literals), tuple(patterns))


def _literal(token: Token) -> str:
    if token.type == "STRING":
        return re.sub(r'\\(["\\])', r"\1", token[1:-1])
    if len(token) > 2 and token[0] in "'“„‘" and token[-1] in "'”“’":
        raise _Refusal('a value is quoted with straight double quotes: "..."', token)
    return str(token)


def _pattern(token: Token) -> re.Pattern[str]:
    if token.type == "SLASHED":
        source, _, flags = token[1:].rpartition("/")
    else:
        source, flags = token[3:-1], ""
        if {r"\|", r"\("} & set(re.findall(r"\\.", source)):  # Python would read them as letters
            cause = r"Grew's \| and \( are not supported; write (a|b), or [|] for the character"
            raise _Refusal(cause, token)
    try:
        return re.compile(source, re.IGNORECASE if flags else re.NOFLAG)
    except (re.error, OverflowError, RecursionError) as error:
        cause = f"bad regular expression: {getattr(error, 'msg', error)}"
        raise _Refusal(cause, token) from None
