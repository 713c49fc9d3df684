"""The data of Zhang and Zhang's experiments: en_ewt, cut by genre, with predicted tags."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.common import Bench
from benchmarks.files import UPOS, sentences, word_rows, written

HOME, AWAY = ("weblog", "email"), ("answers", "newsgroup", "reviews")
FOLDS = 10


@dataclass
class TaggedTreebank:
    """Trains on some genres. Their training sentences are tagged by jackknifing.

    The training sentences of other genres have no other use, so they join the test set.
    """

    bench: Bench
    name: str
    treebank: Path
    genres: Collection[str]
    tagger_epochs: int

    def gold(self, split: str) -> list[str]:
        train = sentences(self.treebank / "train.conllu")
        if split == "train":
            return of_genres(train, self.genres)
        unused = [block for block in train if split == "test" and genre(block) not in self.genres]
        return sentences(self.treebank / f"{split}.conllu") + unused

    @cached_property
    def train(self) -> Path:
        gold, tagged = self.gold("train"), []
        # Unbroken runs, so that a fold's documents are new to its tagger, as test documents are.
        for fold in range(FOLDS):
            start, stop = (len(gold) * edge // FOLDS for edge in (fold, fold + 1))
            tagger = self._tagger(f"fold{fold}", gold[:start] + gold[stop:])
            tagged += sentences(self._tagged(f"fold{fold}", tagger, gold[start:stop]))
        return self._written("train", tagged)

    @cached_property
    def dev(self) -> Path:
        return self._tagged("dev", self._whole_tagger, self.gold("dev"))

    @cached_property
    def home_dev(self) -> Path:
        """Picks the best epoch."""
        return self._written("home_dev", of_genres(sentences(self.dev), self.genres))

    @cached_property
    def test(self) -> Path:
        return self._tagged("test", self._whole_tagger, self.gold("test"))

    def size(self, split: str, genres: Collection[str]) -> tuple[int, int, float]:
        """Sentences, words and tagging accuracy."""
        gold = of_genres(self.gold(split), genres)
        tagged = of_genres(sentences(getattr(self, split)), genres)
        right = [ours == theirs for ours, theirs in zip(_tags(tagged), _tags(gold), strict=True)]
        return len(gold), len(right), 100 * sum(right) / len(right)

    @cached_property
    def _whole_tagger(self) -> str:
        return self._tagger("all", self.gold("train"))

    def _tagger(self, part: str, blocks: list[str]) -> str:
        train = self._written(f"tagging/{part}.train", blocks)
        dev = self._written("tagging/home_dev", of_genres(self.gold("dev"), self.genres))
        flags = ["--size", "small", "--set", "tokenizer=false", "--epochs", str(self.tagger_epochs)]
        return str(self.bench.train(f"{self.name}/tagging/{part}", train, dev, *flags)["output"])

    def _tagged(self, part: str, tagger: str, blocks: list[str]) -> Path:
        gold, name = self._written(f"tagging/{part}.gold", blocks), f"{self.name}/tagging/{part}"
        return self.bench.parse(name, tagger, gold, "--retag", "--tag-only")

    def _written(self, part: str, blocks: list[str]) -> Path:
        return written(self.bench.path(f"{self.name}/{part}.conllu"), blocks)


def genre(block: str) -> str:
    return re.findall(r"(?m)^# sent_id = ([a-z]+)", block)[0]


def of_genres(blocks: Iterable[str], genres: Collection[str]) -> list[str]:
    return [block for block in blocks if genre(block) in genres]


def _tags(blocks: list[str]) -> list[str]:
    return [row[UPOS] for block in blocks for row in word_rows(block)]
