"""Builds the English model that comes with the package. A step whose file exists is skipped."""

import argparse
import logging
import subprocess
from dataclasses import replace
from pathlib import Path
from threading import Event

from threadpoolctl import threadpool_limits

from benchmarks.common import NMST, Argument, argument_parser
from benchmarks.models import ENCODERS, HUB_MODELS
from nmst.bundles.bundle import Bundle
from nmst.bundles.names import BUNDLED_MODEL
from nmst.core.type_counts import TypeCounts
from nmst.formats.conll.reader import read_file
from nmst.machine.files import open_output
from nmst.training.data import read_treebank
from nmst.training.finish import with_words_and_rules
from nmst.training.start import Plan
from nmst.words.lemmatizer.lexicon import Lexicon
from recipes import english_text, wordnet
from recipes.shrink import shrunk

SHARDS = 20  # of silver text
EPOCHS = 8  # more than the default, since this model is trained seldom
PARSER_BYTES = 7_000_000  # deflated, with the word vectors
ORIGIN = {
    "lang": "en",
    "treebank": "en_ewt",
    "language": "English",
    "source": "https://github.com/UniversalDependencies/UD_English-EWT, r2.16",
    "licence": "CC BY-SA 4.0",
    "credit": """\
Licence: CC BY-SA 4.0, https://creativecommons.org/licenses/by-sa/4.0/
Trained on the Universal Dependencies English Web Treebank, by
Natalia Silveira, Timothy Dozat, Christopher Manning, Sebastian Schuster,
Nathan Schneider and others:
https://github.com/UniversalDependencies/UD_English-EWT
Its annotations are © 2013-2021 by The Board of Trustees of The Leland Stanford
Junior University. All Rights Reserved. Portions of its texts may be
© 2012 Google Inc., © 2011 Yahoo! Inc., © 2012 Trustees of the University of
Pennsylvania and/or © other original authors.
The word vectors are reduced from Google's bert-base-cased (Apache 2.0).
It was taught by a parser built on Meta's roberta-base (MIT).""",
}


class Recipe:
    def __init__(self, args: argparse.Namespace):
        self._work, self._threads = args.work / "english", args.threads
        self._texts, self._wordnet = args.corpora / "open-english", args.wordnet
        self._train, self._dev = (args.treebanks / f"en_ewt/{s}.conllu" for s in ("train", "dev"))
        self._work.mkdir(parents=True, exist_ok=True)

    def _made(self, name: str, *arguments: Argument, stdin: str | None = None) -> Path:
        if not (path := self._work / name).exists():
            path.parent.mkdir(exist_ok=True)
            words = [*NMST, *map(str, arguments), "-o", path, "--threads", str(self._threads)]
            logging.info(f"making {path}")
            subprocess.run(words, input=stdin, encoding="utf-8", check=True)
        return path

    def _trained(self, name: str, *flags: Argument) -> Path:
        return self._made(name, "train", self._train, "--dev", self._dev, "--resume", *flags)

    def scout(self) -> Path:
        """The final tokenizer and lemmatiser, with a quick parser that shows what is hard."""
        if not (path := self._work / "scout.nmst").exists():
            flags = ["--size", "small", "--epochs", "5", "--set", "tokenizer=false"]
            quick = Bundle.load(self._trained("quick.nmst", *flags))
            data = read_treebank([self._train], self._dev, None, partial=False)
            lexicon = Lexicon.of(wordnet.entries(self._wordnet))
            paragraphs = english_text.edited_paragraphs(self._texts)
            with threadpool_limits(1), open_output(path) as stream:
                plan = Plan("joint", {}, lexicon=lexicon, paragraphs=paragraphs)
                untaught = replace(quick, lemmatizer=None)
                with_words_and_rules(untaught, data, plan, Event()).write(stream)
        return path

    def sentences(self, count: int) -> list[Path]:
        paths = [self._work / f"chosen/{number:02}.conllu" for number in range(count)]
        if not all(path.exists() for path in paths):
            flags: list[Argument] = ["-m", self.scout(), "--from", "text", "--confidence"]
            scouted = {
                name: self._made(
                    f"scouted/{name}.conllu", "parse", *flags,
                    stdin="\n\n".join(english_text.lines(self._texts, name)),
                )
                for name in english_text.SOURCES
            }  # fmt: skip
            paths[0].parent.mkdir(exist_ok=True)
            for path, shard in zip(paths, english_text.shards(scouted, count), strict=True):
                with open_output(path) as stream:
                    stream.write(shard)
        return paths

    def silver(self, count: int) -> list[Path]:
        teacher = self._trained("teacher.nmst", "--encoder", ENCODERS["roberta"])
        return [
            self._made(f"silver/{path.name}", "parse", path, "-m", teacher, "--confidence")
            for path in self.sentences(count)
        ]

    def student(self, size: str, count: int) -> Bundle:
        source = f"google-bert/{HUB_MODELS['bert']}"
        flags: list[Argument] = ["--size", size, "--epochs", EPOCHS, "--set", "tokenizer=false"]
        if size != "small":
            flags += [
                "--vectors",
                self._made("bert.vectors", "embed-prep", source, "--from", "hub"),
            ]
        flags += [word for path in self.silver(count) for word in ("--silver", path)]
        taught = Bundle.load(self._trained(f"{size}-{count}.nmst", *flags))
        taught = shrunk(taught, TypeCounts.of(read_file(self._train)), PARSER_BYTES)
        scout = Bundle.load(self.scout())
        credit = [ORIGIN["credit"], "It also learned from selections of text by:"]
        credit += [f"- {source.credit}" for source in english_text.SOURCES.values()]
        credit += ["The lemmatiser holds words from WordNet 3.0:", wordnet.licence(self._wordnet)]
        record = taught.record | ORIGIN | {"credit": "\n".join(credit)}
        return replace(
            taught, tokenizer=scout.tokenizer, lemmatizer=scout.lemmatizer, record=record
        )


def arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    parser.add_argument("--corpora", type=Path, default=Path("data/corpora"), metavar="FOLDER")
    parser.add_argument(
        "--wordnet", type=Path, default=Path("/usr/share/wordnet"), metavar="FOLDER"
    )
    parser.add_argument("--size", choices=["small", "base", "large"], default="base")
    parser.add_argument("--shards", type=int, default=SHARDS, help="of 250,000 silver words")
    parser.add_argument("--output", type=Path, default=BUNDLED_MODEL, metavar="MODEL")
    args = parser.parse_args()
    texts = (args.corpora / f"open-english/{name}.txt.xz" for name in english_text.SOURCES)
    for path in [args.wordnet / "data.noun", *texts]:
        if not path.exists():
            parser.error(f"{path} is missing")
    return args


def main() -> None:
    args = arguments()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    bundle = Recipe(args).student(args.size, args.shards)
    with open_output(args.output) as stream:
        bundle.write(stream)


if __name__ == "__main__":
    main()
