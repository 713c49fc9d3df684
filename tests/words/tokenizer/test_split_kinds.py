from threading import Event

import numpy as np

from nmst.formats.conll.reader import read_bytes
from nmst.words.tokenizer.gold import GoldText
from nmst.words.tokenizer.training.recipe import train_segmenter


def test_endings_that_are_tokens_are_cut_off_though_long_words_make_them_rare_among_letters():
    rng, text = np.random.default_rng(0), ""
    for _ in range(60):
        words = [("".join(rng.choice([*"აბგდევთკლმნ"], 12)), "_") for _ in range(9)]
        at = rng.integers(9)
        words[at : at + 1] = (words[at][0], "SpaceAfter=No"), ("ში", "_")
        rows = [f"{i}\t{w}" + "\t_" * 7 + f"\t{misc}\n" for i, (w, misc) in enumerate(words, 1)]
        text += "".join(rows) + "\n"
    segmenter = train_segmenter(GoldText.of(read_bytes(text.encode())), 0, Event(), None, ())
    found = segmenter.segment("ბაგელში დევათ ", np.array([14]), by_line=True)
    assert found.ends.tolist() == [5, 7, 13]
