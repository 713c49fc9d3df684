"""What is learned beside the parser: a tokenizer, lemmas, rules and enhanced dependencies."""

from dataclasses import replace
from threading import Event

from nmst.bundles.bundle import Bundle
from nmst.decoding.rules import TreeRules
from nmst.enhanced import Enhancer
from nmst.models.base import Can
from nmst.training.data import Treebank
from nmst.training.start import Plan
from nmst.words.lemmatizer import Lemmatizer
from nmst.words.tokenizer import Tokenizer


def with_words_and_rules(bundle: Bundle, data: Treebank, plan: Plan, stop: Event) -> Bundle:
    """Needs no trained parser. Each part goes on from the one that the bundle has, if any."""
    model, bundle = bundle.model, replace(bundle, cleans_words=True)
    sample = data.train.sample()
    if enhancer := Enhancer.train(sample, bundle.enhancer):
        bundle = replace(bundle, enhancer_state=enhancer.state())
    if Can.GIVE_MARGINALS in model.can:
        rules = TreeRules.learn(data.train.windows(), model.labels, bundle.rules)
        bundle = replace(bundle, rules=rules)
    if Can.TOKENISE not in model.can:
        return bundle
    tokenizer = bundle.tokenizer
    if model.config.tokenizer:
        tokenizer = Tokenizer.train(
            sample, data.dev, plan.seed, stop, tokenizer, plan.paragraphs
        )
    lemmatizer, words_left = bundle.lemmatizer, data.train.word_count
    for number, window in enumerate(data.train.windows()):
        words_left -= window.word_count
        lexicon = None if words_left else plan.lexicon  # last, to fill the treebank's gaps
        paragraphs = () if number else plan.paragraphs
        lemmatizer = Lemmatizer.train(window, lemmatizer, lexicon, paragraphs)
    return replace(bundle, tokenizer=tokenizer, lemmatizer=lemmatizer)
