"""The spaCy component "nmst". spaCy imports this for every pipeline, so it stays light."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

import nmst

_ASSIGNED = ("tag", "pos", "morph", "lemma", "head", "dep", "is_sent_start")
_ANNOTATIONS = ("ENT_IOB", "TAG", "POS", "MORPH", "LEMMA", "DEP")
_ANY_LANGUAGE = "xx"
_MODEL_FILE = "model.nmst"

# The Docs that a pipeline made from a text, with the number of their tokens then.
_made_from_text: WeakKeyDictionary[Doc, int] = WeakKeyDictionary()


class Component:
    """Annotates a Doc's own tokens. A bare text gets a new Doc, with the model's tokens."""

    def __init__(self, nlp: Language, model: str | None, threads: int | None):
        self._lang, self._model, self._threads = nlp.lang, model, threads

    @cached_property
    def _parser(self) -> "nmst.Parser":
        """Loaded on first use, since a saved pipeline brings its model along."""
        if self._model is not None or self._lang == _ANY_LANGUAGE:
            return nmst.load(self._model)
        from nmst.bundles.names import language_models
        from nmst.languages.codes import language_code

        code = language_code(self._lang) or self._lang
        if (path := language_models().get(code)) is None:
            raise nmst.InputError(
                f"no model is installed for the pipeline's language, {self._lang}; "
                f'run `nmst get {code}`, or name one with config={{"model": ...}}'
            )
        return nmst.load(path)

    def __call__(self, doc: Doc) -> Doc:
        (parsed,) = self.pipe([doc])
        return parsed

    def pipe(self, stream: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(stream, batch_size):
            bare = [doc for doc in batch if _is_bare_text(doc)]
            replacements = dict(zip(bare, self._from_texts(bare), strict=True))
            self._in_place([doc for doc in batch if doc not in replacements])
            yield from (replacements.get(doc, doc) for doc in batch)

    def _from_texts(self, docs: list[Doc]) -> Iterator[Doc]:
        documents = self._parser.pipe([doc.text for doc in docs], threads=self._threads)
        for old, document in zip(docs, documents, strict=True):
            new = document.to_spacy(old.vocab)
            new.user_data.update(old.user_data)
            new.cats, new._context = old.cats, old._context  # the latter serves `as_tuples`
            yield new

    def _in_place(self, docs: list[Doc]) -> None:
        from nmst.api.spacy_docs import annotate

        self._find_sentences([doc for doc in docs if any(t.is_sent_start is None for t in doc)])
        lines = [_token_lines(doc) for doc in docs]
        texts = [text for text, _ in lines]
        documents = self._parser.pipe(texts, format="tokens", threads=self._threads)
        for doc, (_, starts), document in zip(docs, lines, documents, strict=True):
            token_rows: list[list[int]] = [[] for _ in doc]
            for row, start in enumerate(document._columns["start"]):
                token_rows[bisect_right(starts, start) - 1].append(row)
            annotate(doc, token_rows, document._columns, document._offsets)

    def _find_sentences(self, docs: list[Doc]) -> None:
        """Where they are not given. None starts within a token or an entity."""
        documents = self._parser.pipe([doc.text for doc in docs], threads=self._threads)
        for doc, document in zip(docs, documents, strict=True):
            starts = {sentence.start for sentence in document.sentences[1:]}
            opens = [token.is_sent_start for token in doc]
            for token in doc:
                if token.is_sent_start is None:
                    opens[token.i] = token.idx in starts and token.ent_iob_ != "I"
            doc.from_array(["SENT_START"], np.where(opens, 1, -1).astype(np.uint64))

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """The model file. A pipeline that picks a model for each text has none."""
        if "model" in exclude or self._parser._models.chooses:
            return b""
        return self._parser._models.first.file[0]

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "Component":
        from nmst.pipeline.annotator import Annotator
        from nmst.pipeline.models import Models

        if data and "model" not in exclude:
            self._parser = nmst.Parser(Models.only(Annotator(bytes(data), _MODEL_FILE)))
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        file = Path(path, _MODEL_FILE)
        file.parent.mkdir(parents=True, exist_ok=True)
        if data := self.to_bytes(exclude=exclude):
            file.write_bytes(data)
        else:
            file.unlink(missing_ok=True)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Component":
        """Without a saved model, the settings choose one, as in a new pipeline."""
        file = Path(path, _MODEL_FILE)
        return self.from_bytes(file.read_bytes() if file.exists() else b"", exclude=exclude)


def _make_doc(make_doc: Any, text: str) -> Doc:
    doc = make_doc(text)
    _made_from_text[doc] = len(doc)
    return doc


def _is_bare_text(doc: Doc) -> bool:
    """Whether nobody has chosen its tokens, and nothing refers to them."""
    if _made_from_text.get(doc) != len(doc) or doc.spans or doc.tensor.size:
        return False
    # spaCy keys the extensions of tokens and spans by ("._.", name, start, end).
    if any(isinstance(key, tuple) and key[2:3] not in ((), (None,)) for key in doc.user_data):
        return False
    # To spaCy, the first token alone marks all the sentences of a Doc of one token.
    annotations = _ANNOTATIONS + ("SENT_START",) * (len(doc) > 1)
    return not any(map(doc.has_annotation, annotations))


def _token_lines(doc: Doc) -> tuple[str, list[int]]:
    """A line for each sentence with a space between tokens, and where each token starts."""
    pieces, starts, size = [], [], 0
    for token in doc:
        pieces.append(("\n" if token.is_sent_start else " ") + " ".join(token.text.split()))
        starts.append(size)
        size += len(pieces[-1])
    return "".join(pieces), starts


@Language.factory(
    "nmst",
    default_config={"model": None, "threads": None},
    assigns=["doc.sents", *(f"token.{name}" for name in _ASSIGNED)],
    retokenizes=True,
)
def make_component(nlp: Language, name: str, model: str | None, threads: int | None) -> Component:
    from nmst.api.spacy_docs import noun_chunks

    nlp.vocab.get_noun_chunks = noun_chunks  # for the Docs that are rebuilt from bytes
    # Nothing else tells a Doc of the user's own words from one that the tokenizer has just made.
    nlp.make_doc = partial(_make_doc, nlp.make_doc)
    return Component(nlp, model, threads)
