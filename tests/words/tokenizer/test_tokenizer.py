import logging
import re
import unicodedata

import numpy as np
import pytest

from nmst import archive
from nmst.core.spelling import fold
from nmst.core.strings import Strings
from nmst.errors import InputError
from nmst.formats.conll.reader import read_bytes
from nmst.words.tokenizer import Tokenizer
from tests.paths import DEMO_TRAIN
from tests.words.tokenizer.treebanks import (
    convert,
    demo_tokenizer,
    forms_of,
    random_sentences,
    rebuilt,
    spaced_words_tokenizer,
    treebank,
    words_of,
)

STORY = """We can't find the "keys". Dr. Novak works in the café. It's cold in the kitchen."""


def test_learns_its_treebank():
    gold = DEMO_TRAIN.read_text("utf-8")
    text = " ".join(re.findall(r"^# text = (.*)", gold, re.MULTILINE))
    assert words_of(convert(text)) == words_of(gold)


def test_cuts_new_text():
    assert words_of(convert("We can't paint the van. It's late, Maria.")) == [
        ["We", "ca", "n't", "paint", "the", "van", "."],
        ["It", "'s", "late", ",", "Maria", "."],
    ]


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("'", "’").replace('"k', "“k").replace('"', "”"),
        lambda text: text.replace("'", "ʼ"),
        lambda text: unicodedata.normalize("NFD", text),
        *(lambda text, s=s: text.replace(" ", s) for s in ["\n", "\r\n", "\t", "\xa0", "   "]),
    ],
)
def test_typography_changes_no_decision(respell):
    output = convert(respell(STORY))
    assert words_of(fold(output)) == words_of(convert(STORY))
    assert "".join(map("".join, words_of(output))) == "".join(respell(STORY).split())


@pytest.mark.parametrize(
    "whole",
    [
        "https://example.org/wiki/Köln_(city)?a=1&b=2,3#top",
        "www.example.co.uk/a-b",
        "j.o'neil+x@mail.ex-ample.org",
        "👨‍👩‍👧",
        "👍🏽",
        "🇨🇿",
        "❤️",
        "1️⃣",
    ],
)
def test_links_and_emoji_stay_whole(whole):
    for line in (f"Look at {whole}.", f"({whole}), then", whole):
        assert whole in forms_of(convert(line, "lines"))[0]


def test_emoji_part_from_their_neighbours():
    assert forms_of(convert("good👍🏽🇨🇿🇭🇺day", "lines")) == [["good", "👍🏽", "🇨🇿", "🇭🇺", "day"]]


def test_learns_a_script_without_spaces():
    words = ["山川", "月", "火水木", "金土", "日本語", "の", "を", "たべる", "カメラ", "人"]
    train = treebank(random_sentences(words, 100, 0, "。"), lambda *_: False)
    tokenizer = Tokenizer.train(train, train, 1)
    unseen = random_sentences(words, 20, 1, "。")
    for between in ("", " "):
        assert forms_of(convert(between.join(map("".join, unseen)), "text", tokenizer)) == unseen
    line = convert("山川https://example.org/aを", "lines", tokenizer)
    assert forms_of(line) == [["山川", "https://example.org/a", "を"]]


def test_learns_words_that_hold_a_space():
    for text in ("toi la sinh vien o ha noi.", "toi la sinh\r\nvien o ha  noi."):
        output = convert(text, "text", spaced_words_tokenizer())
        assert forms_of(output) == [["toi", "la", "sinh vien", "o", "ha noi", "."]]
        assert rebuilt(output) == text
    line = convert("sinh vien", "tokens", spaced_words_tokenizer())
    assert forms_of(line) == [["sinh", "vien"]]


def test_spacing_can_come_from_the_text_comments_alone():
    train = read_bytes(DEMO_TRAIN.read_bytes().replace(b"SpaceAfter=No", b"_"))
    assert words_of(convert("It is cold.", "text", Tokenizer.train(train, train, 1))) == [
        ["It", "is", "cold", "."]
    ]


def test_without_spacing_there_is_no_tokenizer(caplog):
    train = treebank([["a", "b", "."]], lambda *_: True)
    with caplog.at_level(logging.INFO):
        assert Tokenizer.train(train, train, 1) is None
    assert "no spacing information" in caplog.text


@pytest.fixture(scope="module")
def expanding():
    verbs = [f"{verb}se={verb}+se" for verb in ("dar", "lavar", "quedar", "llamar", "tomar")]
    clitics = [f"wa{noun}=wa+{noun}" for noun in ("kitab", "bayt", "qalam", "nur", "bahr")]
    words = ["del=de+el", "au=à+le", "papel", "clase", "base", "casa", "hablar", *verbs, *clitics]
    sentences = random_sentences(words, 60, 0)
    sentences += [["il", "parle", "des=de+les", "chats"], ["il", "mange", "des", "chats"]] * 3
    train = treebank(sentences, lambda *_: True)
    return Tokenizer.train(train, train, 1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("del papel Fidel", "de el papel Fidel"),
        ("Del DEL Au", "De el DE EL À le"),
        ("hablarse Hablarse clase", "hablar se Hablar se clase"),
        ("wacasa", "wa casa"),
        ("il parle des chats", "il parle de les chats"),
        ("il mange des chats", "il mange des chats"),
    ],
)
def test_expands_multiword_tokens_without_spacing(expanding, line, words):
    output = convert(line, "tokens", expanding)
    assert (forms_of(output), words_of(output)) == ([line.split()], [words.split()])


def test_text_needs_a_segmenter(expanding):
    with pytest.raises(InputError, match="--from tokens"):
        convert("del papel", "lines", expanding)


def test_the_smallest_treebank_trains():
    train = treebank([["a", "."]])
    assert forms_of(convert("a.", "text", Tokenizer.train(train, train, 1))) == [["a", "."]]


def test_the_same_seed_gives_the_same_file():
    first = spaced_words_tokenizer().state()
    again = spaced_words_tokenizer.__wrapped__().state()
    assert archive.to_bytes("model", first) == archive.to_bytes("model", again)


def test_survives_saving():
    saved = archive.to_bytes("model", demo_tokenizer().state())
    loaded = archive.from_bytes(saved, "m", "model", Tokenizer.from_state)
    assert convert(STORY, "text", loaded) == convert(STORY)
    assert archive.to_bytes("model", loaded.state()) == saved


def test_arrays_of_the_wrong_size_are_refused():
    names = demo_tokenizer().state().arrays.keys() - {"expander.ambiguous"}
    for name in names:
        state = demo_tokenizer().state()
        array = state.arrays[name]
        state.arrays[name] = array[:-1] if len(array) else np.int32([999])
        with pytest.raises(InputError, match="damaged"):
            archive.from_bytes(archive.to_bytes("m", state), "m", "m", Tokenizer.from_state)


def test_a_saved_expansion_that_would_break_a_line_is_refused():
    state = demo_tokenizer().state()
    *others, last = state.strings("expander.words").to_list()
    state.put_strings("expander.words", Strings.from_list([*others, f"\r{last}"]))
    with pytest.raises(InputError, match="holds a value that no column can"):
        archive.from_bytes(archive.to_bytes("m", state), "m", "m", Tokenizer.from_state)


def test_no_text_is_lost_where_the_network_overflows(monkeypatch):
    tokenizer = demo_tokenizer()
    monkeypatch.setattr(
        "nmst.words.tokenizer.segmenter.Segmenter._logits",
        lambda _, features, atoms: np.full((len(atoms.starts), 3), np.nan, np.float32),
    )
    found = tokenizer.segmenter.segment("Go on.\n\nNow", np.array([8, 11]), by_line=False)
    assert (found.starts.tolist(), found.ends.tolist()) == ([0, 3, 8], [2, 6, 11])
    assert found.offsets.tolist() == [0, 2, 3]
