"""What a run checks about its input, beyond the format."""

from collections.abc import Iterator

from nmst.bundles.bundle import Bundle
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.sentences import Layout, Sentences
from nmst.core.warnings import InputWarning, Problem
from nmst.errors import InputError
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
    else:
        return
    raise InputError(cause, sentences.source, 1)


def input_warnings(
    sentences: Sentences, bundle: Bundle, options: Options
) -> Iterator[InputWarning]:
    known = bundle.model.input_tags
    if known is not None and not options.retag and not options.tag_only:
        tags = sentences.tags()
        is_untagged = tags.is_blank().mean() > _TAGLESS_SHARE
        if is_untagged or (known.ids(tags) < 0).mean() > _TAGLESS_SHARE:
            has = "has none" if is_untagged else "has other tags than it was trained on"
            cause = f"the model reads part-of-speech tags, and the input {has}"
            yield InputWarning(Problem.MISSING_TAGS, f"{cause}, so the trees will be poorer")
    deps = sentences.column("deps")
    # A bare number there is the PHEAD of CoNLL-X.
    if not (options.tag_only or options.reads_text) and b":" in deps[~deps.is_blank()].lines():
        cause = "DEPS is kept as it was, so it may be stale beside the new trees"
        yield InputWarning(Problem.STALE_DEPS, cause)
    if options.needs_probabilities:
        cause = f"a sentence of over {MAX_MATRIX_WORDS:,} words gets its plain parse alone"
        for first in sentences.offsets[:-1][sentences.lengths > MAX_MATRIX_WORDS]:
            yield InputWarning(Problem.OTHER, cause, sentences.source, int(sentences.lines[first]))
