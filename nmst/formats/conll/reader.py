"""Column files as a stream of `Sentences`."""

import codecs
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nmst.core.arrays import Array
from nmst.core.sentences import Layout, Multiwords, Sentences
from nmst.core.strings import Strings
from nmst.errors import InputError
from nmst.formats import COLUMN_FORMATS, TEXT_FORMATS
from nmst.formats.conll.byte_search import find_line_ends
from nmst.formats.conll.faults import fault_error
from nmst.formats.conll.scanner import HEADER_START, MAX_LINE_BYTES, Scan, scan
from nmst.machine.files import PathName, plain_suffix, read_blocks, source_name

BLOCK_BYTES = 1 << 19
CONLL09 = Layout(
    tuple("id form lemma plemma xpos pxpos feats pfeats head phead deprel pdeprel".split()),  # noqa: SIM905
    open_ended=True,
)

# Told of each bad sentence, which is then left out. Without one, the first is raised.
ErrorHandler = Callable[[InputError], None] | None


@dataclass(frozen=True)
class InMemory:
    """Sentences that can go wherever the path of a column file can."""

    name: str
    read: Callable[[ErrorHandler], Iterator[Sentences]]

    def __fspath__(self) -> str:
        return self.name


def read_file(
    path: PathName,
    format: str | None = None,
    on_error: ErrorHandler = None,
    *,
    encoding: str | None = None,
    choices: Collection[str] = COLUMN_FORMATS,
    block_bytes: int | None = None,
) -> Iterator[Sentences]:
    """Chunks of a file, none empty. `choices` are the values of --from that a hint may name."""
    if isinstance(path, InMemory):
        return path.read(on_error)
    blocks = read_blocks(path, block_bytes or BLOCK_BYTES, encoding=encoding)
    return read_stream(blocks, source_name(path), layout_of(path, format), on_error, choices)


def layout_of(path: PathName, format: str | None) -> Layout:
    """With no `format`, the suffix decides."""
    is_conll09 = format == "conll09" or (format is None and plain_suffix(path) == ".conll09")
    return CONLL09 if is_conll09 else Layout()


def read_bytes(data: bytes, source: str = "<input>") -> Sentences:
    """CoNLL-U in memory, with at least one sentence."""
    chunks = list(read_stream([data + b"\n\n"], source, Layout()))
    if not chunks:
        raise InputError("no sentences", source)
    return chunks[0]


def read_stream(
    blocks: Iterable[bytes],
    source: str,
    layout: Layout,
    on_error: ErrorHandler = None,
    choices: Collection[str] = (*COLUMN_FORMATS, *TEXT_FORMATS),
) -> Iterator[Sentences]:
    """After each block, all the sentences that it completes."""
    pending = bytearray()  # starts with the line that has number `line`
    line, rescan_size = 1, 0
    skipping = in_long_line = has_read = False
    for block in chain(blocks, [None]):
        if in_long_line and block is not None:
            if b"\n" not in block:
                continue
            # "x" stands for the dropped line, so that it is counted and is not blank.
            block, in_long_line = b"x" + block[block.index(b"\n") :], False
        if block is None and not pending:
            return
        pending += b"\n\n" if block is None else block
        if block is not None and len(pending) < rescan_size:
            continue
        if line == 1 and b"\n" in pending and (declared := _declared_layout(pending, source)):
            layout, line = declared, 2
            del pending[: pending.index(b"\n") + 1]

        raw = np.frombuffer(pending, np.uint8)
        line_ends = find_line_ends(raw)
        if len(raw) - (line_ends[-1] + 1 if len(line_ends) else 0) > MAX_LINE_BYTES:
            line_ends, in_long_line = np.concatenate([line_ends, [len(raw)]]), True
        found = scan(raw, line_ends, _undecodable(pending, line_ends), layout, skipping)
        line_starts = np.concatenate([[0], line_ends + 1])

        sentences = _to_sentences(found, layout, source, line)
        for fault, index, detail, before in found.faults.tolist():
            text = bytes(pending[line_starts[index] : line_ends[index]])
            place, is_first = (source, line + index), not (has_read or before)
            error = fault_error(fault, detail, text, place, layout, is_first, choices)
            if on_error is None:
                if before:
                    yield sentences.select(np.arange(before))
                raise error
            on_error(error)
        if len(sentences):
            has_read = True
            yield sentences

        skipping = found.skipping or in_long_line
        line += found.lines_done - in_long_line
        pending = pending[line_starts[found.lines_done] :]  # a copy, since `raw` holds on to it
        # A huge sentence is scanned again only once it has doubled, to keep the time linear.
        rescan_size = 2 * len(pending) if len(pending) > 2 * MAX_LINE_BYTES else 0
    if pending:
        error = InputError("comments with no sentence after them", source, line)
        if on_error is None:
            raise error
        on_error(error)


def _declared_layout(start: bytearray, source: str) -> Layout | None:
    header = bytes(start[: start.index(b"\n")]).removeprefix(codecs.BOM_UTF8).rstrip()
    key, _, value = header.partition(b"=")
    if key[:1] != b"#" or key[1:].strip() != HEADER_START[1:].strip():
        return None
    if b"\r" in value:
        return None  # for the scanner to report
    if not value.isascii():
        raise InputError("global.columns must list ASCII names", source, 1)
    names = tuple(value.decode().lower().split())
    if "form" not in names or len(set(names)) < len(names) or len(names) > 100:
        raise InputError("global.columns must name FORM, no column twice, 100 at most", source, 1)
    return Layout(names, header + b"\n")


def _undecodable(data: bytearray, line_ends: Array) -> Array:
    """For each line, its first byte that is not UTF-8, or 0."""
    bad_bytes = np.zeros(len(line_ends), np.int64)
    size = line_ends[-1] if len(line_ends) else 0
    if not data.isascii() and _first_bad_byte(memoryview(data)[:size]):
        bad_bytes[:] = [_first_bad_byte(line) for line in data[:size].split(b"\n")]
        bad_bytes[np.diff(line_ends, prepend=-1) > MAX_LINE_BYTES + 1] = 0  # cut anywhere
    return bad_bytes


def _first_bad_byte(data: bytearray | memoryview) -> int:
    try:
        str(data, "utf-8")
    except UnicodeDecodeError as error:
        return data[error.start]
    return 0


def _to_sentences(found: Scan, layout: Layout, source: str, first_line: int) -> Sentences:
    def column(name: str, fields: Array) -> Strings:
        if name not in layout.names:
            return Strings.repeated("_", fields.shape[2])
        place = layout.names.index(name)
        return Strings(found.data, fields[place, 0], fields[place, 1])

    columns = {name: column(name, found.word_fields) for name in layout.names}
    if layout == CONLL09:
        for name in ("lemma", "xpos", "feats"):
            given = columns[name]
            columns[name] = given.replaced(given.is_blank(), columns.pop(f"p{name}"))
    comment_ends, ends, word_ends = found.sentences.T.copy()
    starts = np.concatenate([[0], ends])[:-1]
    firsts, lasts = found.token_words.T.copy()
    forms, miscs = (column(name, found.token_fields) for name in ("form", "misc"))
    return Sentences(
        blocks=Strings(found.data, starts, ends),
        comments=Strings(found.data, starts, comment_ends),
        offsets=np.concatenate([[0], word_ends]),
        columns=columns,
        multiwords=Multiwords(firsts, lasts, forms, miscs),
        lines=first_line + found.word_lines,
        layout=layout,
        source=source,
    )
