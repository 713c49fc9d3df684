"""`nmst.to_pandas`."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from nmst.api.documents import Document
from nmst.errors import InputError, UsageError, missing_extra
from nmst.formats.outputs import OutputFields
from nmst.formats.tables import HEAD_FIELDS, column_types
from nmst.formats.word_columns import OPTIONAL_WORD_FIELDS

if TYPE_CHECKING:
    import pandas

_DOCUMENTS_AT_ONCE = 2000
_ALL_FIELDS = OutputFields(confidence=True, deps=True)


def to_pandas(
    documents: Document | Iterable[Document], ids: Iterable[Any] | None = None
) -> "pandas.DataFrame":
    """A row for each word, with the columns of `nmst parse --to parquet`.

    `ids` has a distinct `doc_id` for each document. By default they are "1", "2" and so on.
    """
    try:
        import pandas
        import pyarrow
    except ImportError:
        raise missing_extra("to_pandas", "tables") from None
    from nmst.formats.parquet import schema

    named = _named([documents] if isinstance(documents, Document) else documents, ids)
    tables, names, word_counts, types = [], [], [], schema(_ALL_FIELDS)
    while batch := list(islice(named, _DOCUMENTS_AT_ONCE)):
        tables.append(pyarrow.table(_columns(batch), types))
        names += [id for id, _ in batch]
        word_counts += [document._offsets[-1] for _, document in batch]
    table = pyarrow.concat_tables([types.empty_table(), *tables])
    has_confidence, has_deps = (table[n].null_count < len(table) for n in ("head_prob", "deps"))
    table = table.select(list(column_types(OutputFields(has_confidence, has_deps))))
    frame = table.to_pandas()
    if ids is not None and names:  # in their own type, so that the table joins with the caller's
        frame["doc_id"] = pandas.Series(names).repeat(np.array(word_counts)).array
    return frame


def _named(documents: Iterable[Document], ids: Iterable[Any] | None) -> Iterator[tuple[Any, Any]]:
    waiting, number, nothing = None if ids is None else iter(ids), 0, object()
    seen: set[str] = set()  # as text, since that is how they start each `sent_id`
    for number, document in enumerate(documents, 1):
        if not isinstance(document, Document):
            kind = type(document).__name__
            raise InputError(f"item {number} is a {kind}; to_pandas takes what Parser.pipe gives")
        if (id := number if waiting is None else next(waiting, nothing)) is nothing:
            raise UsageError(f"there are more documents than the {number - 1:,} ids")
        if str(id) in seen:
            raise UsageError(f"the id {str(id)[:60]!r} is repeated; each document needs its own")
        seen.add(str(id))
        yield id, document
    if waiting is not None and next(waiting, nothing) is not nothing:
        raise UsageError(f"there are more ids than the {number:,} documents")


def _columns(batch: list[tuple[Any, Document]]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {name: [] for name in column_types(_ALL_FIELDS)}
    for id, document in batch:
        own, count = document._columns, document._offsets[-1]
        for name in {*own, *OPTIONAL_WORD_FIELDS}:
            columns[name] += own.get(name) or [None] * count
        columns["doc_id"] += [str(id)] * count
        columns["lang"] += [document.lang] * count
        for number, (first, stop) in enumerate(pairwise(document._offsets), 1):
            columns["sent_id"] += [f"{id}-{number}"] * (stop - first)
            columns["id"] += range(1, stop - first + 1)
            for name in HEAD_FIELDS:
                by_id = [None, *own[name][first:stop]]
                columns[f"head_{name}"] += [by_id[head] for head in own["head"][first:stop]]
    return columns
