"""Vectors with no corpus: the input table of a WordPiece model, reduced by PCA."""

import json
import logging
import re
from collections.abc import Iterator

import numpy as np

from nmst.core.arrays import Array
from nmst.core.strings import Strings
from nmst.core.vocab import Vocab
from nmst.embeddings.hub_files import ModelFiles
from nmst.embeddings.hub_tokenizer import tokenizer_json
from nmst.embeddings.vectors import NO_ROW, Vectors
from nmst.embeddings.word_pieces import CONTINUATION, PieceRules
from nmst.errors import InputError, UsageError

_PLACEHOLDER = re.compile(r"\[unused\d+\]")
_BLOCK_ROWS = 8192
_LARGEST_VALUE = 1e15  # a block's sums of squares then fit float32

log = logging.getLogger(__name__)


def import_model(name: str, dim: int) -> Vectors:
    """From a model on the Hugging Face Hub, or in the folder `name`."""
    files = ModelFiles(name)
    with files.reporting_damage():
        ids, unknown, rules = _read_tokenizer(files)
        kept = sorted((row, piece) for piece, row in ids.items() if _is_real(piece))
        pieces = [piece for _, piece in kept]
        if unknown not in pieces:
            raise InputError(f"the vocabulary lacks its unknown-word symbol {unknown}", name)
        table = files.tensor("word_embeddings.weight")
        if not 0 <= kept[0][0] <= kept[-1][0] < len(table):
            raise InputError(f"the tokenizer has more pieces than the {len(table):,} rows", name)
        table = table[[row for row, _ in kept]]
    if not (np.abs(table) < _LARGEST_VALUE).all():
        raise InputError("the model's input table is not finite, or far too large", name)
    if dim > table.shape[1]:
        raise UsageError(f"--dim is {dim}, but {name} has only {table.shape[1]} dimensions")
    end = next((pieces.index(end) for end in ("[SEP]", "</s>") if end in pieces), NO_ROW)
    return Vectors(
        Vocab(Strings.from_list(pieces)),
        principal_components(table, dim),
        f"input table of {files.credit}, reduced by PCA",
        rules,
        pieces.index(unknown),
        end,
    )


def principal_components(table: Array, dim: int) -> Array:
    """The centred rows, along their `dim` directions of greatest variance."""
    mean = table.mean(axis=0, dtype=float).astype(np.float32)

    def centred_blocks() -> Iterator[Array]:
        return (table[i : i + _BLOCK_ROWS] - mean for i in range(0, len(table), _BLOCK_ROWS))

    scatter = sum((block.T @ block).astype(float) for block in centred_blocks())
    axes = np.linalg.eigh(scatter)[1][:, ::-1][:, :dim].astype(np.float32)
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(dim)])  # LAPACKs differ in sign
    return np.concatenate([block @ axes for block in centred_blocks()])


def _is_real(piece: str) -> bool:
    return bool(piece) and "\n" not in piece and not _PLACEHOLDER.fullmatch(piece)


def _refusal(files: ModelFiles, found: str) -> InputError:
    kind = files.json("config.json").get("model_type")
    model = f"this {kind} model" if kind else "this model"
    return InputError(
        f"{model} has {found}; only WordPiece models that split words as BERT does can be used",
        files.name,
    )


def _read_tokenizer(files: ModelFiles) -> tuple[dict[str, int], str, PieceRules]:
    """The row of each piece, the unknown-word symbol, and the rules."""
    spec = json.loads(tokenizer_json(files))
    model, normaliser = spec["model"], spec.get("normalizer") or {}
    # Older files do not name their kind.
    implied = "BPE" if "merges" in model else "Unigram" if "unk_id" in model else "WordPiece"
    if (kind := model.get("type", implied)) != "WordPiece":
        raise _refusal(files, f"a {kind} tokenizer")
    if normaliser.get("type") != "BertNormalizer" or not normaliser["clean_text"]:
        raise _refusal(files, f"another normaliser ({normaliser.get('type')})")
    if (kind := (spec.get("pre_tokenizer") or {}).get("type")) != "BertPreTokenizer":
        raise _refusal(files, f"another pre-tokenizer ({kind})")
    if model["continuing_subword_prefix"] != CONTINUATION:
        raise _refusal(files, f"pieces marked {model['continuing_subword_prefix']!r}")
    if added := sum(not token["special"] for token in spec.get("added_tokens") or ()):
        log.warning("%s: its %d added tokens will be split like any other word", files.name, added)
    lowercase, strip_accents = normaliser["lowercase"], normaliser["strip_accents"]
    rules = PieceRules(
        lowercase,
        lowercase if strip_accents is None else strip_accents,
        normaliser["handle_chinese_chars"],
        model["max_input_chars_per_word"],
    )
    return model["vocab"], model["unk_token"], rules
