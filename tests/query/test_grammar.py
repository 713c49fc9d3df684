import re

import pytest

from nmst.errors import UsageError
from nmst.query.grammar import parse_request


def test_the_keyword_the_braces_and_semicolons_may_be_left_out():
    full = parse_request("pattern { V [lemma=be]; V -> X; } without { X -> * } pattern { V < X }")
    assert parse_request("V[lemma=be] % a comment\nV->X\nV<X without{X->*}") == full
    assert full.pattern.names == ["V", "X"]


@pytest.mark.parametrize(
    ("request_text", "message"),
    [
        ("", "the request is empty"),
        ("X [upos=VERB", "column 13: found the end, but expected ',' or ']'"),
        ("X [form=,]", "column 9: found ',]', but expected a value (a value with punctuation"),
        ('X [form="a]', "column 9: this value is never closed"),
        ("X [lemma='be']", "column 10: a value is quoted with straight double quotes"),
        ('X [lemma=re"(a"]', "column 10: bad regular expression: missing )"),
        ("pattern { X [] }\nwitout { X -> Y }", "line 2, column 1: found 'witout', but expected"),
        ("X [upos!=VERB]", "column 8: write <>"),
        ("X -[obj]-> Y [upos=NOUN]", "column 14: a word's features need their own clause"),
        ("global { is_projective }", "global blocks are not supported"),
        ("e: X -> Y", "named edges"),
        ("X -> Y; delta(X,Y) = 2", "delta()"),
        ("X >> Y", "> and >> are not supported"),
        ("X$ []", "non-injective names"),
        ('X []; X.lemma = "be"', "write X [lemma=value]"),
        ("X.Person < Y.Person", "ordering of values"),
        ("X -[1=nsubj, 2=pass]-> Y", "edge features"),
        ("X -[E:nsubj]-> Y", "use --enhanced"),
        ("X [lemma=*]", "feature=*"),
        (r'X [lemma=re"a\|b"]', r"Grew's \| and \( are not supported"),
        ("X [];" * 201, "200 clauses at most"),
    ],
)
def test_a_bad_request_gets_its_position_and_the_cause(request_text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        parse_request(request_text)
