"""Fills a tag column that the model has and the fine-tuning data lacks.

UPOS, XPOS and FEATS are learned as one tag. Left as it is, such data would teach the model to
write `_` in that column.
"""

import logging
from dataclasses import replace

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex, distinct
from nmst.core.sentences import Columns, Sentences
from nmst.formats.conll.corpus import Corpus
from nmst.models.joint.model import Joint
from nmst.models.warm_start import predict
from nmst.training.data import Treebank

log = logging.getLogger(__name__)


def with_missing_tags(data: Treebank, model: Joint) -> Treebank:
    counts = data.train.type_counts
    given = [name for name in model.tagset.assigned if not counts.column(name).is_blank().all()]
    missing = [name for name in model.tagset.assigned if name not in given]
    if not given or not missing:
        return data
    log.info(f"TRAIN has no {' or '.join(missing).upper()}, so the --init model fills that in")

    def filled(corpus: Corpus) -> Corpus:
        return Corpus(_filled(window, model, given, missing) for window in corpus.windows())

    whole = None if data.whole is None else filled(data.whole)
    return replace(data, train=filled(data.train), whole=whole)


def _filled(sentences: Sentences, model: Joint, given: list[str], missing: list[str]) -> Sentences:
    """Fills from the predicted tag, or else from the first tag that agrees with what is given."""
    tags, predicted = Columns(model.tagset.columns), predict(model, sentences)
    keys, tag_keys = _keys(sentences, given), _keys(tags, given)
    firsts, _ = distinct(tag_keys)
    fitting = HashIndex(tag_keys[firsts]).find(keys)
    ids = np.where(_keys(predicted, given) == keys, model.tagset.ids(predicted), firsts[fitting])
    is_tagged = ~np.logical_and.reduce([sentences.column(name).is_blank() for name in given])
    chosen = is_tagged & (fitting >= 0)
    return sentences.with_columns(
        {name: sentences.column(name).replaced(chosen, tags.column(name)[ids]) for name in missing}
    )


def _keys(words: Columns, names: list[str]) -> Array:
    keys = words.column(names[0]).hashes()
    for name in names[1:]:
        keys = keys * HASH_MULTIPLIER + words.column(name).hashes()
    return keys
