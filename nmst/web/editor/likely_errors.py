"""What `nmst check` finds in the file as it was opened. It runs on a thread, when first asked."""

import threading
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nmst.bundles.bundle import Bundle
from nmst.checking.suspects import find_suspects
from nmst.errors import InputError, UsageError
from nmst.machine.threads import thread_count
from nmst.training.suspects import suspects_by_folds
from nmst.web.editor.sentence import Sentence
from nmst.web.editor.treebank import OpenedFile

_JUDGED_COLUMNS = ("form", "lemma", "upos", "xpos", "feats", "head", "deprel")


class Finding(NamedTuple):
    rank: int  # in the list of `nmst check`, from 1
    word: int
    fields: list[str]  # the word's, in _JUDGED_COLUMNS
    message: str


class LikelyErrors:
    def __init__(self, file: OpenedFile, bundle: Bundle | None):
        """`bundle` is the model that the user named, if they named one."""
        self._file, self._bundle = file, bundle
        self.thread = threading.Thread(target=self._run, daemon=True)
        self._findings: dict[int, list[Finding]] = {}
        self.values = np.zeros(len(file))  # higher for a sentence that comes earlier in the list
        self.outcome: str | None = None  # in words, once it has ended

    @property
    def is_running(self) -> bool:
        return self.thread.is_alive()

    def start(self) -> None:
        if self.thread.ident is None:
            self.thread.start()

    def of(self, origin: int, sentence: Sentence) -> list[Finding]:
        """Those about a sentence of the opened file, less those whose word has since changed."""
        fields = {word["id"]: [word[name] for name in _JUDGED_COLUMNS] for word in sentence.words}
        findings = self._findings.get(origin, [])
        return [each for each in findings if fields.get(str(each.word)) == each.fields]

    def _run(self) -> None:
        sentences = self._file.read(0, len(self._file))
        try:
            if self._bundle is None:
                suspects = suspects_by_folds([sentences], thread_count(None))
            else:
                suspects = find_suspects([sentences], self._bundle)
        except (InputError, UsageError) as error:
            self.outcome = f"the check failed: {error}"
            return
        findings, values = defaultdict(list), np.zeros(len(self._file))
        for rank, suspect in enumerate(suspects, 1):
            word = int(sentences.lines.searchsorted(suspect.line))
            sentence = int(sentences.offsets.searchsorted(word, "right")) - 1
            word_id = word - int(sentences.offsets[sentence]) + 1
            fields = [sentences.column(name).text(word) for name in _JUDGED_COLUMNS]
            findings[sentence].append(Finding(rank, word_id, fields, suspect.message))
            values[sentence] = max(values[sentence], 1 / rank)
        self._findings, self.values = findings, values
        self.outcome = f"{len(suspects):,} likely error(s) in the file as it was opened"
