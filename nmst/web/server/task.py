"""What UDPipe's parameters ask for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from nmst.errors import InputError
from nmst.pipeline.options import Options
from nmst.web.server.models import Offer, Selection

# Each format, with the options that it takes.
_TOKENIZER_OPTIONS = ("presegmented", "ranges", "normalized_spaces")
_INPUTS = {
    "conllu": ("v1", "v2"),
    "horizontal": (),
    "vertical": (),
    "generic_tokenizer": _TOKENIZER_OPTIONS,
}
_OUTPUTS = {
    "conllu": ("v2",),
    "horizontal": ("paragraphs",),
    "vertical": ("paragraphs",),
    "plaintext": ("normalized_spaces",),
}


@dataclass(frozen=True)
class Task:
    """All of a request but its data. Requests with equal tasks can be parsed together."""

    selection: Selection
    input: str = "conllu"  # or horizontal or vertical, or our own formats text and lines
    input_options: frozenset[str] = frozenset()
    tags: bool = False
    parses: bool = False
    output: str = "conllu"
    output_options: frozenset[str] = frozenset()
    confidence: bool = False

    @property
    def reads_text(self) -> bool:
        return self.input in ("text", "lines")

    @cached_property
    def options(self) -> Options:
        return Options(
            format=self.input if self.reads_text else None,
            offsets="ranges" in self.input_options,
            retag=self.tags,
            tag_only=self.tags and not self.parses,
            confidence=self.confidence,
        )


def read_task(parameters: Mapping[str, str], offer: Offer) -> Task:
    selection = offer.select(parameters.get("model", ""))
    if "tokenizer" in parameters:
        input = "generic_tokenizer"
        input_options = _options("tokenizer", parameters["tokenizer"], _TOKENIZER_OPTIONS)
    else:
        input, input_options = _format("input", parameters, _INPUTS)
    output, output_options = _format("output", parameters, _OUTPUTS)
    tokenizes = input == "generic_tokenizer"
    tags = parameters.get("tagger", "none") != "none"
    parses = parameters.get("parser", "none") != "none"
    model = selection.offered[0]
    for ability, is_needed in [("tokenizer", tokenizes), ("tagger", tags)]:
        if is_needed and ability not in model.abilities:
            raise InputError(f"the model {model.name} has no {ability}")
    if tokenizes:
        input = "lines" if "presegmented" in input_options else "text"
    return Task(selection, input, input_options, tags, parses, output, output_options)


def _format(
    parameter: str, parameters: Mapping[str, str], known: Mapping[str, tuple[str, ...]]
) -> tuple[str, frozenset[str]]:
    name, _, options = (parameters.get(parameter) or "conllu").partition("=")
    if name not in known:
        listed = ", ".join(known)
        raise InputError(f"unknown {parameter} {name[:80]!r}; the known ones are {listed}")
    return name, _options(name, options, known[name])


def _options(owner: str, text: str, known: tuple[str, ...]) -> frozenset[str]:
    """As in UDPipe, an option counts by its presence, whatever value it is given."""
    names = frozenset(option.partition("=")[0].strip() for option in text.split(";")) - {""}
    if unknown := names.difference(known):
        listed = ", ".join(known) or "none"
        raise InputError(f"{owner} has no option {min(unknown)[:80]!r}; it takes {listed}")
    return names
