"""A batch of sentences, held as their own bytes plus the positions of their fields."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nmst.core.arrays import Array, gather_sequences, offsets_of
from nmst.core.strings import Strings

MAX_WORDS = 5000
CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


@dataclass(frozen=True)
class Layout:
    """The columns of a file, by their lower-case CoNLL-U names where they have one."""

    names: tuple[str, ...] = CONLLU_COLUMNS
    header: bytes = b""  # the first line of a CoNLL-U Plus file, which no sentence holds
    open_ended: bool = False  # further columns may follow, as in CoNLL-2009


@dataclass(frozen=True, eq=False)
class Multiwords:
    """Multiword tokens: token i covers the words firsts[i] to lasts[i], both included."""

    firsts: Array
    lasts: Array
    form: Strings
    misc: Strings


@dataclass(frozen=True, eq=False)
class Columns:
    columns: dict[str, Strings]  # (W,) each

    def column(self, name: str) -> Strings:
        """A column as written, or `_` for every word if the format lacks it."""
        if name in self.columns:
            return self.columns[name]
        return Strings.repeated("_", len(self.columns["form"]))

    def tags(self) -> Strings:
        """UPOS, or XPOS on words that have no UPOS."""
        upos = self.column("upos")
        return upos.replaced(upos.is_blank(), self.column("xpos"))


@dataclass(frozen=True, eq=False)
class Sentences(Columns):
    """B sentences of W words in all.

    `blocks` keeps the input's bytes, empty nodes included. A column points into those bytes until
    `with_columns` replaces it. The writer then puts the new values in place of the old ones.
    """

    blocks: Strings  # (B,) all lines of a sentence, and the blank one that ends it
    comments: Strings  # (B,) the comment lines that open each block
    offsets: Array  # (B + 1,) index of each sentence's first word
    multiwords: Multiwords
    lines: Array  # (W,) line numbers in the source
    layout: Layout
    source: str
    spans: Array | None = None  # (W, 2) for text: the characters of each word's token
    # (W,) for each column that has been replaced: the fields of `blocks` that it stands for
    replaced_fields: dict[str, Strings] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def word_count(self) -> int:
        return int(self.offsets[-1])

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def any_word(self, flags: Array) -> Array:
        """For each sentence, whether one of its words is flagged."""
        return np.logical_or.reduceat(flags, self.offsets[:-1])

    def comment(self, sentence: int, key: str) -> str | None:
        """The value in a sentence's first `# key = value` line."""
        for line in self.comments.text(sentence).split("\n"):
            name, equals, value = line[1:].partition("=")
            if equals and name.strip() == key:
                return value.strip()
        return None

    def with_columns(self, columns: dict[str, Strings]) -> "Sentences":
        """These sentences with new values in some columns."""
        if not columns:
            return self
        fields = {name: self.columns[name] for name in columns if name in self.columns}
        return Sentences(  # `replace` takes several times as long
            self.columns | columns, self.blocks, self.comments, self.offsets, self.multiwords,
            self.lines, self.layout, self.source, self.spans, fields | self.replaced_fields,
        )  # fmt: skip

    def without_comments(self) -> "Sentences":
        data, ends = self.blocks.data, self.comments.ends
        blocks = Strings(data, ends, self.blocks.ends)
        return replace(self, blocks=blocks, comments=Strings(data, ends, ends))

    def select(self, chosen: Array) -> "Sentences":
        """The sentences with these indices, in this order; an index may repeat."""
        words, offsets = gather_sequences(self.offsets, chosen)
        multiwords = self.multiwords
        tokens, token_offsets = gather_sequences(
            np.searchsorted(multiwords.firsts, self.offsets), chosen
        )
        shifts = np.repeat(offsets[:-1] - self.offsets[chosen], np.diff(token_offsets))
        return replace(
            self,
            blocks=self.blocks[chosen],
            comments=self.comments[chosen],
            offsets=offsets,
            columns={name: column[words] for name, column in self.columns.items()},
            multiwords=Multiwords(
                multiwords.firsts[tokens] + shifts,
                multiwords.lasts[tokens] + shifts,
                multiwords.form[tokens],
                multiwords.misc[tokens],
            ),
            lines=self.lines[words],
            spans=None if self.spans is None else self.spans[words],
            replaced_fields={name: old[words] for name, old in self.replaced_fields.items()},
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Sentences"]) -> "Sentences":
        """Join chunks. The first one gives the layout and the source's name."""
        blocks = Strings.concatenate([part.blocks for part in parts])
        byte_shifts = offsets_of(np.array([len(part.blocks.data) for part in parts]))
        word_shifts = offsets_of(np.array([part.word_count for part in parts]))

        def joined(pieces: list[Strings]) -> Strings:
            if any(p.data is not part.blocks.data for p, part in zip(pieces, parts, strict=True)):
                return Strings.concatenate(pieces)
            starts = shifted([piece.starts for piece in pieces], byte_shifts)
            return Strings(blocks.data, starts, shifted([p.ends for p in pieces], byte_shifts))

        def shifted(pieces: list[Array], shifts: Array) -> Array:
            return np.concatenate([piece + shifts[i] for i, piece in enumerate(pieces)])

        names = dict.fromkeys(name for part in parts for name in part.columns)
        replaced = dict.fromkeys(name for part in parts for name in part.replaced_fields)
        tokens = [part.multiwords for part in parts]
        spans = [part.spans for part in parts if part.spans is not None]
        return replace(
            parts[0],
            blocks=blocks,
            comments=joined([part.comments for part in parts]),
            offsets=offsets_of(np.concatenate([part.lengths for part in parts])),
            columns={name: joined([part.column(name) for part in parts]) for name in names},
            multiwords=Multiwords(
                shifted([token.firsts for token in tokens], word_shifts),
                shifted([token.lasts for token in tokens], word_shifts),
                joined([token.form for token in tokens]),
                joined([token.misc for token in tokens]),
            ),
            lines=np.concatenate([part.lines for part in parts]),
            spans=np.concatenate(spans) if len(spans) == len(parts) else None,
            replaced_fields={
                name: joined([part.replaced_fields.get(name, part.column(name)) for part in parts])
                for name in replaced
            },
        )
