import contextlib
import io
import re
import tracemalloc
import unicodedata
from itertools import chain, pairwise, repeat

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from udtools.validator import Validator

from nmst.errors import InputError
from nmst.formats.documents import Record
from nmst.formats.text import windows
from nmst.formats.text.windows import PAUSE, WINDOW_CHARACTERS
from nmst.pipeline.documents import DocumentReader
from nmst.pipeline.language import ModelChooser
from nmst.pipeline.models import Models
from nmst.pipeline.ordered import NO_POOL, Pool
from nmst.pipeline.text import read_text
from nmst.pipeline.tokenizing import TextOptions
from nmst.words.tokenizer import Tokenizer
from nmst.words.tokenizer.segmenter import MAX_SENTENCE_TOKENS, Segments
from tests.paths import DEMO_TRAIN
from tests.words.tokenizer.treebanks import (
    convert,
    demo_tokenizer,
    forms_of,
    rebuilt,
    spaced_words_tokenizer,
    tokens_of,
    words_of,
)

FORMATS = ["text", "lines", "tokens"]
POOL = Pool(3)
PIECES = [
    *["We", "can't", "It’s", "cold", "Dr.", "café", "ha noi", "sinh", "vien", "12", "日本", "İ'S"],
    *["http://a.b/c", "a@b.cz", "👍", "🇨", "\u200d", "\u0301", "\u200b", "\xad", "\x1b", "n't"],
    *'.,"_#|\\=',
    *[" ", " ", " ", "\n", "\n", "\r\n", "\r", "\t", "\xa0", "\u2028", "\x85", "\x1c", "\ufeff"],
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map(lambda p: "".join(p).lstrip("\ufeff"))
TOKENIZERS = st.sampled_from([demo_tokenizer, spaced_words_tokenizer])
SENTENCE = "We can't find the keys. "
REPORT = io.StringIO()
VALIDATOR = Validator(lang="ud", level=2, output=REPORT)  # slow to make


def is_blank(text):
    return not text.replace("\ufeff", "").strip()


def split_at(data, cuts):
    bounds = sorted({0, len(data), *(cut % (len(data) + 1) for cut in cuts)})
    return [data[start:end] for start, end in pairwise(bounds)]


def validator_errors(conllu):
    """What the official validator finds at level 2, once each sentence has some tree."""

    def with_arc(match):
        arc = "0\troot" if match[1] == "1" else "1\tdep"
        return f"{match[1]}\t{match[2]}\t_\tX\t_\t_\t{arc}"

    parsed = re.sub(r"(?m)^([0-9]+)\t([^\t]+)(?:\t_){6}", with_arc, conllu)
    start = len(REPORT.getvalue())
    state = VALIDATOR.validate_end(VALIDATOR.validate_file_handle(io.StringIO(parsed)))
    return "" if state.passed() else REPORT.getvalue()[start:]


@contextlib.contextmanager
def small_windows(characters):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "WINDOW_CHARACTERS", characters)
        yield


def test_the_whole_output():
    blank = "\t_" * 7
    assert convert(" We can't.\tIt is\ncold.\n\n\nYes", offsets=True, first_id=7) == (
        "# newdoc\n# newpar\n# sent_id = 7\n# text = We can't.\n"
        f"1\tWe{blank}\tSpacesBefore=\\s|TokenRange=1:3\n"
        f"2-3\tcan't{blank}\tSpaceAfter=No|TokenRange=4:9\n"
        f"2\tca{blank}\t_\n3\tn't{blank}\t_\n"
        f"4\t.{blank}\tSpacesAfter=\\t|TokenRange=9:10\n\n"
        "# sent_id = 8\n# text = It is cold.\n"
        f"1\tIt{blank}\tTokenRange=11:13\n"
        f"2\tis{blank}\tSpacesAfter=\\n|TokenRange=14:16\n"
        f"3\tcold{blank}\tSpaceAfter=No|TokenRange=17:21\n"
        f"4\t.{blank}\tSpacesAfter=\\n\\n|TokenRange=21:22\n\n"
        "# newpar\n# sent_id = 9\n# text = Yes\n"
        f"1\tYes{blank}\tSpacesAfter=|SpacesBefore=\\n|TokenRange=25:28\n\n"
    )


@settings(max_examples=200)
@given(TEXTS, st.sampled_from(FORMATS), TOKENIZERS)
def test_the_input_can_be_rebuilt(text, format, tokenizer):
    output = convert(text, format, tokenizer(), offsets=True)
    assert rebuilt(output) == ("" if is_blank(text) else text)
    for form, misc in chain(*tokens_of(output)):
        start, end = map(int, misc["TokenRange"].split(":"))
        assert text[start:end].replace("\ufeff", " ").split() == form.split(" ")


@given(TEXTS, st.sampled_from(FORMATS), TOKENIZERS)
def test_the_output_is_valid(text, format, tokenizer):
    assert not validator_errors(convert(unicodedata.normalize("NFC", text), format, tokenizer()))


def test_the_validator_can_fail():
    assert "SpaceAfter" in validator_errors(convert("It is.").replace("SpaceAfter=No", "_"))


@given(TEXTS)
def test_a_line_is_a_sentence(text):
    lines = [line.replace("\ufeff", " ").split() for line in re.split(r"[\r\n]", text)]
    lines = [line for line in lines if line]
    assert forms_of(convert(text, "tokens")) == lines
    assert list(map("".join, forms_of(convert(text, "lines")))) == list(map("".join, lines))


@settings(max_examples=200)
@given(
    TEXTS, st.sampled_from(FORMATS), st.lists(st.integers(0, 200)), st.sampled_from([8, 30, 1000])
)
def test_blocks_pauses_and_threads_change_nothing(text, format, cuts, window):
    data = ("\ufeff" + text + "x").encode()
    blocks = split_at(data, cuts)
    results = []
    with small_windows(window):
        paused = chain(*zip(blocks, repeat(PAUSE)))
        for feed, pool in [([data], NO_POOL), (blocks, POOL), (paused, POOL)]:
            errors = []
            output = convert(feed, format, offsets=True, on_error=errors.append, pool=pool)
            results.append((output, list(map(str, errors))))
    assert results[0] == results[1] == results[2]
    assert not validator_errors(unicodedata.normalize("NFC", output.replace("\u0301", "x")))


@given(st.binary(max_size=30) | st.text().map(str.encode), st.sampled_from(FORMATS))
def test_any_bytes_give_their_text_or_an_error(data, format):
    text = data.decode("utf-8-sig", "ignore").lstrip("\ufeff")
    if b"\0" in data or data.decode(errors="ignore").encode() != data:
        with pytest.raises(InputError, match="not UTF-8"):
            convert([data], format)
    else:
        assert rebuilt(convert([data], format)) == ("" if is_blank(text) else text)


def test_tokens_need_no_tokenizer():
    (chunk,) = read_text(
        [b"\ncan't go\n\nnow\n"], "in.txt", "tokens", None, offsets=False, warn=print
    )
    assert chunk.column("form").to_list() == ["can't", "go", "now"]
    assert chunk.lines.tolist() == [2, 2, 4]


def test_a_blank_line_opens_a_paragraph_of_lines():
    sentences = convert("a\nb\n \nc\nd\n", "lines").split("\n\n")[:-1]
    assert ["# newpar" in sentence for sentence in sentences] == [True, False, True, False]


@pytest.mark.parametrize(
    ("format", "piece"), [("text", b"It is.\n\n"), ("lines", b"It is.\r\n"), ("tokens", b"a\n\n")]
)
@pytest.mark.parametrize("pool", [NO_POOL, POOL])
def test_a_slow_pipe_is_answered_at_once(format, piece, pool):
    blocks = iter([piece, PAUSE, b"later"])
    chunks = read_text(blocks, "-", format, demo_tokenizer(), offsets=False, warn=print, pool=pool)
    assert len(next(chunks)) == 1
    assert next(blocks) == b"later"


def test_threads_give_the_documents_before_a_pause_with_their_errors_in_order():
    texts = ["a b", "a " * 5001, "c " * 4000, "a " * 5001, *["d " * 4000] * 40, "e\n" * 100_000]
    records = iter([*(Record(None, text, n) for n, text in enumerate(texts, 1)), None, "later"])
    errors, words = [], 0
    options, chooser = TextOptions("-", "tokens", None, False), ModelChooser(Models(), "-")
    for part in DocumentReader(chooser, lambda _: options, errors.append, print, POOL).read(
        records
    ):
        words += part.sentences.word_count if part.sentences else 0
        if part.pieces[-1].record.line == len(texts) and part.pieces[-1].closes:
            break
    assert (words, [error.line for error in errors]) == (2 + 41 * 4000 + 100_000, [2, 4])
    assert next(records) == "later"


def test_a_paragraph_of_many_windows():
    count = 3 * WINDOW_CHARACTERS // len(SENTENCE)
    output = convert(SENTENCE * count)
    assert words_of(output) == words_of(convert(SENTENCE)) * count
    assert output.count("# newpar") == 1
    assert re.findall(r"sent_id = (\d+)", output) == [str(i + 1) for i in range(count)]
    assert rebuilt(output) == SENTENCE * count


def test_no_text_is_lost_where_a_window_and_its_tail_are_cut_differently():
    class ByCounting:
        def segment(self, text, passage_ends, by_line):
            starts = np.arange(0, len(text), 7)
            offsets = np.append(np.arange(0, len(starts), 5), len(starts))
            return Segments(starts, np.minimum(starts + 7, len(text)), offsets)

    text = "abcdefghijk" * 5000
    with small_windows(10_000):
        output = convert(text, tokenizer=Tokenizer(ByCounting(), None), pool=POOL)
    assert rebuilt(output) == text
    assert any(len(forms[-1]) < 7 for forms in forms_of(output)[:-1])


def test_one_long_line_takes_flat_memory():
    def peak(blocks):
        feed = repeat(SENTENCE.encode() * 400, blocks)
        tracemalloc.start()
        try:
            chunks = read_text(feed, "-", "text", demo_tokenizer(), offsets=False, warn=print)
            assert sum(map(len, chunks)) == 400 * blocks
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    convert(SENTENCE)
    with small_windows(10_000):
        assert peak(40) < 1.05 * peak(4)


@pytest.mark.parametrize("text", ["the " * 3000, "x" * 300_000, "é" * WINDOW_CHARACTERS + "\n\nIt"])
def test_what_never_ends_is_cut_with_one_warning(text):
    warnings = []
    output = convert(text, warn=warnings.append)
    assert rebuilt(output) == text
    assert max(map(len, forms_of(output))) <= MAX_SENTENCE_TOKENS
    assert [warning.message({})[:24] for warning in warnings] == ["in.txt:1: cut a sentence"]
    assert not validator_errors(output)


@pytest.mark.parametrize("format", FORMATS)
def test_endless_white_space_is_shortened(format):
    warnings = []
    text = "It\n" + "\xa0\n" * 200_000 + "is"
    (_,), ((_, misc),) = tokens_of(convert(text, format, offsets=True, warn=warnings.append))
    assert misc["TokenRange"] == f"{len(text) - 2}:{len(text)}"
    assert ["white space" in warning.cause for warning in warnings] == [True]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"It is.\n\nthe caf\xe9 is\n", "in.txt:3: not UTF-8 \\(byte 0xE9\\)"),
        (b"It is.\nthe caf\xc3", "in.txt:2: not UTF-8"),
        ("It is.".encode("utf-16"), "in.txt:1: .* UTF-16"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "in.txt:3: .* binary"),
        (DEMO_TRAIN.read_bytes(), r"in.txt:\d: a CoNLL file, not text; use --from conllu"),
        (b"1\tIt" + b"\t_" * 12, "in.txt:1: .* --from conll09"),
    ],
    ids=["latin-1", "cut", "utf-16", "binary", "conllu", "conll09"],
)
def test_other_files_are_refused(format, data, message):
    with pytest.raises(InputError, match=message):
        convert([data], format)


def test_a_table_of_numbers_is_text():
    assert len(forms_of(convert("\t".join(map(str, range(1, 11))), "tokens"))[0]) == 10


@pytest.mark.parametrize("format", ["lines", "tokens"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [(b"a " * 5001, "5,000 words"), (b"a " * 300_000, "characters"), (b"caf\xe9", "UTF-8")],
    ids=["words", "characters", "latin-1"],
)
def test_a_bad_line_stops_the_run_or_is_skipped(format, line, cause):
    blocks = split_at(b"It\r\n" + line + b"\r\nis\r\n\xff", range(0, 700_000, 50_000))
    chunks = read_text(blocks, "in.txt", format, demo_tokenizer(), offsets=False, warn=print)
    assert next(chunks).column("form").to_list() == ["It"]
    with pytest.raises(InputError, match=f"in.txt:2: .*{cause}"):
        next(chunks)

    errors = []
    output = convert(blocks, format, on_error=errors.append)
    assert forms_of(output) == [["It"], ["is"]]
    assert re.findall(r"sent_id = (\d+)", output) == ["1", "2"]
    assert [error.line for error in errors] == [2, 4]
