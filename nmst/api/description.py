"""What a model or vector file says about itself. Builds no model, and so loads no kernel."""

from collections.abc import Iterator
from typing import Any

from nmst import archive
from nmst.bundles.names import model_path
from nmst.bundles.record import describe_dev_set
from nmst.core.state import State
from nmst.formats.pictures.text import visible
from nmst.machine.files import PathName, source_name
from nmst.models import model_class
from nmst.models.base import Can
from nmst.nn.simd.target import variant

Row = tuple[str, str]


def describe(path: PathName | None = None) -> list[Row]:
    """Rows of a heading and a value that is safe to print. By default, of the English model."""
    path = model_path(path)
    data, source = archive.read(path, "model or vector"), source_name(path)
    with archive.reporting_damage(source):
        kind, version, state = archive.unpack(data)
        size = f"{len(data) / 1e6:,.1f} MB" if len(data) >= 1e6 else f"{len(data):,} bytes"
        rows = [
            ("File", source),
            ("Kind", f"{kind} file, format {version}, {size}"),
            *(_model_rows(state) if kind == "model" else _vector_rows(state)),
        ]
        return [(heading, "\n".join(map(visible, value.splitlines()))) for heading, value in rows]


def _model_rows(state: State) -> Iterator[Row]:
    meta = state.meta
    settings, record = meta["settings"], meta["record"]
    kind = model_class(meta["architecture"], settings)
    lemma = ["LEMMA"] if "lemmatizer" in meta else []
    tags = ["UPOS", "XPOS", "FEATS"] if Can.TAG in kind.can else []
    for key in ("language", "source", "licence"):
        if key in record:
            yield key.title(), str(record[key])
    yield "Architecture", meta["architecture"]
    yield "Reads", ", ".join(kind.Config.from_saved(settings).columns_read())
    yield "Writes", ", ".join([*lemma, *tags, "HEAD", "DEPREL"])
    if "enhancer" in meta:
        yield "Enhanced", "writes DEPS with --enhanced"
    yield "Plain text", _text_formats(meta)
    for file in record["files"]:
        size = f"{file['sentences']:,} sentences, {file['words']:,} words"
        yield "Trained on", f"{file['name']}: {size}"
    if silver := record.get("silver"):
        yield "Silver trees", f"{silver['sentences']:,} sentences, {silver['words']:,} words"
    if "teacher" in record:
        yield "Teacher", str(record["teacher"])
    yield "Training", f"nmst {record['nmst']}, seed {record['seed']}, best epoch {record['epoch']}"
    yield "Dev scores", _as_scores(record["dev"])
    if "dev_set" in record:
        yield "Dev set", describe_dev_set(record)
    if "test" in record:
        test = record["test"]
        yield "Test scores", f"{_as_scores(test['scores'])}, from {test['input']}"
    if "vectors" in meta:
        yield from _vector_rows(state.part("vectors"))
    else:
        yield "Vectors", "none"
    yield "Settings", _as_settings(record.get("training", {}) | settings)
    if "credit" in record:
        yield "Credit", str(record["credit"])
    yield "Int8 kernels", f"{variant()} on this machine"


def _text_formats(meta: dict[str, Any]) -> str:
    has_segmenter = "segmenter" in meta.get("tokenizer", {})
    return "--from text, lines or tokens" if has_segmenter else "--from tokens only"


def _vector_rows(state: State) -> Iterator[Row]:
    count, dim = state.arrays["table"].shape
    has_pieces = "pieces" in state.meta
    yield "Vectors", f"{count:,} {'word pieces' if has_pieces else 'words'} of {dim} values"
    yield "Vector source", str(state.meta["source"]) or "not recorded"
    yield "Spelling", _as_settings(state.meta["pieces" if has_pieces else "words"])


def _as_scores(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {score:.2f}" for name, score in scores.items())


def _as_settings(values: dict[str, Any]) -> str:
    return " ".join(
        f"{key}={value if isinstance(value, str) else str(value).lower()}"
        for key, value in values.items()
    )
