"""Scoring files."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from nmst.api.in_memory import Data, as_path
from nmst.core.sentences import Sentences
from nmst.errors import InputError, UsageError
from nmst.evaluation.breakdown import IsKnown
from nmst.evaluation.choices import ANALYSES, FORMATS, PUNCTUATION_RULES
from nmst.evaluation.scoring import score
from nmst.formats.conll.heads import checked_heads
from nmst.formats.conll.reader import read_file
from nmst.machine.files import PathName, source_name

log = logging.getLogger(__name__)


def evaluate(
    gold: Data,
    system: Data,
    *,
    punct: str = "all",
    by: str | Iterable[str] = (),
    parts: int | None = None,
    compare: "Data | None" = None,
    model: PathName | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Score `system` against `gold`: files, TokenLists or Documents. Gives what `eval --json` does.

    The keywords are that command's options; `format` is its `--from`. One file may be `-`,
    for standard input. Raises InputError for a bad file, and ValueError for a bad option.
    """
    analyses = [by] if isinstance(by, str) else list(by)
    _check_choice("punctuation rule", punct, PUNCTUATION_RULES)
    for name in analyses:
        _check_choice("analysis", name, ANALYSES)
    if format is not None:
        _check_choice("format", format, FORMATS)
    if parts is not None and (not isinstance(parts, int) or parts < 2):
        raise UsageError("the number of parts must be a whole number, 2 or more")
    gold, system = as_path(gold, "<gold>"), as_path(system, "<system>")
    compare = None if compare is None else as_path(compare, "<compare>")
    if [gold, system, compare].count("-") > 1:
        raise UsageError("only one file can be standard input")
    return score(
        _trees(gold, format, encoding),
        _trees(system, format, encoding),
        compare=None if compare is None else _trees(compare, format, encoding),
        punct=punct,
        by=analyses,
        parts=parts,
        vocabularies=_vocabularies(model, analyses),
    )


def _check_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UsageError(f"unknown {what} {value!r}: choose from {', '.join(choices)}")


def _trees(path: PathName, format: str | None, encoding: str | None) -> Iterator[Sentences]:
    is_empty = True
    for sentences in read_file(path, format, encoding=encoding):
        checked_heads(sentences)
        is_empty = False
        yield sentences
    if is_empty:
        raise InputError("no sentences", source_name(path))


def _vocabularies(model: PathName | None, analyses: Sequence[str]) -> dict[str, IsKnown]:
    wanted = [name for name in analyses if name in ("oov", "ooe")]
    if not wanted:
        if model is not None:
            log.warning("the model is not used: it serves only --by oov and --by ooe")
        return {}
    if model is None:
        raise UsageError(f"--by {wanted[0]} needs the model whose words are meant: give -m MODEL")

    from nmst.bundles.bundle import Bundle  # slow to import, and plain scoring needs none of it

    bundle = Bundle.load(model)
    if bundle.vectors is not None:
        return {"oov": bundle.knows, "ooe": bundle.vectors.knows}
    if "ooe" in wanted:
        raise InputError("--by ooe needs a model trained with --vectors", source_name(model))
    return {"oov": bundle.knows}
