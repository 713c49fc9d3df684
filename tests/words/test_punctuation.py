from dataclasses import replace

import pytest

from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.words.cleaning import clean, cleaned_columns
from nmst.words.punctuation import MarkKind, StandIns, mark_kind
from tests.columns import word_rows
from tests.words.spaced import conllu_of, sentences_of


@pytest.mark.parametrize(
    ("marks", "kind"),
    [
        ("« » ‹ › „ “ ” ‚ 「 』 〝 ＂ ❝ `` ''", MarkKind.QUOTE),
        ("( ［ 【 《 ⟨ ¿ ¡", MarkKind.OPENING),
        (") ］ 】 》 ⟩", MarkKind.CLOSING),
        ("- -- – — ―  —— 〜", MarkKind.DASH),
        (". 。 । ։ ۔ ።", MarkKind.STOP),
        ("? ？ ؟ ‽ ?! ⁇", MarkKind.QUESTION),
        ("! ！ ‼ !!!", MarkKind.EXCLAMATION),
        (", ， 、 ،", MarkKind.COMMA),
        ("; ؛ ；", MarkKind.SEMICOLON),
        ("… …… ...", MarkKind.ELLIPSIS),
        ("• ‣ †", MarkKind.BULLET),
        ("a 1 % ‰ & # @ / * § $ + :) ;-) a. 😀", None),
    ],
)
def test_kinds_of_marks(marks, kind):
    assert {mark: mark_kind(mark) for mark in marks.split()} == dict.fromkeys(marks.split(), kind)


@pytest.mark.parametrize(
    ("known", "written", "seen"),
    [
        ('. " a', "« a » . §", '" a " . §'),
        ("“ ” 「 」", "« a » „", "“ a “ “"),
        ("`` '' , \"", "a » a « , « a » a", "a `` a '' , `` a '' a"),
        ("`` ''", "a^ « a »^ a", "a '' a `` a"),
        ("`` ''", "a «", "a ''"),
        ("( )", "‹ a ›", "( a )"),
        ("« »", '" a "', "« a »"),
        ("- , -- ( [", "— • ‑ 【 ［ ¿", "-- -- - ( [ ("),
        ("， 。 、", ", . ? ; —", "， 。 。 ， ，"),
        ("» « —", "« a — a", "« a — a"),
        ("a", "« a — a", "« a — a"),
    ],
)
def test_an_unknown_mark_is_seen_as_a_known_one_of_its_kind(known, written, seen):
    stand_ins = StandIns(Vocab(Strings.from_list(known.split())))
    forms = stand_ins.applied(sentences_of("a", written, written)).column("form").to_list()
    assert forms == ["a", *seen.split(), *seen.split()]


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("&amp;", "&"),
        ("AT&amp;T", "AT&T"),
        ("&#8217;s", "’s"),
        ("&#10;", "&#10;"),
        ("R&D;", "R&D;"),
    ],
)
def test_entities_are_unescaped(written, seen):
    sentences = sentences_of(written)
    cleaned = sentences.with_columns(cleaned_columns(sentences, "form"))
    assert cleaned.column("form").to_list() == [seen]


def test_the_english_model_takes_foreign_marks_for_punctuation(cli):
    output = cli("parse", stdin=conllu_of("He said ： « Tom &amp; I （ both ） left 。 »")).stdout
    rows = word_rows(output)[0]
    assert [row[1] for row in rows if row[3] == "PUNCT"] == list("：«（）。»")
    assert [row[2] for row in rows if row[3] == "PUNCT"] == list("：«（）。»")
    assert rows[5][1:4] == ["&amp;", "&", "CCONJ"]


def test_a_column_is_cleaned_as_running_text_is():
    words = [f"a{chr(code)}b" for code in range(0xA1, 0xFFFF) if not 0xD800 <= code < 0xE000]
    sentences = replace(sentences_of("a"), columns={"form": Strings.from_list(words)})
    assert cleaned_columns(sentences, "form")["form"].to_list() == list(map(clean, words))
