"""Text as people find it. What is tested here holds for any model, however little it knows."""

import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmst.formats.text.spaces import WHITE_SPACE
from nmst.words.tokenizer import Tokenizer
from tests.words.tokenizer.treebanks import (
    convert,
    demo_tokenizer,
    forms_of,
    random_sentences,
    rebuilt,
    treebank,
)


def sentences_of(text, tokenizer=None):
    """Each with its tokens parted by spaces. The text must also be rebuilt from the output."""
    output = convert(text, "text", tokenizer)
    assert rebuilt(output) == text
    return [" ".join(forms) for forms in forms_of(output)]


@pytest.mark.parametrize(
    ("opening", "closing"),
    ["“”", "„“", "«»", "»«", "””", "「」", "‹›", ("« ", " »"), ("«\u202f", "\u202f»")],
)
def test_every_style_of_quotation_marks_is_cut_as_the_plain_one(opening, closing):
    text = "We paint the van. {}It is late.{} We can go."
    plain = sentences_of(text.format('"', '"'))
    assert plain == ["We paint the van .", '" It is late . "', "We can go ."]
    expected = "\n".join(plain).replace('"', "{}").format(opening.strip(), closing.strip())
    assert sentences_of(text.format(opening, closing)) == expected.split("\n")


@pytest.mark.parametrize("mark", "—–―¿¡")
def test_a_mark_that_opens_a_word_is_a_token(mark):
    assert sentences_of(f"{mark}Maria is late.") == [f"{mark} Maria is late ."]


def test_a_closing_bracket_stays_with_its_sentence():
    assert not any(s.startswith(")") for s in sentences_of("( It is late. ) We paint the van."))


def test_no_sentence_ends_inside_a_spaced_ellipsis():
    assert any(". . ." in s for s in sentences_of("We paint . . . The van is late."))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is <b>late</b>.", "It is <b> late </b> ."),
        ('It is <a href="x y">late</a>.', 'It is <a href="x y"> late </a> .'),
        ("It is ~~late~~ ***cold***.", "It is ~~ late ~~ *** cold *** ."),
        ("**It is late.** _It_ is cold.", "** It is late . **|_ It _ is cold ."),
        ("<p>It is late</p><p>We go</p>", "<p> It is late </p>|<p> We go </p>"),
        ("## The van\nit is late.", "## The van|it is late ."),
        (">It is late.", "> It is late ."),
        ("We paint [the van](http://a.b/c_d).", "We paint [ the van ] ( http://a.b/c_d ) ."),
        ("We go &amp; paint.", "We go &amp; paint ."),
        ("We&nbsp;go.", "We &nbsp; go ."),
        ("We go to **www.a.org**.", "We go to ** www.a.org ** ."),
        ("We go to http://a.b/_c_/d.", "We go to http://a.b/_c_/d ."),
        ("We paint van_id.", "We paint van_id ."),
        ("We go.\n\n---\n\nIt is late.", "We go .|--- It is late ."),
        ("<div>\n\nWe go.\n\n</div>\n", "<div> We go . </div>"),
        ("<br>", "<br>"),
    ],
)
def test_markup_is_no_part_of_a_word_and_no_sentence(text, expected):
    assert sentences_of(text) == expected.split("|")


def test_a_comparison_is_no_tag():
    assert "< b" in sentences_of("It is a <b or c> d.")[0]


@pytest.mark.parametrize(
    "markers", ["1. 2. 3.", "a) b) c)", "(i) (ii) (iii)", "9.) 10.) 11.)", "• • •", "II. III. IV."]
)
def test_each_item_of_a_list_on_one_line_is_a_sentence(markers):
    items = [f"{marker} We paint the van" for marker in markers.split()]
    found = sentences_of(" ".join(items))
    assert [s.replace(" ", "") for s in found] == [item.replace(" ", "") for item in items]


@pytest.fixture(scope="module")
def hyphenating():
    words = ["development", "well", "known", "long", "term", "well-known", "and", "pre-"]
    train = treebank(random_sentences(words, 60, 0) + [["long", "pre-", "and", "term", "."]] * 5)
    return Tokenizer.train(train, None, 1)


@pytest.mark.parametrize("line_break", ["\n", "\r\n", " \n  "])
@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("develop-", "ment", "development"),
        ("photo-", "synthesis", "photosynthesis"),
        ("well-", "known", "well-known"),
        ("well-", "Known", "well-Known"),
        ("pre-", "and", "pre- and"),
        ("develop\u00ad", "ment", "develop\u00adment"),
    ],
)
def test_a_word_that_is_broken_over_a_line(hyphenating, left, right, expected, line_break):
    assert sentences_of(f"term {left}{line_break}{right}.", hyphenating) == [f"term {expected} ."]


def test_a_break_inside_a_number_cuts_nothing_where_there_are_no_spaces():
    words = ["中国", "山川", "2007", "火水木", "年"]
    train = treebank(random_sentences(words, 60, 0, "。"), lambda *_: False)
    assert sentences_of("中国20\n07年。", Tokenizer.train(train, None, 1)) == ["中国 2007 年 。"]


PIECES = [
    *'<>*_`#|[]()-.&;"«»•\n\n  ',
    "<b>",
    "</p>",
    "**",
    "&amp;",
    "1. ",
    "2. ",
    "a",
    "We",
    "```",
]
PIECES += ["](x)", "\u00ad", "\ufb01", "www.a.org", "@", "---", "-\n", "can't", "&nbsp;", "\r"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["text", "lines"]))
def test_any_mixture_can_be_rebuilt(pieces, format):
    text = "".join(pieces)
    assert rebuilt(convert(text, format)) == (text if text.strip() else "")


@pytest.mark.parametrize(
    "piece",
    [
        "shop0.example.com/item,",
        ".com/a",
        "://a",
        "awww.a",
        "a@",
        "<a ",
        "[a](",
        "*a ",
        "1. ",
        "a-\n",
        "|",
    ],
)
def test_time_grows_in_proportion_to_the_text(piece):
    def seconds(size):
        text = piece * (size // len(piece))
        start = time.process_time()
        convert(text, "text", demo_tokenizer())
        return time.process_time() - start

    seconds(100)
    assert seconds(48_000) < 40 * seconds(4000) + 0.05  # a square would be 144 times


def test_white_space_is_what_python_takes_for_it():
    spaces = {chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()}
    assert set(WHITE_SPACE) == spaces | {"\ufeff"}
