"""Applies a model to sentences, and decides which of their fields it may overwrite."""

from typing import Any, cast

import numpy as np

from nmst import archive
from nmst.bundles.bundle import KIND, Bundle
from nmst.bundles.record import language_in
from nmst.core.arrays import Array
from nmst.core.predictions import Predictions
from nmst.core.sentences import Columns, Sentences
from nmst.core.strings import Strings
from nmst.decoding.alternatives import find_trees
from nmst.decoding.choices import Choices, find_choices
from nmst.decoding.graph import GraphPredictor
from nmst.errors import UsageError
from nmst.machine.files import PathName, source_name
from nmst.models.base import Can
from nmst.pipeline.deps import with_deps
from nmst.pipeline.options import Options
from nmst.words.cleaning import cleaned_columns
from nmst.words.markup import Markup
from nmst.words.punctuation import StandIns

_TAG_COLUMNS = ("upos", "xpos", "feats")


class Annotator:
    """A model file, ready to run. Threads may share it; it is pickled as that file's bytes."""

    def __init__(self, data: bytes, source: str):
        self.file = data, source
        self.bundle = archive.from_bytes(data, source, KIND, Bundle.from_state)
        self.language = language_in(self.bundle.record)
        self._predictor = self.bundle.model.predictor()
        self._stand_ins = StandIns(self.bundle.words)
        self._hides_markup = Markup.can_attach(self.bundle.model.labels.vocab)

    @classmethod
    def load(cls, path: PathName) -> "Annotator":
        return cls(archive.read(path, KIND), source_name(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return Annotator, self.file

    def check(self, options: Options) -> None:
        """Refuse what this model cannot do."""
        name, can = self.bundle.architecture, self.bundle.model.can
        if (options.retag or options.tag_only) and Can.TAG not in can:
            raise UsageError(f"{name} models do not tag; train one with --arch joint")
        if options.tree_flags and Can.GIVE_MARGINALS not in can:
            raise UsageError(
                f"{options.tree_flags[0]} needs an MST model (joint or edge-mlp), "
                f"and {name} is a transition parser"
            )
        if options.enhanced and self.bundle.enhancer is None:
            raise UsageError(
                f"the model {self.file[1]} gives no enhanced dependencies; a model learns them "
                "only from a treebank that has DEPS"
            )

    def annotate(
        self, sentences: Sentences, options: Options, trusted_tags: Array | None = None
    ) -> Predictions:
        """For one of `minibatches`.

        `trusted_tags` marks the words whose given tags bear on the arcs, as all do with
        `options.trust_tags`.
        """
        # Kept arcs may lead to markup, so then it cannot be hidden.
        markup = Markup.find(sentences) if self._hides_markup and not options.keep_arcs else None
        if markup is None:
            predictions = self._predict(sentences, options, trusted_tags)
        else:
            trusted_tags = None if trusted_tags is None else trusted_tags[~markup.is_markup]
            predictions = self._predict(markup.removed(), options, trusted_tags)
            predictions = markup.restored(predictions, retag=options.retag)
        return with_deps(predictions, self.bundle, options)

    def _predict(
        self, sentences: Sentences, options: Options, trusted_tags: Array | None
    ) -> Predictions:
        seen, predictor = self._cleaned(sentences), self._predictor
        view = self._stand_ins.applied(seen)  # the lemmatiser gets the real marks
        if options.retag:  # a model that reads tags would merely copy the old ones
            blanks = Strings.repeated("_", sentences.word_count)
            view = view.with_columns(dict.fromkeys(_TAG_COLUMNS, blanks))
        batch = self.bundle.model.encode(view, gold=False)
        if not options.tree_flags and (options.tag_only or self.bundle.rules is None):
            predicted = predictor.predict(batch)
            arcs = {} if options.tag_only else {n: predicted[n] for n in ("head", "deprel")}
            return Predictions(sentences, self._word_columns(seen, predicted, options) | arcs)
        predictor = cast(GraphPredictor, predictor)
        scores = predictor.score(batch)
        tagged = Predictions(sentences, self._word_columns(seen, scores.tags, options))
        tags = self._tags_for_rules(tagged, scores.tags, options, trusted_tags)
        return find_trees(
            tagged, tags, batch, scores, predictor, self.bundle.temperatures, self.bundle.rules,
            keep_arcs=options.keep_arcs, confidence=options.confidence, kbest=options.kbest,
        )  # fmt: skip

    def choices(self, sentence: Sentences, kept: Array) -> Choices:
        """For one sentence that has a tree, with an MST model."""
        predictor = cast(GraphPredictor, self._predictor)
        view = self._stand_ins.applied(self._cleaned(sentence))
        batch = self.bundle.model.encode(view, gold=False)
        heads = sentence.column("head").numbers()
        return find_choices(batch, predictor, self.bundle.temperatures, heads, kept)

    def _cleaned(self, sentences: Sentences) -> Sentences:
        """The words as the model looks them up."""
        if not self.bundle.cleans_words:
            return sentences
        return sentences.with_columns(cleaned_columns(sentences, "form"))

    def _tags_for_rules(
        self,
        tagged: Predictions,
        predicted: dict[str, Strings],
        options: Options,
        trusted: Array | None,
    ) -> Columns:
        """The model's own tags, except where those that will be written are to be trusted."""
        written = Columns(tagged.sentences.columns | tagged.columns)
        if options.trust_tags or self.bundle.model.input_tags is not None:
            return written
        own = Columns({"form": written.column("form"), **predicted})
        if trusted is None:
            return own
        mixed = {n: own.column(n).replaced(trusted, written.column(n)) for n in _TAG_COLUMNS}
        return Columns(own.columns | mixed)

    def _word_columns(
        self, sentences: Sentences, predicted: dict[str, Strings], options: Options
    ) -> dict[str, Strings]:
        """Tags and lemmas, where the input leaves them open."""
        untagged = sentences.column("upos").is_blank()
        columns = {}
        for name in _TAG_COLUMNS:
            if name in predicted:
                given = sentences.column(name)
                fill = np.logical_or(options.retag, untagged & given.is_blank())
                if fill.any():
                    columns[name] = given.replaced(fill, predicted[name])
        lemmatizer = self.bundle.lemmatizer
        if lemmatizer is not None and "lemma" in sentences.columns:
            given = sentences.column("lemma")
            fill = np.logical_or(options.retag, given.is_blank())
            if fill.any():
                lemmas = lemmatizer.lemmas(sentences.with_columns(columns))
                columns["lemma"] = given.replaced(fill, lemmas)
        return columns
