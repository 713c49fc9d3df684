"""From a window of text to its sentences, in steps that threads can take side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array, filled, lengths_of, offsets_of
from nmst.core.sentences import MAX_WORDS, Sentences
from nmst.core.strings import Strings
from nmst.errors import InputError
from nmst.formats.documents import Record
from nmst.formats.text.spaces import BYTE_ORDER_MARK, space_separated
from nmst.formats.text.windows import WINDOW_CHARACTERS, Window
from nmst.formats.text.writer import Documents, Expansions, SentenceSpans, Tokens, to_sentences
from nmst.words.tokenizer import Tokenizer
from nmst.words.tokenizer.segmenter import Segments

DOCUMENT_SEPARATOR = "\n\n"  # between short documents that share a window
# The decisions near a cut lack their context, so the next window makes them again.
_UNSURE_CHARACTERS = 2000
_TAIL_CHARACTERS = 3 * _UNSURE_CHARACTERS
_TEXT_HINT = "for running text, use --from text"


@dataclass(frozen=True)
class TextOptions:
    source: str
    format: str  # text, lines or tokens
    tokenizer: Tokenizer | None
    offsets: bool

    def __post_init__(self) -> None:
        if self.format != "tokens" and not (self.tokenizer and self.tokenizer.segmenter):
            raise InputError(
                f"--from {self.format} needs a joint model whose treebank had `# text` or "
                "SpaceAfter; this model can read --from tokens"
            )

    @property
    def by_line(self) -> bool:
        return self.format != "text"


class Excerpt(NamedTuple):
    """The part of a window that is read: its tokens up to `end`, and white space up to `size`.

    The rest starts the next window.
    """

    window: Window
    end: int
    size: int
    continues_paragraph: bool  # which an earlier window opened


class Contents(NamedTuple):
    tokens: Tokens
    expansions: Expansions
    spans: SentenceSpans  # of the good sentences


class TokenizedWindow(NamedTuple):
    """Its sentences lack only their numbers, which depend on the windows before it."""

    window: Window
    contents: Contents | None  # None if no sentence is good
    errors: list[InputError]
    cut_line: int = 0  # where a sentence was first ended by force


class WindowTokenizer:
    """For one file, one long document, or short documents that share a window."""

    def __init__(self, options: TextOptions, records: Sequence[Record], skips: bool, first_id: int):
        """Unless it `skips` bad sentences, it stops at the first."""
        self._options, self._records, self._skips = options, records, skips
        tokenizer = options.tokenizer
        self._segmenter = tokenizer.segmenter if tokenizer and options.format != "tokens" else None
        self._expander = tokenizer.expander if tokenizer else None
        self.texts = [record.text.lstrip(BYTE_ORDER_MARK) for record in records]
        # For each document: where its text starts and ends, and where its offsets count from.
        sizes = np.array(list(map(len, self.texts)), np.int64)
        self._starts = offsets_of(sizes + len(DOCUMENT_SEPARATOR))[:-1]
        self._ends = self._starts + sizes
        self._origins = self._ends - np.array([len(record.text) for record in records], np.int64)
        ids = [(record.id or "").strip() for record in records]
        self._ids = Strings.from_list(ids)
        self._first_numbers = np.array([1 if id else first_id for id in ids], np.int64)

    def sure_end(self, window: Window) -> tuple[int, int]:
        """Finds `Excerpt.end` and `Excerpt.size` for a window that was cut inside a paragraph.

        Segmenting its tail is usually enough, so the next window need not wait for all of it.
        """
        assert self._segmenter is not None
        tail_start = min(len(window.text) - _TAIL_CHARACTERS, window.text_end - 1)
        for start in dict.fromkeys([max(tail_start, 0), 0]):
            text = window.text[start:]
            found = self._segmenter.segment(text, np.array([len(text)]), by_line=False)
            ends = found.ends[found.offsets[1:] - 1]
            sure_count = min(int(ends.searchsorted(len(text) - _UNSURE_CHARACTERS)), len(ends) - 1)
            if sure_count and ends[sure_count - 1] > _UNSURE_CHARACTERS and not found.cuts:
                break
        kept_count = max(sure_count, 1)
        next_start = np.append(found.starts, len(text))[found.offsets[kept_count]]
        return start + int(ends[kept_count - 1]), start + int(next_start)

    def tokenize(self, excerpt: Excerpt) -> TokenizedWindow:
        window = excerpt.window
        if window.is_cut and self._options.by_line:
            cause = f"the line is longer than the limit of {WINDOW_CHARACTERS:,} characters"
            error = self._error(f"{cause}; {_TEXT_HINT}", window, window.text_start)
            return TokenizedWindow(window, None, [error])
        passage_ends = self._passage_ends(window)
        segments = self._segments(excerpt, passage_ends)
        tokens = Tokens.of(window.codes, segments.starts, segments.ends, segments.wraps)
        expansions, word_counts = self._expansions(tokens, segments.offsets)
        spans = self._spans(excerpt, passage_ends, segments, word_counts)

        errors = {}
        if window.faults or word_counts.max() > MAX_WORDS:
            errors = self._errors(excerpt, segments.starts[spans.firsts], word_counts)
        if errors:
            spans = _without(spans, list(errors), skips=self._skips)
        cuts = segments.cuts
        return TokenizedWindow(
            window,
            Contents(tokens, expansions, spans) if len(spans.firsts) else None,
            [errors[sentence] for sentence in sorted(errors)],
            int(self._lines(window, segments.starts[cuts[0]])) if cuts else 0,
        )

    def sentences(self, tokenized: TokenizedWindow, earlier_count: int) -> Sentences:
        """`earlier_count` is the number of sentences in earlier windows."""
        window, contents, options = tokenized.window, tokenized.contents, self._options
        assert contents is not None
        origins, ends = self._origins - window.offset, self._ends.copy()
        ends[-1] = -1 if window.is_cut else len(window.text)
        documents = Documents(self._ids, origins, ends, self._first_numbers + earlier_count)
        sentences, word_tokens = to_sentences(
            window.codes, *contents, documents, options.source,
            opens_documents=not earlier_count, offsets=options.offsets,
        )  # fmt: skip
        spans = np.empty((len(word_tokens), 2), np.int64)
        spans[:, 0] = contents.tokens.starts[word_tokens]
        spans[:, 1] = contents.tokens.ends[word_tokens]
        lines = self._lines(window, spans[:, 0])
        spans -= origins[contents.spans.documents].repeat(contents.spans.word_counts)[:, None]
        return replace(sentences, lines=lines, spans=spans)

    def _passage_ends(self, window: Window) -> Array:
        """A paragraph of markup alone joins the next one or, at a document's end, the last."""
        ends = window.passage_ends
        if not window.markup_passages:
            return ends
        is_markup = np.zeros(len(ends), bool)
        is_markup[window.markup_passages] = True
        run_starts = space_separated(window.codes)[0]
        text_starts = run_starts[run_starts.searchsorted(np.append(0, ends[:-1]))]
        documents = self._documents(window, text_starts)
        ends_document = np.diff(documents, append=-1) != 0
        last_texts = np.full(len(self._records), -1)  # each document's last passage with text
        last_texts[documents[~is_markup]] = np.flatnonzero(~is_markup)
        precedes_text = np.arange(len(ends)) < last_texts[documents]
        return ends[ends_document | (~is_markup & precedes_text)]

    def _segments(self, excerpt: Excerpt, passage_ends: Array) -> Segments:
        """The tokens and sentences of the window, up to the end of the excerpt."""
        window = excerpt.window
        if self._segmenter is None:
            starts, ends = space_separated(window.codes)
            return Segments(starts, ends, np.append(0, starts.searchsorted(passage_ends)))
        found = self._segmenter.segment(window.text, passage_ends, by_line=self._options.by_line)
        if not window.is_cut:
            return found
        # Keep the end from `sure_end`, even if segmenting the whole window would move it.
        count = found.starts.searchsorted(excerpt.end)
        starts, ends = found.starts[:count], np.append(found.ends[: count - 1], excerpt.end)
        offsets = np.append(found.offsets[found.offsets < count], count)
        cuts = [cut for cut in found.cuts if cut < count] if len(found.offsets) > 2 else [0]
        return Segments(starts, ends, offsets, cuts, found.wraps)

    def _expansions(self, tokens: Tokens, offsets: Array) -> tuple[Expansions, Array]:
        """The words of the multiword tokens, and each sentence's number of words."""
        expansions = Expansions(filled(len(tokens.starts), -1, np.int64), tokens.forms[:0])
        if self._expander:
            expansions = Expansions(*self._expander.expand(tokens.forms, offsets))
        if not len(expansions.words):
            return expansions, lengths_of(offsets)
        sizes = np.array([*(1 + words.count("\t") for words in expansions.words.to_list()), 1])
        return expansions, np.add.reduceat(sizes[expansions.chosen], offsets[:-1])

    def _spans(
        self, excerpt: Excerpt, passage_ends: Array, segments: Segments, word_counts: Array
    ) -> SentenceSpans:
        """A sentence owns the white space after it, up to the end of its passage."""
        window, firsts, stops = excerpt.window, segments.offsets[:-1], segments.offsets[1:]
        text_starts = segments.starts[firsts]
        passages = passage_ends.searchsorted(text_starts, "right")
        bounds = np.zeros(len(firsts) + 1, np.int64)
        bounds[1:-1] = np.minimum(text_starts[1:], passage_ends[passages[:-1]])
        bounds[-1] = excerpt.size
        starts, ends = bounds[:-1].copy(), bounds[1:]
        if len(self._records) > 1:  # the separator between two documents belongs to neither
            openers = text_starts.searchsorted(self._starts)
            starts[openers], ends[openers[1:] - 1] = self._starts, self._ends[:-1]

        if self._options.by_line:  # a line opens a paragraph if it follows a blank one
            opens_paragraph = window.lines(text_starts) > window.lines(starts)
        else:
            opens_paragraph = np.zeros(len(firsts), bool)
            opens_paragraph[1:] = passages[1:] > passages[:-1]
        opens_paragraph[0] |= not excerpt.continues_paragraph
        documents = self._documents(window, text_starts)
        return SentenceSpans(firsts, stops, starts, ends, documents, opens_paragraph, word_counts)

    def _documents(self, window: Window, positions: Array | int) -> Array:
        return np.asarray(self._starts.searchsorted(window.offset + positions, "right") - 1)

    def _lines(self, window: Window, positions: Array | int) -> Array:
        """The line number of each position. All of a JSON line's text has that line's."""
        if not self._records[0].line:
            return window.lines(positions)
        return np.array([r.line for r in self._records])[self._documents(window, positions)]

    def _error(self, cause: str, window: Window, position: int) -> InputError:
        return InputError(cause, self._options.source, int(self._lines(window, position)))

    def _errors(self, excerpt: Excerpt, starts: Array, word_counts: Array) -> dict[int, InputError]:
        """The first fault of each bad sentence, given where the sentences start."""
        window, errors = excerpt.window, {}
        for sentence in np.flatnonzero(word_counts > MAX_WORDS).tolist():
            cause = f"the sentence is longer than the limit of {MAX_WORDS:,} words; {_TEXT_HINT}"
            errors[sentence] = self._error(cause, window, starts[sentence])
        positions = np.array([at for at, _ in window.faults if at < excerpt.size], np.int64)
        sentences, firsts = np.unique(starts.searchsorted(positions, "right"), return_index=True)
        for sentence, first in zip(sentences.tolist(), firsts.tolist(), strict=True):
            position, cause = window.faults[first]
            errors[sentence - 1] = self._error(cause, window, position)
        return errors


def _without(spans: SentenceSpans, bad: list[int], *, skips: bool) -> SentenceSpans:
    """Drops the `bad` sentences if it `skips`, and otherwise all from the first bad one on."""
    kept = np.delete(np.arange(len(spans.firsts)), bad) if skips else np.arange(min(bad))
    paragraphs = spans.opens_paragraph.cumsum()[kept]
    kept_spans = SentenceSpans(*(column[kept] for column in spans))
    return kept_spans._replace(opens_paragraph=np.diff(paragraphs, prepend=0) > 0)
