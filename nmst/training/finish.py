"""What is learned once the parser is trained: calibration, a tokenizer and lemmas."""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from nmst.models.bundle import Bundle
from nmst.models.lemmatizer import Lemmatizer
from nmst.models.probabilities import calibrate
from nmst.models.tokenizer import Tokenizer
from nmst.training.data import Treebank


def finished(bundle: Bundle, data: Treebank, seed: int) -> Bundle:
    """A fine-tuned model keeps its tokenizer, which comes from more data, and adds lemmas."""
    tokenizer, lemmatizer = bundle.tokenizer, bundle.lemmatizer
    with threadpool_limits(1):
        temperatures = calibrate(bundle.model, data.dev)
        if bundle.architecture == "joint":
            if tokenizer is None and bundle.model.config.tokenizer:
                tokenizer = Tokenizer.train(data.train, data.dev, seed)
            lemmatizer = Lemmatizer.train(data.train, lemmatizer)
    return replace(bundle, temperatures=temperatures, tokenizer=tokenizer, lemmatizer=lemmatizer)
