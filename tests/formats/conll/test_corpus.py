from collections import Counter

import numpy as np

from nmst.formats.conll import corpus
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_file
from tests.columns import word_rows
from tests.paths import DEMO_TRAIN, INPUTS


def test_sentences_of_any_layout_come_back_in_the_order_asked_for():
    paths = [DEMO_TRAIN, INPUTS / "ordinary" / "plus-reordered.conllup", DEMO_TRAIN]
    chunks = [chunk for path in paths for chunk in read_file(path)]
    sentences = [chunk.select(np.array([i])) for chunk in chunks for i in range(len(chunk))]
    chosen = np.random.default_rng(0).permutation(len(sentences))
    found = Corpus(chunks).subset(chosen).read()
    for name in ("form", "head"):
        expected = b"".join(sentences[i].column(name).lines() for i in chosen)
        assert found.column(name).lines() == expected


def test_types_are_counted_across_windows(monkeypatch):
    monkeypatch.setattr(corpus, "WINDOW_WORDS", 50)
    type_counts = Corpus(read_file(DEMO_TRAIN)).type_counts
    expected = Counter(
        (*row[1:6], row[7], 0 if row[6] == "0" else 1 + (int(row[6]) > int(row[0])))
        for rows in word_rows(DEMO_TRAIN.read_text("utf-8"))
        for row in rows
    )
    words = zip(
        *(column.to_list() for column in type_counts.columns.values()),
        type_counts.sides,
        strict=True,
    )
    assert list(zip(words, type_counts.counts, strict=True)) == list(expected.items())


def test_a_sample_is_bounded_and_spread_or_else_whole():
    whole = Corpus([*read_file(DEMO_TRAIN)] * 50)
    assert len(whole.sample(whole.word_count)) == len(whole)
    assert 0.08 < whole.sample(whole.word_count // 10).word_count / whole.word_count < 0.12
