"""Builds the built-in models of all languages but English. A step whose file exists is skipped.

One teacher learns a little of every treebank. For each language it is then fine-tuned, parses
plain text, and a fast student learns from those trees and from the treebank.
"""

import argparse
import logging
import random
from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from nmst import archive
from nmst.api.get.dev_set import RECORD_KEY, sentence_filter
from nmst.api.teaching import DEFAULT_ENCODER, Teaching
from nmst.bundles.bundle import Bundle
from nmst.bundles.names import BUNDLED_MODEL
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.core.type_counts import TypeCounts
from nmst.formats.conll.corpus import Corpus
from nmst.machine.files import open_input, open_output
from nmst.training.data import Treebank
from nmst.training.silver import read_silver
from nmst.training.start import Plan
from nmst.words.tokenizer import Tokenizer
from recipes.common_rules import CommonRules
from recipes.credits import origin
from recipes.gold import gold_trees, read_whole
from recipes.shrink import narrowed, shrunk


class Row(NamedTuple):
    treebank: str  # whose conventions the model follows
    words: int  # of text for the teacher to parse, at most
    relative: str | None = None  # the built-in language that the student starts from


# In order of the number of users. A relative or a large treebank makes up for less text.
LANGUAGES = {
    "de": Row("de_gsd", 300_000),
    "fr": Row("fr_gsd", 260_000),
    "es": Row("es_gsd", 190_000, "fr"),
    "pt": Row("pt_bosque", 80_000, "es"),
    "it": Row("it_markit", 120_000, "es"),
    "ru": Row("ru_taiga", 220_000),
    "zh": Row("zh_gsd", 70_000),
    "ja": Row("ja_gsd", 50_000),
    "nl": Row("nl_alpino", 140_000, "de"),
    "pl": Row("pl_mpdt", 90_000),
    "tr": Row("tr_boun", 110_000),
    "ko": Row("ko_gsd", 60_000),
    "id": Row("id_gsd", 80_000),
    "uk": Row("uk_parlamint", 80_000, "ru"),
    "cs": Row("cs_cac", 110_000, "pl"),
    "sv": Row("sv_talbanken", 170_000, "nl"),
    "fi": Row("fi_tdt", 220_000),
    "da": Row("da_ddt", 100_000, "sv"),
    "no": Row("no_bokmaal", 100_000, "da"),
    "ro": Row("ro_rrt", 110_000, "it"),
    "fa": Row("fa_perdt", 70_000),
    "he": Row("he_iahltwiki", 70_000),
    "el": Row("el_gud", 70_000),
    "sk": Row("sk_snk", 70_000, "cs"),
    "sl": Row("sl_ssj", 100_000, "sk"),
    "hr": Row("hr_set", 100_000, "sl"),
    "sr": Row("sr_set", 50_000, "hr"),
    "lt": Row("lt_alksnis", 150_000),
    "lv": Row("lv_lvtb", 30_000, "lt"),
    "th": Row("th_tud", 30_000),
}
STEPS = ("teacher", "tokenizer", "silver", "model")

_SHARED_WORDS, _SHARED_DEV_WORDS = 16_000, 150  # of each treebank, for the shared teacher
_TUNING_SHARE = 0.1  # gold words to fine-tune a teacher on, for each word that it is to parse
_MOST_TUNING_EPOCHS = 3
_TUNING_DEV_WORDS = 600  # enough to calibrate the teacher, which is slow
_PARSER_BYTES = 1_450_000  # deflated, so that a whole model takes about 2 MB of the wheel
_FEWEST_EPOCHS, _FEWEST_EPOCHS_WORDS = 6, 300_000  # a student with fewer words gets more epochs
# Far fewer epochs than by default, and so higher rates and less dropout.
_STUDENT = {
    "batch_words": 800, "learning_rate": 0.011, "table_rate_factor": 0.25,
    "density": 0.4, "input_dropout": 0.15, "dropout": 0.03, "recurrent_dropout": 0,
    "word_dropout": 0.15, "subword_dropout": 0.1, "smoothing": 0.03, "weight_decay": 0.05,
    "tokenizer": False,
    "early_share": 1,  # the dev files are too small to pick an epoch
}  # fmt: skip

log = logging.getLogger(__name__)


def _treebanks() -> list[str]:
    return [row.treebank for row in LANGUAGES.values()]


def _mixture(world: Path, split: str, words: int) -> Iterator[Sentences]:
    """So many words of each treebank."""
    return (_shared_sample(world / name / f"{split}.conllu.xz", words) for name in _treebanks())


def shared_teacher(world: Path, work: Path, threads: int) -> Bundle:
    train = Corpus(_mixture(world, "train", _SHARED_WORDS))
    dev = Sentences.concatenate(list(_mixture(world, "dev", _SHARED_DEV_WORDS)))
    settings = {"encoder": DEFAULT_ENCODER, "epochs": 1, "tokenizer": False}
    data = Treebank(train, dev, [], np.arange(len(train)))
    work.mkdir(parents=True, exist_ok=True)
    return Teaching(work, threads).trained("shared", Plan("joint", settings, 0, threads), data)


@cache
def _common_rules(world: Path) -> CommonRules:
    return CommonRules(_mixture(world, "train", _SHARED_WORDS))


def _sample_of(sentences: Sentences, words: int) -> Sentences:
    order = list(range(len(sentences)))
    random.Random(1).shuffle(order)
    count = max(np.searchsorted(np.cumsum(sentences.lengths[order]), words, "right"), 1)
    return sentences.select(np.array(order[:count]))


def _shared_sample(path: Path, words: int) -> Sentences:
    """Random sentences, with only the columns that all treebanks fill alike."""
    chosen = _sample_of(read_whole(path), words)
    blanks = Strings.repeated("_", chosen.word_count)
    return chosen.with_columns(dict.fromkeys(("lemma", "xpos", "deps", "misc"), blanks))


class Language:
    def __init__(self, code: str, args: argparse.Namespace):
        self._code, self._args, self._folder = code, args, args.work / code
        self._row = LANGUAGES[code]
        self._words = round(self._row.words * args.scale)
        self._treebank = args.world / self._row.treebank
        self._data = gold_trees(self._treebank, self._folder)
        with open_input(args.texts / f"{code}.txt.xz") as stream:
            self._paragraphs = stream.read().decode().splitlines()
        self._teaching = Teaching(self._folder, args.threads)
        self._teaching.add_text(self._text_to_parse())

    def _text_to_parse(self) -> list[str]:
        """The first paragraphs. The treebank tells how long a word is in this language."""
        forms = self._data.train.sample().column("form").to_list()
        wanted = self._words * sum(map(len, forms)) / len(forms)
        sizes = (len(paragraph) - paragraph.count(" ") for paragraph in self._paragraphs)
        return self._paragraphs[: bisect(list(accumulate(sizes)), wanted)]

    def teacher(self) -> Bundle:
        if (path := self._folder / "teacher.nmst").exists():
            return Bundle.load(path)
        args, words = self._args, round(_TUNING_SHARE * self._words)
        train = self._data.train.thinned(words)
        dev = _sample_of(self._data.dev, _TUNING_DEV_WORDS)
        epochs = min(max(round(words / train.word_count), 1), _MOST_TUNING_EPOCHS)
        settings = {"epochs": epochs, "early_share": 1, "tokenizer": False}
        shared = shared_teacher(args.world, args.work, args.threads)
        plan = Plan("joint", settings, 0, args.threads, init=shared, is_transfer=True)
        return self._teaching.trained("teacher", plan, replace(self._data, train=train, dev=dev))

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
        return self._teaching.silver(teacher)

    def model(self) -> None:
        silver = read_silver(self.silver(), self._data.train)
        data = replace(self._data, silver=silver)
        train = data.train.read()
        counts = TypeCounts.of(chain([train], silver.windows()))
        shortage = max(_FEWEST_EPOCHS_WORDS / (self._words + data.train.word_count), 1)
        settings = {"epochs": round(_FEWEST_EPOCHS * min(shortage, 4) ** 0.5)} | _STUDENT
        plan = Plan("joint", settings, 0, self._args.threads, paragraphs=self._paragraphs)
        if relative := self._row.relative:
            start = narrowed(Bundle.load(self._args.output / f"{relative}.nmst"), counts)
            plan = replace(plan, init=replace(start, record={"files": []}), is_transfer=True)
        student = shrunk(self._teaching.trained("student", plan, data), counts, _PARSER_BYTES)
        record = student.record | origin(self._treebank, self._args.texts, _treebanks(), relative)
        record |= {"teacher": DEFAULT_ENCODER, RECORD_KEY: sentence_filter([train])}
        rules = _common_rules(self._args.world).added_to(student.rules, student.model.labels, train)
        finished = replace(student, tokenizer=self.tokenizer(), rules=rules, record=record)
        with open_output(self._args.output / f"{self._code}.nmst") as stream:
            finished.write(stream)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", metavar="CODE", help="by default, all")
    parser.add_argument("--world", type=Path, default=Path("data/treebanks/world"))
    parser.add_argument("--texts", type=Path, default=Path("data/corpora/open-world"))
    parser.add_argument("--work", type=Path, default=Path("build/languages"))
    parser.add_argument("--output", type=Path, default=Path(BUNDLED_MODEL).parent)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the words of text")
    parser.add_argument("--until", choices=STEPS, default=STEPS[-1], help="the last step to take")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    if unknown := set(args.languages) - LANGUAGES.keys():
        parser.error(f"no recipe for {', '.join(sorted(unknown))}")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    for code in args.languages or LANGUAGES:
        log.info(f"building {code} from {LANGUAGES[code].treebank}")
        getattr(Language(code, args), args.until)()


if __name__ == "__main__":
    main()
