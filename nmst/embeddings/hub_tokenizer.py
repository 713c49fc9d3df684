"""A pretrained model's tokenizer as a tokenizer.json, which older models do not come with."""

import json
import re
from pathlib import Path
from typing import Any

from nmst.embeddings.hub_files import ModelFiles
from nmst.embeddings.word_pieces import CONTINUATION
from nmst.errors import InputError

# Other classes have files of the same names, but split words in ways of their own.
_BERT_TOKENIZER = re.compile(r"(Bert|DistilBert|Electra|MobileBert|ConvBert|MPNet)Tokenizer(Fast)?")
_ROBERTA_TOKENIZER = re.compile(r"RobertaTokenizer(Fast)?")


def tokenizer_json(files: ModelFiles) -> bytes:
    if path := files.find("tokenizer.json"):
        return path.read_bytes()
    settings = files.json("config.json") | files.json("tokenizer_config.json")
    if not settings and not files.find("vocab.txt"):
        raise files.lacking("no model here: found no tokenizer.json, vocab.txt or config.json")
    usual = "RobertaTokenizer" if settings.get("model_type") == "roberta" else "BertTokenizer"
    kind = settings.get("tokenizer_class") or usual
    if _BERT_TOKENIZER.fullmatch(kind) and (path := files.find("vocab.txt")):
        description = _word_pieces(_lines(path), settings)
    elif _ROBERTA_TOKENIZER.fullmatch(kind) and (path := files.find("merges.txt")):
        description = _byte_pairs(files.json("vocab.json"), _lines(path))
    elif files.find("vocab.txt"):
        raise InputError(f"the model has a {kind}, whose way of splitting is not built", files.name)
    else:
        raise files.lacking(f"the model has no tokenizer.json or vocab.txt; {files.conversion}")
    return json.dumps({"version": "1.0", "added_tokens": [], **description}).encode()


def _lines(path: Path) -> list[str]:
    """Not by `splitlines`, since a piece may be a character that it takes for a line break."""
    lines = path.read_text("utf-8-sig").rstrip(" \t\n").split("\n")
    return [line.rstrip(" \t") for line in lines]


def _word_pieces(pieces: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    ids = {piece: row for row, piece in enumerate(pieces)}
    lowercase = settings.get("do_lower_case")
    if lowercase is None:
        lowercase = all(piece == piece.lower() for piece in pieces if piece.isalpha())
    description = {
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "lowercase": lowercase,
            "strip_accents": settings.get("strip_accents"),
            "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": CONTINUATION,
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }
    # Word vectors need no opening and closing piece, and an encoder is refused without them.
    has_ends = "[CLS]" in ids and "[SEP]" in ids
    return description | (_surrounded(ids, "[CLS]", "[SEP]") if has_ends else {})


def _byte_pairs(ids: dict[str, int], merges: list[str]) -> dict[str, Any]:
    merges = [line for line in merges if line and not line.startswith("#version")]
    return {
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True},
        "model": {"type": "BPE", "vocab": ids, "merges": merges},
        **_surrounded(ids, "<s>", "</s>"),
    }


def _surrounded(ids: dict[str, int], first: str, last: str) -> dict[str, Any]:
    ends = {"cls": [first, ids[first]], "sep": [last, ids[last]]}
    return {"post_processor": {"type": "BertProcessing", **ends}}
