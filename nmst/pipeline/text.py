"""From plain text to sentences that are ready to parse."""

from collections.abc import Iterable, Iterator

from nmst.core.sentences import Sentences
from nmst.core.warnings import InputWarning, Problem, Warn
from nmst.errors import InputError
from nmst.formats.conll.reader import ErrorHandler
from nmst.formats.documents import Record
from nmst.formats.text.windows import WINDOW_CHARACTERS, TextBuffer, Window
from nmst.pipeline.ordered import NO_POOL, Pool
from nmst.pipeline.tokenizing import (
    DOCUMENT_SEPARATOR,
    Excerpt,
    TextOptions,
    TokenizedWindow,
    WindowTokenizer,
)
from nmst.words.tokenizer import Tokenizer
from nmst.words.tokenizer.segmenter import MAX_SENTENCE_TOKENS


def read_text(
    blocks: Iterable[bytes],
    source: str,
    format: str,
    tokenizer: Tokenizer | None,
    *,
    offsets: bool,
    warn: Warn,
    first_id: int = 1,
    id: str | None = None,
    on_error: ErrorHandler = None,
    pool: Pool = NO_POOL,
) -> Iterator[Sentences]:
    """Chunks of `text`, `lines` or `tokens`, none empty. With an `id`, `first_id` is not used.

    An empty block says that the input has paused: what is complete then comes out at once.
    `formats.text.windows.text_blocks` gives such blocks.
    """
    options = TextOptions(source, format, tokenizer, offsets)
    return _Reader(options, [Record(id)], on_error, warn, first_id).read_file(blocks, pool)


def read_records(
    records: list[Record],
    options: TextOptions,
    on_error: ErrorHandler,
    warn: Warn,
    pool: Pool = NO_POOL,
) -> Iterator[Sentences]:
    """The texts of one long document, or of short ones that fit one window. None may be blank."""
    return _Reader(options, records, on_error, warn).read(pool)


def _report(error: InputError, on_error: ErrorHandler) -> None:
    if on_error is None:
        raise error
    on_error(error)


class _Reader:
    """Does what must be done in order: cutting windows, numbering sentences, reporting faults."""

    def __init__(
        self,
        options: TextOptions,
        records: list[Record],
        on_error: ErrorHandler,
        warn: Warn,
        first_id: int = 1,
    ):
        self._options, self._on_error, self._warn = options, on_error, warn
        self._tokenizer = WindowTokenizer(options, records, on_error is not None, first_id)
        self._buffer = TextBuffer(options.source, warn, by_line=options.by_line)

    def read_file(self, blocks: Iterable[bytes], pool: Pool) -> Iterator[Sentences]:
        return self._read(self._buffer.windows(blocks), pool)

    def read(self, pool: Pool) -> Iterator[Sentences]:
        """The texts of its records."""
        return self._read(
            self._buffer.string_windows(DOCUMENT_SEPARATOR.join(self._tokenizer.texts)), pool
        )

    def _read(self, windows: Iterable[Window | None], pool: Pool) -> Iterator[Sentences]:
        tokenized = self._numbered(pool.map(self._tokenizer.tokenize, self._excerpts(windows)))
        return filter(None, pool.map(lambda pair: self._tokenizer.sentences(*pair), tokenized))

    def _excerpts(self, windows: Iterable[Window | None]) -> Iterator[Excerpt | None]:
        in_paragraph, by_line = False, self._options.by_line
        for window in windows:
            if window is None:
                yield None
            elif window.is_cut and by_line:
                self._buffer.drop_line(window)
                yield Excerpt(window, 0, 0, in_paragraph)
            else:
                whole = len(window.text), len(window.text)
                end, size = self._tokenizer.sure_end(window) if window.is_cut else whole
                self._buffer.consume(window, size)
                yield Excerpt(window, end, size, in_paragraph)
                in_paragraph = by_line or window.is_cut

    def _numbered(
        self, windows: Iterable[TokenizedWindow | None]
    ) -> Iterator[tuple[TokenizedWindow, int] | None]:
        """Each window that has sentences, with the number of those before it."""
        count, has_warned = 0, False
        for window in windows:
            if window is None:
                yield None
                continue
            if window.cut_line and not has_warned:
                has_warned = True
                cause = (
                    f"cut a sentence that does not end within {MAX_SENTENCE_TOKENS:,} tokens or "
                    f"{WINDOW_CHARACTERS:,} characters; any others in this file are cut too"
                )
                self._warn(
                    InputWarning(Problem.OTHER, cause, self._options.source, window.cut_line)
                )
            if window.contents is not None:
                yield window, count
                count += len(window.contents.spans.firsts)
            for error in window.errors:
                _report(error, self._on_error)
