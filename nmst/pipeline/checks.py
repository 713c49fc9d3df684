"""What a run checks about its input, beyond the format."""

from collections.abc import Iterator

from nmst.bundles.bundle import Bundle
from nmst.core.arrays import Array, gather_sequences
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.sentences import Layout, Sentences
from nmst.core.warnings import InputWarning, Problem
from nmst.errors import InputError
from nmst.pipeline.deps import has_deps
from nmst.pipeline.options import Options

# So few words may lack tags by chance, as the punctuation of some treebanks does.
_TAGLESS_SHARE = 0.9


def check_layout(sentences: Sentences, earlier: Layout | None, options: Options) -> None:
    """`earlier` is the layout of what has already gone to the same output."""
    names = sentences.layout.names
    if options.to != "conllu":  # the others have columns of their own
        return
    if earlier is not None and names != earlier.names:
        cause = "its columns differ from the earlier files', so they cannot share an output"
    elif not options.tag_only and not {"head", "deprel"} <= set(names):
        cause = "global.columns has no HEAD and DEPREL to write to"
    elif options.confidence and "misc" not in names:
        cause = "--confidence writes to MISC, and this format has no such column"
    elif options.enhanced and "deps" not in names:
        cause = "--enhanced writes to DEPS, and this format has no such column"
    else:
        return
    raise InputError(cause, sentences.source, 1)


def input_warnings(
    sentences: Sentences, chosen: Array, bundle: Bundle, options: Options
) -> Iterator[InputWarning]:
    """About the `chosen` sentences, which go to this model."""
    known = bundle.model.input_tags
    if known is not None and not options.retag and not options.tag_only:
        tags = sentences.tags()[gather_sequences(sentences.offsets, chosen)[0]]
        is_untagged = tags.is_blank().mean() > _TAGLESS_SHARE
        if is_untagged or (known.ids(tags) < 0).mean() > _TAGLESS_SHARE:
            has = "has none" if is_untagged else "has other tags than it was trained on"
            cause = f"the model reads part-of-speech tags, and the input {has}"
            yield InputWarning(Problem.MISSING_TAGS, f"{cause}, so the trees will be poorer")
    may_be_stale = not (options.tag_only or options.reads_text)
    if may_be_stale and has_deps(sentences)[chosen].any() and bundle.enhancer is None:
        cause = "DEPS is kept as it was, so it may be stale beside the new trees"
        yield InputWarning(Problem.STALE_DEPS, cause)
    if options.needs_probabilities:
        cause = f"a sentence of over {MAX_MATRIX_WORDS:,} words gets its plain parse alone"
        for first in sentences.offsets[chosen[sentences.lengths[chosen] > MAX_MATRIX_WORDS]]:
            yield InputWarning(Problem.OTHER, cause, sentences.source, int(sentences.lines[first]))
