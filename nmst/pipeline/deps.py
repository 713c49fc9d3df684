"""Which sentences get new enhanced dependencies."""

from dataclasses import replace

from nmst.bundles.bundle import Bundle
from nmst.core.arrays import Array
from nmst.core.predictions import Predictions
from nmst.core.sentences import Sentences
from nmst.core.strings import NOT_A_NUMBER
from nmst.pipeline.options import Options


def has_deps(sentences: Sentences) -> Array:
    """For each sentence. A bare number in that column is the PHEAD of CoNLL-X."""
    deps = sentences.column("deps")
    is_graph = ~deps.is_blank()
    if is_graph.any():
        is_graph &= deps.numbers() == NOT_A_NUMBER
    return sentences.any_word(is_graph)


def with_deps(predictions: Predictions, bundle: Bundle, options: Options) -> Predictions:
    """Adds DEPS if it is asked for, and else where the input's would be stale."""
    if options.tag_only or (options.reads_text and not options.enhanced):
        return predictions
    given = predictions.sentences
    is_wanted = _has_stale_deps(predictions, options) | options.enhanced
    if not is_wanted.any() or bundle.enhancer is None:
        return predictions
    new = bundle.enhancer.deps(given.with_columns(predictions.columns))
    deps = given.column("deps").replaced(is_wanted.repeat(given.lengths), new)
    return replace(
        predictions, columns=predictions.columns | {"deps": deps}, has_new_deps=is_wanted
    )


def _has_stale_deps(predictions: Predictions, options: Options) -> Array:
    given = predictions.sentences
    is_stale = has_deps(given)
    if options.keep_arcs and is_stale.any():  # a tree that is kept whole keeps its graph
        head, deprel = (
            predictions.columns[name].hashes() != given.column(name).hashes()
            for name in ("head", "deprel")
        )
        is_stale &= given.any_word(head | deprel)
    return is_stale
