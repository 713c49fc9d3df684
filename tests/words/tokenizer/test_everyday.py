import random
import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmst.bundles.bundle import Bundle
from nmst.words.cleaning import CleanText, clean
from nmst.words.tokenizer import Tokenizer
from nmst.words.tokenizer.characters import LINK, describe
from nmst.words.tokenizer.lines import find_line_breaks
from nmst.words.tokenizer.links import merge_links
from tests.columns import word_rows
from tests.words.tokenizer.treebanks import (
    convert,
    demo_tokenizer,
    forms_of,
    random_sentences,
    rebuilt,
    treebank,
    words_of,
)


def breaks_of(text):
    return find_line_breaks(describe(text), np.array([len(text)]), [], has_spaces=True)


@pytest.mark.parametrize("width", [33, 40, 72, 120])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_no_break_in_wrapped_text_is_meant(width, newline):
    words = ["a", "the", "Marie", "Curie.", "1932", "extraordinary,"]
    lines = textwrap.wrap(" ".join(random.Random(width).choices(words, k=500)), width)
    assert breaks_of(newline.join(lines)).is_meant.tolist() == [False] * (len(lines) - 1)


def test_a_break_is_meant_where_the_next_word_had_room():
    assert breaks_of("Two words\nAnd then a line that is a good deal longer").is_meant.tolist() == [
        True
    ]


@pytest.mark.parametrize("markers", ["- -", "• •", "a. b.", "1) 2)", "(iv) (v)", "1.1. 1.2."])
def test_each_item_of_a_list_is_a_sentence(markers):
    items = [f"{marker} We paint the van" for marker in markers.split()]
    found = forms_of(convert("\n".join(["Do this:", *items])))
    assert ["".join(forms) for forms in found] == ["Dothis:", *(i.replace(" ", "") for i in items)]


@pytest.mark.parametrize(
    "name", ["example.org", "bbc.co.uk", "spiegel.de", "t.co.uk/a?b=1", "#Año2024", "@a_b9"]
)
def test_names_on_the_web_stay_whole(name):
    assert forms_of(convert(f"Look at {name}, Maria.", "lines"))[0][2:4] == [name, ","]


@pytest.mark.parametrize("text", ["home.in", "e.g.", "p.ex.", "#1", "C#", "3.14"])
def test_other_things_are_no_such_names(text):
    characters = describe(text)
    merge_links(characters, demo_tokenizer().segmenter.featurizer.short_words)
    assert LINK not in characters.kinds


@given(st.text("ab \n\u00ad\u200b\ufb01\ufeff", max_size=12))
def test_every_visible_character_keeps_a_place(text):
    view, size = CleanText.of(text), len(clean(text))
    starts, ends = view.spans(np.arange(size), np.arange(size) + 1)
    pieces = dict.fromkeys(zip(starts.tolist(), ends.tolist(), strict=True))
    assert "".join(text[start:end] for start, end in pieces) == text


def test_invisible_characters_and_ligatures_change_no_analysis(cli, tiny_model):
    plain = "We can't find the children. It is fine."
    odd = "\u200eWe ca\u00adn't \ufb01nd the chil\u00addren\u200b. It is \ufb01ne."
    flags = "parse", "--from", "text", "-m", tiny_model("joint")
    outputs = [cli(*flags, stdin=text.encode()).stdout for text in (plain, odd)]
    assert rebuilt(outputs[1]) == odd
    assert word_rows(clean(outputs[1])) == word_rows(outputs[0])
    assert [row[2] for row in word_rows(outputs[1])[0]] == [r[2] for r in word_rows(outputs[0])[0]]


def test_plain_text_teaches_an_abbreviation():
    rng, names, words = random.Random(0), ["Ana", "Bo", "Cyril", "Dana"], ["we", "saw", "met", "it"]
    gold = [[s[0].title(), *s[1:]] for s in random_sentences([*words, *names, "Dr."], 80, 0)]

    def sentence():
        inner = [*rng.choices(words, k=2), f"Insp. {rng.choice(names)}", rng.choice(words)]
        return " ".join(inner).capitalize()[:3] + " ".join(inner)[3:] + "."

    train, paragraphs = treebank(gold), [f"{sentence()} {sentence()}" for _ in range(200)]
    tokenizer = Tokenizer.train(train, train, 1, paragraphs=paragraphs)
    assert forms_of(convert("We met Insp. Bo. It saw it.", "text", tokenizer)) == [
        ["We", "met", "Insp.", "Bo", "."],
        ["It", "saw", "it", "."],
    ]


def test_a_line_may_be_wrapped_inside_a_word_where_there_are_no_spaces():
    words = ["中国", "山川", "月", "火水木", "日本語", "人"]
    train = treebank(random_sentences(words, 60, 0, "。"), lambda *_: False)
    tokenizer, unseen = Tokenizer.train(train, train, 1), random_sentences(words, 9, 1, "。")
    text = "\r\n".join(textwrap.wrap("".join(map("".join, unseen)), 11))
    output = convert(text, "text", tokenizer)
    assert "SpacesInToken" in output
    assert (forms_of(output), rebuilt(output)) == (unseen, text)
    assert forms_of(convert("月中\n国人。", "text", tokenizer)) == [["月", "中国", "人", "。"]]


def test_a_host_is_expanded_again_where_a_sign_shows_a_joint():
    stems = ["could", "would", "did", "has"]
    words = [f"{stem}{end}={stem}+{end}" for stem in stems for end in ("n't", "'ve")]
    words += [f"ha{stem}=ha+{stem}" for stem in ("bayit", "melekh", "ir", "sefer")]
    train = treebank(random_sentences([*words, 'b"or=b+"+or', "go"], 60, 0), lambda *_: True)
    output = convert("shouldn't've ha\"bayit", "tokens", Tokenizer.train(train, train, 1))
    assert words_of(output) == [["should", "n't", "'ve", "ha", '"', "bayit"]]


def test_fine_tuning_teaches_new_tokens_and_keeps_the_old():
    old, text = (
        Bundle.load(None).tokenizer,
        "We can't see the well-known zorp. Gonna go, Dr. Smith.",
    )
    assert "well-known" not in forms_of(convert(text, "text", old))[0]
    new = treebank([["A", "well-known", noun, "imma=i+mma", "go", "."] for noun in ("cat", "dog")])
    tuned = Tokenizer.train(new, new, 1, old=old)
    assert words_of(convert(text + " Then imma go.", "text", tuned)) == [
        ["We", "ca", "n't", "see", "the", "well-known", "zorp", "."],
        ["Gon", "na", "go", ",", "Dr.", "Smith", "."],
        ["Then", "i", "mma", "go", "."],
    ]
