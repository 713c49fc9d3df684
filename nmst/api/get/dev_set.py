"""A fair dev set for training that starts from a built-in model.

Many of those learned from their treebank's dev file. On it, no later epoch could beat them,
however much better it parsed new text.
"""

import base64
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.formats.conll.reader import read_file
from nmst.formats.conll.writer import write
from nmst.machine.files import open_output

RECORD_KEY = "learned_sentences"
_FILTER_BITS = 1 << 17  # a false match only moves a sentence from dev to train
_DEV_WORDS, _LARGEST_DEV_SHARE = 10_000, 0.1
_FALSE_MATCH_SHARE = 0.2  # of a dev file; above it, the model did learn from the file


def sentence_filter(chunks: Iterable[Sentences]) -> str:
    """A Bloom filter of the sentences that a model learned, for its record under RECORD_KEY."""
    bits = np.zeros(_FILTER_BITS, bool)
    for sentences in chunks:
        bits[_bit_numbers(sentences)] = True
    return base64.b64encode(zlib.compress(np.packbits(bits).tobytes())).decode()


def _bit_numbers(sentences: Sentences) -> list[int]:
    forms = sentences.column("form").to_list()
    texts = ("".join(forms[start:end]) for start, end in pairwise(sentences.offsets.tolist()))
    return [zlib.crc32(text.encode()) % _FILTER_BITS for text in texts]


def fair_splits(
    files: Mapping[str, list[Path]], train_words: int, record: Mapping[str, Any], folder: Path
) -> tuple[list[Path], Path | None]:
    """The train files, and a dev file of sentences that the model with this record never learned.

    Those that it did learn join the training data, and others from there take their place.
    """
    bits = np.zeros(_FILTER_BITS, bool)
    if RECORD_KEY in record:
        packed = zlib.decompress(base64.b64decode(record[RECORD_KEY]))
        bits = np.unpackbits(np.frombuffer(packed, np.uint8)).astype(bool)

    def marked(split: str) -> Iterator[tuple[Sentences, Array]]:
        chunks = (sentences for path in files[split] for sentences in read_file(path))
        return ((sentences, bits[_bit_numbers(sentences)]) for sentences in chunks)

    learned = [is_learned for _, flags in marked("dev") for is_learned in flags]
    if learned and np.mean(learned) <= _FALSE_MATCH_SHARE:
        return files["train"], files["dev"][0]

    wanted_words = min(_DEV_WORDS, _LARGEST_DEV_SHARE * train_words)
    new_words = sum(chunk.lengths[~is_learned].sum() for chunk, is_learned in marked("train"))
    shares = {"dev": 1.0, "train": wanted_words / max(new_words, 1)}
    train, dev, rng = folder / "train.conllu", folder / "dev.conllu", np.random.default_rng(0)
    with open_output(train) as train_stream, open_output(dev) as dev_stream:
        for split, share in shares.items():
            for sentences, is_learned in marked(split):
                is_dev = ~is_learned & (rng.random(len(sentences)) < share)
                dev_stream.write(write(sentences.select(np.flatnonzero(is_dev))))
                train_stream.write(write(sentences.select(np.flatnonzero(~is_dev))))
    return [train], dev if dev.stat().st_size else None
