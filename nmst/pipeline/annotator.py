"""Applies a model to sentences, and decides which of their fields it may overwrite."""

from typing import Any, cast

from nmst import archive
from nmst.bundles.bundle import KIND, Bundle
from nmst.bundles.record import language_in
from nmst.core.arrays import Array
from nmst.core.predictions import Predictions
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.decoding.choices import Choices, find_choices
from nmst.decoding.decoder import TreeDecoder
from nmst.decoding.graph import GraphPredictor
from nmst.errors import UsageError
from nmst.machine.files import PathName, source_name
from nmst.models.base import Can
from nmst.pipeline.deps import with_deps
from nmst.pipeline.options import Options
from nmst.pipeline.tags import TAG_COLUMNS, filled_tags, has_plausible_tags, with_predicted_tags
from nmst.words.cleaning import cleaned_columns
from nmst.words.markup import Markup
from nmst.words.punctuation import StandIns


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
        """Parses one minibatch.

        `trusted_tags` marks the words whose given tags may affect the arcs. With
        `options.trust_tags`, all of them may.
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
        bundle, cleaned = self.bundle, self._cleaned(sentences)
        # The network sees stand-ins for unknown punctuation, and the lemmatiser the real marks.
        model_input = self._stand_ins.applied(cleaned)
        if options.retag:  # a model that reads tags would merely copy the old ones
            blanks = Strings.repeated("_", sentences.word_count)
            model_input = model_input.with_columns(dict.fromkeys(TAG_COLUMNS, blanks))
        batch = bundle.model.encode(model_input, gold=False)
        if not options.tree_flags and (options.tag_only or bundle.rules is None):
            predicted = self._predictor.predict(batch)
            columns, _ = self._tags_and_lemmas(cleaned, predicted, options, trusted_tags)
            arcs = {} if options.tag_only else {n: predicted[n] for n in ("head", "deprel")}
            return Predictions(sentences, columns | arcs)
        predictor = cast(GraphPredictor, self._predictor)
        scores = predictor.score(batch)
        columns, tagged = self._tags_and_lemmas(cleaned, scores.tags, options, trusted_tags)
        decoder = TreeDecoder(
            sentences, tagged, batch, scores, predictor, bundle.temperatures, bundle.rules,
            keep_arcs=options.keep_arcs,
        )  # fmt: skip
        return decoder.predictions(columns, confidence=options.confidence, kbest=options.kbest)

    def choices(self, sentence: Sentences, kept: Array) -> Choices:
        """For one sentence that has a tree, with an MST model."""
        predictor = cast(GraphPredictor, self._predictor)
        model_input = self._stand_ins.applied(self._cleaned(sentence))
        batch = self.bundle.model.encode(model_input, gold=False)
        heads = sentence.column("head").numbers()
        return find_choices(batch, predictor, self.bundle.temperatures, heads, kept)

    def _cleaned(self, sentences: Sentences) -> Sentences:
        """The words as the model looks them up."""
        if not self.bundle.cleans_words:
            return sentences
        return sentences.with_columns(cleaned_columns(sentences, "form"))

    def _tags_and_lemmas(
        self,
        sentences: Sentences,
        predicted: dict[str, Strings],
        options: Options,
        trusted: Array | None,
    ) -> tuple[dict[str, Strings], Sentences]:
        """Gives the new columns, and the sentences with the tags that tree repair should use."""
        predicted = {name: predicted[name] for name in TAG_COLUMNS if name in predicted}
        is_bare_text = sentences.spans is not None and sentences.replaced_fields.keys() <= {"form"}
        overwrites = options.retag or is_bare_text
        columns = dict(predicted) if overwrites else filled_tags(sentences, predicted)
        written = for_rules = for_lemmas = sentences.with_columns(columns)
        if not (overwrites or options.trust_tags or self.bundle.model.input_tags is not None):
            for_rules = with_predicted_tags(written, predicted, except_for=trusted)
            # A lemma should suit the tag beside it, unless that tag means nothing to the model.
            is_usable = has_plausible_tags(written, predicted)
            if trusted is not None:
                is_usable |= trusted
            for_lemmas = with_predicted_tags(written, predicted, except_for=is_usable)

        lemmatizer = self.bundle.lemmatizer
        if lemmatizer is not None and "lemma" in sentences.columns:
            given = sentences.column("lemma")
            if overwrites:
                columns["lemma"] = lemmatizer.lemmas(for_lemmas)
            elif (is_open := given.is_blank()).any():
                columns["lemma"] = given.replaced(is_open, lemmatizer.lemmas(for_lemmas))
        return columns, for_rules
