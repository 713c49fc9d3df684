"""A correction, and the parse of the rest of the sentence round it."""

import re
from collections.abc import Collection

from nmst.core.sentences import Sentences
from nmst.decoding.kept_arcs import KeptArcs
from nmst.errors import InputError, UsageError
from nmst.formats.conll.reader import read_bytes
from nmst.pipeline.annotator import Annotator
from nmst.pipeline.options import Options
from nmst.web.editor.fields import field_value
from nmst.web.editor.sentence import Row, Sentence, arc, drop_probabilities, is_kept, set_kept

_KEEPING = Options(keep_arcs=True)
_TREE_PROBABILITY = re.compile(r"#\s*tree_prob\s*=")

Arcs = dict[int, tuple[str, str]]  # HEAD and DEPREL by word ID; either may be `_`


class Corrector:
    """Its methods give new sentences, and raise InputError with the reason for a refusal."""

    def __init__(self, annotator: Annotator):
        try:
            annotator.check(_KEEPING)
        except UsageError as error:
            raise UsageError(str(error).replace("--keep-arcs", "the editor")) from None
        self.annotator, self.labels = annotator, annotator.bundle.model.labels

    def completed(self, sentence: Sentence) -> tuple[Sentence, str | None]:
        """With a whole tree, and the first reason why the given arcs made none, if there is one."""
        given, problem = _arcs(sentence), None
        while fault := self._fault(sentence, given):
            problem = problem or fault.cause
            at_fault = int(sentence.rows[(fault.line or 1) - 1]["id"])
            given = {i: a for i, a in given.items() if i != at_fault} if at_fault in given else {}
        is_unparsed = any(word["head"] == "_" for word in sentence.words)
        if not problem and all("_" not in each for each in given.values()):
            return sentence.copy(), None
        return self._parsed(sentence, given, with_tags=is_unparsed), problem

    def corrected(
        self, shown: Sentence, word_id: int, column: str, typed: str, *, parse_again: bool
    ) -> Sentence:
        """`shown` is complete. The column "keep" takes "yes" or "no"."""
        sentence = shown.copy()
        word = sentence.words[word_id - 1]
        held = _arcs(sentence)
        if parse_again:
            held = {i: held[i] for i, each in enumerate(sentence.words, 1) if is_kept(each)}
        if column == "head":
            held[word_id] = self._new_arc(sentence, word_id, typed.strip(), held)
        elif column == "deprel":
            held[word_id] = word["head"], self._checked_label(word, field_value(column, typed))
        elif column == "keep":
            held.pop(word_id, None)
            if typed == "yes" or not parse_again:
                held[word_id] = arc(word)
        else:
            word[column] = field_value(column, typed)
            if column == "lemma" or self.annotator.bundle.model.input_tags is None:
                return sentence
        if column in ("head", "deprel", "keep"):
            set_kept(word, (column, typed) != ("keep", "no"))
            drop_probabilities(word)
        if fault := self._fault(sentence, held):
            raise InputError(fault.cause)
        return self._parsed(sentence, held)

    def _new_arc(self, sentence: Sentence, word_id: int, typed: str, held: Arcs) -> tuple[str, str]:
        """Takes from `held` a root that must give way."""
        words = sentence.words
        head = _head_named(typed, words)
        if head == word_id:
            raise InputError("a word cannot be its own head")
        above = head
        while above in held and above != word_id:
            above = int(held[above][0])
        if above == word_id:
            raise InputError(
                f"that makes a cycle, as {_named(head, words)} hangs under "
                f"{_named(word_id, words)}; give it another head first"
            )
        if head == 0 and self.labels.single_root:
            for root in [i for i, each in held.items() if each[0] == "0" and i != word_id]:
                if is_kept(words[root - 1]):
                    raise InputError(f"{_named(root, words)} is kept as the root; free it first")
                del held[root]
        old_head, old_label = arc(words[word_id - 1])
        if str(head) == old_head:
            return old_head, old_label
        # A label that the parser would not have given is a person's, and stays.
        if word_id in held and "0" not in (old_head, str(head)):
            unlabelled = self._parsed(sentence, _arcs(sentence) | {word_id: (old_head, "_")})
            if unlabelled.words[word_id - 1]["deprel"] != old_label:
                return str(head), old_label
        return str(head), "_"

    def _checked_label(self, word: Row, label: str) -> str:
        known, is_root = self.labels.vocab.strings.to_list(), word["head"] == "0"
        if label in known and not self.labels.allowed[int(is_root), known.index(label)]:
            if is_root:
                raise InputError(f"the root cannot be {label}; give the word a head first")
            raise InputError(f"only the root can be {label}; give the word head 0")
        return label

    def _fault(self, sentence: Sentence, held: Arcs) -> InputError | None:
        parser_input = _parser_input(sentence, held)
        return KeptArcs.of(parser_input, self.labels).faults(parser_input, self.labels).get(0)

    def _parsed(self, sentence: Sentence, held: Arcs, with_tags: bool = False) -> Sentence:
        columns = self.annotator.annotate(_parser_input(sentence, held), _KEEPING).columns
        taken: Collection[str] = columns if with_tags else ("head", "deprel")
        parsed = sentence.copy()
        words = parsed.words
        for name in taken:
            for word, value in zip(words, columns[name].to_list(), strict=True):
                word[name] = value
        for old, new in zip(sentence.words, words, strict=True):
            if arc(old) != arc(new):
                drop_probabilities(new)
            if old["head"] != new["head"]:
                parsed.comments = [c for c in parsed.comments if not _TREE_PROBABILITY.match(c)]
        return parsed


def _arcs(sentence: Sentence) -> Arcs:
    return {i: arc(word) for i, word in enumerate(sentence.words, 1)}


def _parser_input(sentence: Sentence, held: Arcs) -> Sentences:
    """The sentence with no comments, and no arcs but these, which `--keep-arcs` then all keeps."""
    bare = Sentence([], sentence.copy().rows)
    for word_id, word in enumerate(bare.words, 1):
        word["head"], word["deprel"] = held.get(word_id, ("_", "_"))
        set_kept(word, False)
    return read_bytes(bare.conllu())


def _head_named(typed: str, words: list[Row]) -> int:
    if typed.isdecimal() and len(typed) < 5 and int(typed) <= len(words):
        return int(typed)
    alike = [i for i, word in enumerate(words, 1) if word["form"].casefold() == typed.casefold()]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise InputError(f"words {', '.join(map(str, alike))} are all that; give the number")
    raise InputError(f"a head is a word of the sentence, its number up to {len(words)}, or 0")


def _named(word_id: int, words: list[Row]) -> str:
    return f"word {word_id} “{words[word_id - 1]['form']}”"
