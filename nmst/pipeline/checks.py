"""What a run checks about its input as a whole, and warns of once."""

import logging

from nmst.core.errors import InputError
from nmst.core.sentences import Layout, Sentences
from nmst.models.bundle import Bundle
from nmst.pipeline.annotator import Options

log = logging.getLogger(__name__)


class InputChecks:
    """Sees each chunk bound for one output, in order."""

    def __init__(self, bundle: Bundle, options: Options):
        self._options = options
        self._input_tags = bundle.model.input_tags
        self._watch_deps = not options.tag_only
        self._layout: Layout | None = None

    def check(self, sentences: Sentences) -> bytes:
        """Gives what must be written before the chunk: the header, ahead of the first."""
        self._warn_of_tags(sentences)
        self._warn_of_deps(sentences)
        layout, source = sentences.layout, sentences.source
        if self._layout is None:
            self._layout = layout
            if not self._options.tag_only and not {"head", "deprel"} <= set(layout.names):
                raise InputError("global.columns has no HEAD and DEPREL to write to", source, 1)
            return layout.header
        if layout.names != self._layout.names:
            cause = "its columns differ from the earlier files', so they cannot share an output"
            raise InputError(cause, source, 1)
        return b""

    def _warn_of_tags(self, sentences: Sentences) -> None:
        if self._input_tags is None:
            return
        tags = sentences.tags()
        if tags.is_blank().mean() > 0.5:
            problem = "has none"
        elif (self._input_tags.ids(tags) < 0).mean() > 0.5:
            problem = "has other tags than it was trained on"
        else:
            return
        self._input_tags = None
        log.warning(
            f"{sentences.source}: the model reads part-of-speech tags, and the input {problem}, "
            "so the trees will be poor; tag it first with a joint model"
        )

    def _warn_of_deps(self, sentences: Sentences) -> None:
        if not self._watch_deps:
            return
        deps = sentences.column("deps")
        if b":" in deps[~deps.is_blank()].lines():  # a bare number is CoNLL-X's PHEAD
            self._watch_deps = False
            log.warning(f"{sentences.source}: DEPS is kept, and may not agree with the new trees")
