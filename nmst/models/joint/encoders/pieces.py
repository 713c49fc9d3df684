"""Words as a transformer's pieces, and sentences as sequences that fit its positions."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.batch import Batch
from nmst.core.strings import Strings
from nmst.errors import missing_extra

_KEPT = 4  # pieces at either end of a word
_KEPT_CHARACTERS = 40  # likewise; WordPiece gives up on a word of over 100
_REMEMBERED_WORDS = 50_000
_UNKNOWN = ("[UNK]", "<unk>")
_RESERVED = ("[PAD]", "<pad>", "[MASK]", "<mask>")


class Sequences(NamedTuple):
    """The windows of a batch, each between an opening and a closing piece: P pieces in all."""

    pieces: Array  # (P,)
    positions: Array  # (P,)
    offsets: Array
    rows: Array  # (P,) the batch's row that each belongs to; ROOT has those two
    ends: Array  # (R, 2) where each row's first and last piece have the most context


class PieceTokenizer:
    """Each word is cut by itself, as if a space came before it. Threads may share it."""

    def __init__(self, description: bytes, count: int):
        """`description` is a tokenizer.json, and `count` the rows of the table of pieces."""
        self.description, self._count = description, count
        tokenizer, self._encode = _open(description.decode())
        self._around = list(self._encode("").ids)
        if len(self._around) != 2 or max(self._around) >= count:
            raise ValueError("the tokenizer does not put one known piece at each end of a text")
        known = [i for i in map(tokenizer.token_to_id, _UNKNOWN) if i is not None and i < count]
        self._unknown = [*known, self._around[1]][0]
        self._reserved = {*self._around, *map(tokenizer.token_to_id, _RESERVED)}
        self._split = lru_cache(_REMEMBERED_WORDS)(self._split_anew)

    def table(self, forms: Strings) -> Array:
        """The pieces of each form, padded with -1; then a row of none, for ROOT."""
        rows = [self._split(_ends(form, _KEPT_CHARACTERS)) for form in forms.to_list()]
        return np.array([*rows, [-1] * 2 * _KEPT], np.int32)

    def _split_anew(self, form: str) -> list[int]:
        ids = _ends(list(self._encode(f" {form}", add_special_tokens=False).ids), _KEPT)
        ids = [self._unknown if i in self._reserved or i >= self._count else i for i in ids]
        return [*(ids or [self._unknown]), *[-1] * 2 * _KEPT][: 2 * _KEPT]

    def sequences(self, batch: Batch, positions: int) -> Sequences:
        """A sentence that does not fit is read in windows, which overlap by a third."""
        by_row, room = batch.tables["pieces"][batch["type"]], positions - 2
        owners, slots = np.nonzero(by_row >= 0)
        row_starts = offsets_of(np.bincount(owners, minlength=batch.rows))
        firsts, lengths = row_starts[batch.offsets[:-1]], np.diff(row_starts[batch.offsets])
        stride, excess = room - room // 3, np.maximum(lengths - room, 0)
        counts = 1 - (-excess // stride)
        first_windows, sentences = offsets_of(counts), np.arange(len(batch)).repeat(counts)
        numbers = np.arange(len(sentences)) - first_windows[sentences]
        starts = firsts[sentences] + np.minimum(numbers * stride, excess[sentences])
        sizes = np.minimum(lengths, room)[sentences] + 2
        offsets = offsets_of(sizes)
        places = np.arange(offsets[-1]) - offsets[:-1].repeat(sizes)
        sources = (starts.repeat(sizes) + places - 1).clip(0, len(owners) - 1)
        pieces, rows = by_row[owners, slots][sources], owners[sources]
        for edge, piece in zip([offsets[:-1], offsets[1:] - 1], self._around, strict=True):
            pieces[edge], rows[edge] = piece, batch.offsets[sentences]

        wanted = np.column_stack([row_starts[:-1], row_starts[1:] - 1])
        of_row = np.arange(len(batch)).repeat(np.diff(batch.offsets))[:, None]
        windows = (wanted - firsts[of_row] - (room - stride) // 2) // stride
        windows = first_windows[of_row] + windows.clip(0, counts[of_row] - 1)
        ends = offsets[windows] + 1 + wanted - starts[windows]
        ends[batch.offsets[:-1]] = offsets[first_windows[:-1], None]
        return Sequences(pieces, places, offsets, rows, ends)


def _ends(items: Any, count: int) -> Any:
    return items if len(items) <= 2 * count else items[:count] + items[-count:]


def _open(description: str) -> tuple[Any, Callable[..., Any]]:
    """A tokenizer, and its way to cut text in which `<s>` is mere text."""
    try:
        from tokenizers import Tokenizer
    except ImportError:
        raise missing_extra("a pretrained encoder", "hub") from None
    try:
        tokenizer: Any = Tokenizer.from_str(description)
    except Exception as error:  # the library has no class of its own for it
        raise ValueError(f"the tokenizer cannot be read: {error}") from None
    if hasattr(tokenizer, "compile"):  # from version 1; transformers still installs 0
        tokenizer, options = tokenizer.compile(), {"padding": None, "truncation": None}
        return tokenizer, partial(tokenizer.encode, encode_special_tokens=True, **options)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer, tokenizer.encode
