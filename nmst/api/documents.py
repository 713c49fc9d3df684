"""What `Parser.pipe` gives. A document holds columns, and all else is a view on those."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any

from nmst.api.phrases import noun_phrases
from nmst.query.phrases import phrase_of

if TYPE_CHECKING:
    from conllu import TokenList
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

_SHOWN_CHARACTERS = 200


class Features(dict[str, str]):
    """A word's morphology. A feature that it lacks is None."""

    def __missing__(self, name: str) -> None:
        return None


class Word:
    """A syntactic word. `id` counts from 1 in its sentence, and a missing value is None."""

    __slots__ = ("_columns", "_row", "sentence")

    def __init__(self, sentence: "Sentence", row: int):
        self.sentence, self._columns, self._row = sentence, sentence.document._columns, row

    @property
    def id(self) -> int:
        return self._row - self.sentence._first + 1

    @property
    def form(self) -> str:
        return self._columns["form"][self._row]

    @property
    def lemma(self) -> str | None:
        return self._columns["lemma"][self._row]

    @property
    def upos(self) -> str | None:
        return self._columns["upos"][self._row]

    @property
    def xpos(self) -> str | None:
        return self._columns["xpos"][self._row]

    @property
    def feats(self) -> Features:
        written = self._columns["feats"][self._row]
        return Features(pair.partition("=")[::2] for pair in (written or "").split("|") if pair)

    @property
    def deprel(self) -> str | None:
        return self._columns["deprel"][self._row]

    @property
    def head(self) -> "Word | None":
        """None for the root."""
        return self.sentence._word(self._columns["head"][self._row])

    @property
    def deps(self) -> "list[tuple[Word | None, str]] | None":
        """The head and label of each enhanced arc. None unless `enhanced` was asked for."""
        if "deps" not in self._columns:
            return None
        written = self._columns["deps"][self._row]
        arcs = [arc.split(":", 1) for arc in written.split("|")] if written else []
        return [(self.sentence._word(int(head)), label) for head, label in arcs]

    @property
    def ancestors(self) -> "list[Word]":
        """Its head, that word's head, and so on up to the root."""
        found, word = [], self.head
        while word is not None:
            found.append(word)
            word = word.head
        return found

    @property
    def children(self) -> "list[Word]":
        return self.sentence._children[self.id].copy()

    @property
    def subtree(self) -> "list[Word]":
        """The word and all below it, in the order of the text."""
        words = [self]
        for word in words:
            words += self.sentence._children[word.id]
        return sorted(words, key=lambda word: word._row)

    @property
    def phrase(self) -> "Phrase":
        """Its subtree, less its preposition, conjunction, conjuncts and outer punctuation."""
        sentence = self.sentence
        labels, forms = sentence._column("deprel"), sentence._column("form")
        members = phrase_of(self.id - 1, sentence._heads_from_0(), labels, forms)
        return Phrase([sentence.words[member] for member in members])

    @property
    def start(self) -> int:
        """In the document's text. The words of a multiword token share its span."""
        return self._columns["start"][self._row]

    @property
    def end(self) -> int:
        return self._columns["end"][self._row]

    @property
    def head_prob(self) -> float | None:
        """None unless `confidence` was asked for."""
        return self._columns["head_prob"][self._row] if "head_prob" in self._columns else None

    @property
    def label_prob(self) -> float | None:
        return self._columns["label_prob"][self._row] if "label_prob" in self._columns else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Word) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> "tuple[int, Document]":
        return self._row, self.sentence.document

    def __reduce__(self) -> tuple[Any, ...]:
        return Word, (self.sentence, self._row)

    def __str__(self) -> str:
        return self.form

    def __repr__(self) -> str:
        return f"<Word {self.id} {self.form!r} {self.upos or '_'} {self.deprel or '_'}>"


class _Span:
    """The rows of a document from `first` up to `stop`."""

    words: list[Word]

    def __init__(self, document: "Document", first: int, stop: int):
        self.document, self._first, self._stop = document, first, stop

    @property
    def start(self) -> int:
        return self.document._columns["start"][self._first]

    @property
    def end(self) -> int:
        return self.document._columns["end"][self._stop - 1]

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    def __len__(self) -> int:
        return self._stop - self._first

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Span) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> "tuple[type, int, int, int, Document]":
        return type(self), self._first, self._stop, len(self), self.document

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {_shortened(self.text)}>"


class Phrase(_Span):
    """Words of one sentence, in order. Other words may stand between them."""

    def __init__(self, words: list[Word]):
        super().__init__(words[0].sentence.document, words[0]._row, words[-1]._row + 1)
        self.words = words

    @property
    def root(self) -> Word:
        """The word that all the others are below."""
        ids = {word.id for word in self.words}
        return next(word for word in self.words if word.head is None or word.head.id not in ids)

    @property
    def text(self) -> str:
        """As written, with a space for each gap. Of a multiword token, only the words inside."""
        text, previous = "", None
        for _, group in groupby(self.words, lambda word: word.start):
            words = list(group)
            if previous is not None:
                is_next = words[0].id == previous.id + 1
                text += self.document.text[previous.end : words[0].start] if is_next else " "
            text += _token_text(words)
            previous = words[-1]
        return text

    def __len__(self) -> int:
        return len(self.words)

    def __reduce__(self) -> tuple[Any, ...]:
        return Phrase, (self.words,)


class Sentence(_Span):
    @cached_property
    def words(self) -> list[Word]:  # type: ignore[override]
        return [Word(self, row) for row in range(self._first, self._stop)]

    @property
    def root(self) -> Word:
        """The first, if the model's treebank allows several."""
        return self._children[0][0]

    @property
    def noun_phrases(self) -> list[Phrase]:
        """Each noun or pronoun with its determiners, adjectives, numbers and compounds."""
        spans = noun_phrases(self._heads_from_0(), self._column("deprel"), self._column("upos"))
        return [Phrase(self.words[first:stop]) for first, stop in spans]

    @cached_property
    def _children(self) -> list[list[Word]]:
        """By the id of their head."""
        children: list[list[Word]] = [[] for _ in range(len(self) + 1)]
        for word, head in zip(self.words, self._column("head"), strict=True):
            children[head].append(word)
        return children

    def _column(self, name: str) -> list[Any]:
        return self.document._columns[name][self._first : self._stop]

    def _heads_from_0(self) -> list[int]:
        return [head - 1 for head in self._column("head")]

    def _word(self, id: int) -> Word | None:
        return self.words[id - 1] if id else None

    def to_conllu(self) -> str:
        return self.document._blocks[self._first]

    def _repr_html_(self) -> str:
        from nmst.api.notebook import trees_html

        return trees_html(self.document._columns, [self._first, self._stop])

    def __reduce__(self) -> tuple[Any, ...]:
        return Sentence, (self.document, self._first, self._stop)


class Document:
    """A parsed text. It holds nothing of the parser, or of the documents parsed with it."""

    def __init__(
        self,
        text: str,
        columns: dict[str, list[Any]],
        offsets: list[int],
        conllu: bytes,
        lang: str | None = None,
    ):
        """`offsets` are the row of each sentence's first word, and then the number of words."""
        self.text, self.lang = text, lang
        self._columns, self._offsets, self._conllu = columns, offsets, conllu

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [Sentence(self, first, stop) for first, stop in pairwise(self._offsets)]

    def to_conllu(self) -> str:
        """What `nmst parse` writes for this text alone."""
        return self._conllu.decode()

    def to_token_lists(self) -> "list[TokenList]":
        """What `Parser.parse` gives for this text."""
        from nmst.formats.token_lists import from_conllu

        return from_conllu(self._conllu)

    def to_spacy(self, vocab: "Vocab | None" = None) -> "Doc":
        """With the `vocab` of a spaCy pipeline, that pipeline's matchers can read it."""
        from nmst.api.spacy_docs import to_spacy

        return to_spacy(self.text, self._columns, self._offsets, vocab)

    @cached_property
    def _blocks(self) -> dict[int, str]:
        """Each sentence as CoNLL-U, by its first row."""
        blocks = (f"{block}\n\n" for block in self.to_conllu().split("\n\n"))
        return dict(zip(self._offsets, blocks, strict=True))

    def _repr_html_(self) -> str | None:
        from nmst.api.notebook import trees_html

        return trees_html(self._columns, self._offsets) or None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Document):
            return False
        return self.text == other.text and self._conllu == other._conllu

    def __hash__(self) -> int:
        return hash(self._conllu)

    def __reduce__(self) -> tuple[Any, ...]:
        return Document, (self.text, self._columns, self._offsets, self._conllu, self.lang)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Document {_shortened(self.text)}>"


def _shortened(text: str) -> str:
    start = repr(text[:_SHOWN_CHARACTERS])
    return f"{start}..." if len(text) > _SHOWN_CHARACTERS else start


def _token_text(words: list[Word]) -> str:
    """Of some or all of the words of one token."""
    first, last = words[0], words[-1]
    written, starts = first.sentence.document.text[first.start : first.end], first._columns["start"]
    token_rows = starts[max(first._row - 1, 0) : last._row + 2].count(first.start)
    if token_rows == len(words):
        return written
    forms = [word.form for word in words]
    return ("" if "".join(forms) in written else " ").join(forms)
