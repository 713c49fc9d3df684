"""What a run checks about its input, beyond the format."""

from nmst.bundles.bundle import Bundle
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.core.sentences import Layout, Sentences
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


def warnings(sentences: Sentences, bundle: Bundle, options: Options) -> list[str]:
    """A run gives each distinct one once."""
    found = []
    known = bundle.model.input_tags
    if known is not None and not options.retag and not options.tag_only:
        tags = sentences.tags()
        problem = "has other tags than it was trained on"
        if tagless := tags.is_blank().mean() > _TAGLESS_SHARE:
            problem = "has none"
        if tagless or (known.ids(tags) < 0).mean() > _TAGLESS_SHARE:
            found.append(
                f"the model reads part-of-speech tags, and the input {problem}, so the trees "
                "will be poorer; tag it first, with a joint model and --tag-only"
            )
    deps = sentences.column("deps")
    # A bare number there is the PHEAD of CoNLL-X.
    if not (options.tag_only or options.reads_text) and b":" in deps[~deps.is_blank()].lines():
        found.append("DEPS is kept as it was, so it may be stale beside the new trees")
    if options.needs_probabilities:
        for first in sentences.offsets[:-1][sentences.lengths > MAX_MATRIX_WORDS]:
            found.append(
                f"{sentences.source}:{sentences.lines[first]}: a sentence of over "
                f"{MAX_MATRIX_WORDS:,} words gets its plain parse alone"
            )
    return found
