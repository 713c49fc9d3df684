"""Builds the built-in models of all languages but English. A step whose file exists is skipped.

One teacher learns a little of every treebank. For each language it is then fine-tuned, parses
plain text, and a fast student learns from those trees and from the treebank.
"""

import argparse
import logging
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from nmst import archive
from nmst.api.get.dev_set import RECORD_KEY, sentence_filter
from nmst.api.teaching import DEFAULT_ENCODER, Teaching
from nmst.bundles.bundle import Bundle
from nmst.bundles.names import BUNDLED_MODEL
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_file
from nmst.machine.files import open_input, open_output
from nmst.training.data import Treebank, read_treebank
from nmst.training.silver import read_silver
from nmst.training.start import Plan
from nmst.words.tokenizer import Tokenizer
from recipes.credits import origin
from recipes.shrink import shrunk

# The treebank whose conventions each language follows, in order of the number of users.
TREEBANKS = """
    de_gsd fr_gsd es_gsd pt_bosque it_markit ru_taiga zh_gsd ja_gsd nl_alpino pl_mpdt tr_boun ko_gsd
    id_gsd uk_parlamint cs_cac sv_talbanken fi_tdt da_ddt no_bokmaal ro_rrt fa_perdt he_iahltwiki
    el_gud sk_snk sl_ssj hr_set sr_set lt_alksnis lv_lvtb th_tud
""".split()  # noqa: SIM905
BY_LANGUAGE = {name.partition("_")[0]: name for name in TREEBANKS}
STEPS = ("teacher", "silver", "model")

_SHARED_WORDS, _SHARED_DEV_WORDS = 16_000, 150  # of each treebank, for the shared teacher
_TUNING_WORDS = 50_000  # about as many as fine-tuning a teacher meets, over all its epochs
_MOST_TUNING_EPOCHS = 3
_SILVER_WORDS = 600_000
_PARSER_BYTES = 1_450_000  # deflated, so that a whole model takes about 2 MB of the wheel
_STUDENT_EPOCHS = 6  # on a million words: half the default, so less dropout is needed too
_STUDENT = {
    "batch_words": 800, "input_dropout": 0.15, "dropout": 0.03, "word_dropout": 0.15,
    "subword_dropout": 0.1, "smoothing": 0.03, "tokenizer": False,
    "early_share": 1,  # the dev files are too small to pick an epoch
}  # fmt: skip

log = logging.getLogger(__name__)


def shared_teacher(world: Path, work: Path, threads: int) -> Bundle:
    def mixture(split: str, words: int) -> Iterator[Sentences]:
        return (_sample(world / name / f"{split}.conllu.xz", words) for name in TREEBANKS)

    train = Corpus(mixture("train", _SHARED_WORDS))
    dev = Sentences.concatenate(list(mixture("dev", _SHARED_DEV_WORDS)))
    settings = {"encoder": DEFAULT_ENCODER, "epochs": 1, "tokenizer": False}
    data = Treebank(train, dev, [], np.arange(len(train)))
    work.mkdir(parents=True, exist_ok=True)
    return Teaching(work, threads).trained("shared", Plan("joint", settings, 0, threads), data)


def _sample(path: Path, words: int) -> Sentences:
    """Random sentences, with only the columns that all treebanks fill alike."""
    sentences = Sentences.concatenate(list(read_file(path)))
    order = list(range(len(sentences)))
    random.Random(1).shuffle(order)
    count = max(np.searchsorted(np.cumsum(sentences.lengths[order]), words, "right"), 1)
    chosen = sentences.select(np.array(order[:count]))
    blanks = Strings.repeated("_", chosen.word_count)
    return chosen.with_columns(dict.fromkeys(("lemma", "xpos", "deps", "misc"), blanks))


class Language:
    def __init__(self, code: str, args: argparse.Namespace):
        self._code, self._args, self._folder = code, args, args.work / code
        self._treebank = args.world / BY_LANGUAGE[code]
        files = [*self._treebank.glob("train.conllu*"), *self._treebank.glob("more-train.conllu*")]
        self._data = read_treebank(files, self._treebank / "dev.conllu.xz", None, partial=True)
        with open_input(args.texts / f"{code}.txt.xz") as stream:
            self._paragraphs = stream.read().decode().splitlines()
        self._teaching = Teaching(self._folder, args.threads)
        self._teaching.add_text(self._paragraphs)

    def teacher(self) -> Bundle:
        if (path := self._folder / "teacher.nmst").exists():
            return Bundle.load(path)
        args, train = self._args, self._data.train.thinned(_TUNING_WORDS)
        epochs = min(max(round(_TUNING_WORDS / train.word_count), 1), _MOST_TUNING_EPOCHS)
        settings = {"epochs": epochs, "early_share": 1, "tokenizer": False}
        shared = shared_teacher(args.world, args.work, args.threads)
        plan = Plan("joint", settings, 0, args.threads, init=shared, is_transfer=True)
        return self._teaching.trained("teacher", plan, replace(self._data, train=train))

    def tokenizer(self) -> Tokenizer:
        if not (path := self._folder / "tokenizer").exists():
            train, dev = self._data.train.sample(), self._data.dev
            with threadpool_limits(1), open_output(path) as stream:
                tokenizer = Tokenizer.train(train, dev, 0, paragraphs=self._paragraphs)
                assert tokenizer is not None
                archive.write(stream, "tokenizer", tokenizer.state())
        return archive.load(path, "tokenizer", Tokenizer.from_state)

    def silver(self) -> list[Path]:
        teacher = replace(self.teacher(), tokenizer=self.tokenizer())
        return self._teaching.silver(teacher, self._args.words)

    def model(self) -> None:
        silver = read_silver(self.silver(), self._data.train)
        data = replace(self._data, silver=silver)
        millions = (data.train.word_count + data.silver_words) / 1e6
        settings = _STUDENT | {"epochs": round(_STUDENT_EPOCHS / millions**0.6)}
        plan = Plan("joint", settings, 0, self._args.threads, paragraphs=self._paragraphs)
        student = self._teaching.trained("student", plan, data)
        text = chain(data.train.windows(), silver.windows())
        student = shrunk(student, text, _PARSER_BYTES)
        record = student.record | origin(self._treebank, self._args.texts, TREEBANKS)
        record |= {"teacher": DEFAULT_ENCODER, RECORD_KEY: sentence_filter(data.train.windows())}
        finished = replace(student, tokenizer=self.tokenizer(), record=record)
        with open_output(self._args.output / f"{self._code}.nmst") as stream:
            finished.write(stream)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", metavar="CODE", help="by default, all")
    parser.add_argument("--world", type=Path, default=Path("data/treebanks/world"))
    parser.add_argument("--texts", type=Path, default=Path("data/corpora/open-world"))
    parser.add_argument("--work", type=Path, default=Path("build/languages"))
    parser.add_argument("--output", type=Path, default=Path(BUNDLED_MODEL).parent)
    parser.add_argument("--words", type=int, default=_SILVER_WORDS, help="of text, at most")
    parser.add_argument("--until", choices=STEPS, default=STEPS[-1], help="the last step to take")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    if unknown := set(args.languages) - BY_LANGUAGE.keys():
        parser.error(f"no recipe for {', '.join(sorted(unknown))}")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    for code in args.languages or BY_LANGUAGE:
        log.info(f"building {code} from {BY_LANGUAGE[code]}")
        getattr(Language(code, args), args.until)()


if __name__ == "__main__":
    main()
