"""A word list for the lemmatiser: lines of FORM, LEMMA and UPOS, separated by tabs."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from nmst.core.arrays import Array
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.errors import InputError
from nmst.machine.encodings import not_utf8
from nmst.machine.files import PathName, read_blocks, source_name
from nmst.words.cleaning import clean

_BLOCK_BYTES = 1 << 20

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Lexicon:
    forms: Strings
    lemmas: Strings
    tags: Array  # hashes

    @classmethod
    def of(cls, entries: Iterable[tuple[str, ...]]) -> "Lexicon":
        columns = list(zip(*entries, strict=True)) or [(), (), ()]
        forms, lemmas, tags = map(Strings.from_list, columns)
        return cls(forms, lemmas.composed(), tags.hashes())


def read_lexicon(path: PathName, train: Sentences, encoding: str | None = None) -> Lexicon:
    """The entries whose tags `train` has. Blank lines and comments are passed over."""
    source, tags = source_name(path), set(train.tags().distinct()[0].to_list())
    if train.column("lemma").is_blank().all():
        raise InputError(
            "a lexicon needs a treebank with lemmas, to learn their rules from", source
        )
    data = b"".join(read_blocks(path, _BLOCK_BYTES, encoding=encoding))
    entries, strays = [], []
    for number, raw in enumerate(data.splitlines(), 1):
        try:
            line = raw.decode().replace("\ufeff", "")
        except UnicodeDecodeError as error:
            raise InputError(not_utf8(raw[error.start]), source, number) from None
        if "\0" in line:
            raise InputError(not_utf8(0), source, number)
        if not line.strip() or (line.startswith("#") and "\t" not in line):
            continue
        fields = tuple(" ".join(field.split()) for field in clean(line).rstrip().split("\t"))
        if len(fields) != 3 or not all(fields):
            raise InputError("expected FORM, LEMMA and UPOS, separated by tabs", source, number)
        if fields[2] not in tags:
            strays.append((number, fields[2]))
        elif fields[1] != "_":
            entries.append(fields)
    if strays:
        (number, tag), count = strays[0], len(strays)
        if not entries:
            raise InputError(f"the treebank has no tag {tag!r}, nor any other here", source, number)
        log.warning(
            f"{source}:{number}: left out {count:,} line(s) with a tag, here {tag!r}, "
            "that the treebank lacks"
        )
    if not entries:
        raise InputError("no entries", source)
    return Lexicon.of(entries)
