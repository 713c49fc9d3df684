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
    """Needs no trained parser. A component that the bundle already has is trained further."""
    model = bundle.model
    bundle = replace(bundle, cleans_words=True)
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
        tokenizer = Tokenizer.train(sample, data.dev, plan.seed, stop, tokenizer, plan.paragraphs)
    lemmatizer, words_left = bundle.lemmatizer, data.train.word_count
    for number, window in enumerate(data.train.windows()):
        words_left -= window.word_count
        # The lexicon comes last, since it only fills the treebank's gaps.
        lexicon = plan.lexicon if words_left == 0 else None
        paragraphs = plan.paragraphs if number == 0 else ()
        lemmatizer = Lemmatizer.train(window, lemmatizer, lexicon, paragraphs)
    return replace(bundle, tokenizer=tokenizer, lemmatizer=lemmatizer)
