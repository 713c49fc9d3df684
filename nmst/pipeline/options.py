"""What a run of `parse` is asked to do."""

import os
from dataclasses import dataclass, field, replace
from itertools import compress

from nmst.errors import UsageError
from nmst.formats import INPUT_FORMATS, OUTPUTS, SUFFIXES, TEXT_FORMATS
from nmst.formats.outputs import OutputFields
from nmst.machine.encodings import foreign_encoding
from nmst.machine.files import PathName, is_compressed, plain_suffix

MAX_KBEST = 1000
# A file with such a name would surprise its user by holding CoNLL-U.
_UNWRITTEN_SUFFIXES = (
    ".xlsx", ".xls", ".ods", ".feather", ".arrow", ".db", ".sqlite", ".pkl", ".spacy",
    ".html", ".htm", ".svg", ".png", ".pdf", ".tex", ".xml", ".docx",
)  # fmt: skip


def format_by_suffix(path: PathName) -> str | None:
    return SUFFIXES.get(plain_suffix(path))


def output_format(to: str | None, output: PathName) -> str:
    """`to`, or else the format that the output's suffix names."""
    is_file = not os.path.isdir(output)
    if to is None and is_file and (suffix := plain_suffix(output)) in _UNWRITTEN_SUFFIXES:
        raise UsageError(
            f"parse does not write {suffix}; end the name in .conllu, .jsonl, .csv or .parquet, "
            "or give --to"
        )
    to = to or format_by_suffix(output) or "conllu"
    if to == "parquet" and is_file and is_compressed(output):
        raise UsageError(f"Parquet is compressed already, and no reader would open {output}")
    return to


@dataclass(frozen=True)
class Options:
    format: str | None = None
    retag: bool = False
    tag_only: bool = False
    offsets: bool = False
    keep_arcs: bool = False
    confidence: bool = False
    kbest: int | None = None
    on_error: str = "stop"
    encoding: str | None = None
    to: str = "conllu"
    ids: bool = False
    text_field: str | None = None
    id_field: str | None = None
    trust_tags: bool = False
    lang_field: str | None = None
    enhanced: bool = False
    surveyed_fields: OutputFields = field(default_factory=OutputFields, compare=False)

    def __post_init__(self) -> None:
        foreign_encoding(self.encoding)
        if self.format not in (None, *INPUT_FORMATS):
            known = ", ".join(INPUT_FORMATS)
            raise UsageError(f"unknown format {self.format!r}; the known ones are {known}")
        if self.to not in OUTPUTS:
            raise UsageError(f"unknown output {self.to!r}; the known ones are {', '.join(OUTPUTS)}")
        if self.on_error not in ("stop", "skip"):
            raise UsageError(f"on_error is stop or skip, not {self.on_error!r}")
        if self.kbest is not None and not 1 <= self.kbest <= MAX_KBEST:
            raise UsageError(f"--kbest must be from 1 to {MAX_KBEST:,}")
        if self.kbest is not None and self.to != "conllu":
            raise UsageError(f"--kbest is for CoNLL-U: {self.to} has one tree for each sentence")
        if (self.offsets or self.ids) and not self.reads_text:
            flag = "--offsets" if self.offsets else "--ids"
            raise UsageError(f"{flag} needs --from text, lines or tokens, or JSON lines")
        keys = self.text_field, self.id_field, self.lang_field
        if keys != (None, None, None) and self.format != "jsonl":
            raise UsageError("--text-field, --id-field and --lang-field need --from jsonl")
        if self.trust_tags and self.retag:
            raise UsageError("--retag replaces the tags, so --trust-tags has no use")
        if self.tag_only and self.enhanced:
            raise UsageError("--tag-only does not parse, so --enhanced has no use")
        if self.tag_only and self.tree_flags:
            raise UsageError(f"--tag-only does not parse, so {self.tree_flags[0]} has no use")

    def format_of(self, path: PathName) -> str | None:
        """None for a column file that no option or suffix names."""
        return self.format or format_by_suffix(path)

    @property
    def text_key(self) -> str:
        return self.text_field or "text"

    @property
    def id_key(self) -> str:
        return "id" if self.id_field is None else self.id_field

    @property
    def used_keys(self) -> set[str]:
        """Those of a JSON line's text and id. A language is looked for among the other fields."""
        return {self.text_key, self.id_key} - {"lang", self.lang_field or "lang"}

    @property
    def output_fields(self) -> OutputFields:
        return replace(self.surveyed_fields, confidence=self.confidence, deps=self.enhanced)

    @property
    def reads_text(self) -> bool:
        return self.format in (*TEXT_FORMATS, "jsonl")

    @property
    def needs_probabilities(self) -> bool:
        return self.confidence or self.kbest is not None

    @property
    def tree_flags(self) -> list[str]:
        """Those given of the flags that need an MST model."""
        given = self.keep_arcs, self.confidence, self.kbest
        return list(compress(("--keep-arcs", "--confidence", "--kbest"), given))
