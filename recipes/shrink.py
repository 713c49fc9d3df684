"""Fits a trained model's parser into so many bytes of the wheel."""

import argparse
import logging
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from nmst.bundles.bundle import Bundle
from nmst.core.type_counts import TypeCounts
from nmst.embeddings.vectors import Vectors
from nmst.formats.conll.reader import read_file
from nmst.machine.files import open_output
from nmst.models.joint.compression import DEFAULT_COARSENESS
from nmst.models.joint.encoders.lstm import LSTM
from nmst.models.joint.model import Joint
from nmst.nn.param import Param, Table

_MOST_COARSENESS = 4
_HALVINGS = 7
_FEWEST_USES = 3
_VECTOR_STEP = 0.25  # at coarseness 1; their components have variance 1

log = logging.getLogger(__name__)


def narrowed(bundle: Bundle, text: TypeCounts) -> Bundle:
    """With only the embeddings that this text uses, as a start for another language."""
    model = bundle.model
    assert isinstance(model, Joint) and isinstance(model.encoder, LSTM)
    lexicon = model.encoder.lexicon.recounted(text)
    rows = {
        table: np.union1d([0], np.flatnonzero(uses >= _FEWEST_USES))  # row 0 is ROOT's
        for table, uses in lexicon.counts.items()
    }
    params = {
        name: Table(param.value[rows[name]]) if name in rows else Param(param.value.copy())
        for name, param in model.params.items()
    }
    encoder = replace(model.encoder, lexicon=lexicon.with_only(rows))
    return replace(bundle, model=replace(model, encoder=encoder, params=params))


def shrunk(bundle: Bundle, text: TypeCounts, most_bytes: int) -> Bundle:
    """`text` tells how common each word is, and should be what the model learned from.

    The bytes are those of the network, its tag set and its vectors, deflated.
    """
    assert isinstance(bundle.model, Joint)
    if deflated_size(bundle.model) <= most_bytes:
        return bundle
    assert isinstance(bundle.model.encoder, LSTM)
    model = replace(bundle.model, encoder=bundle.model.encoder.recounted(text))

    def rounded(coarseness: float) -> Joint:
        vectors = model.vectors and _rounded_vectors(model.vectors, coarseness * _VECTOR_STEP)
        return replace(model.compressed(coarseness), vectors=vectors)

    too_fine, enough = DEFAULT_COARSENESS / 2, _MOST_COARSENESS
    for _ in range(_HALVINGS):
        middle = (too_fine * enough) ** 0.5
        if deflated_size(rounded(middle)) <= most_bytes:
            enough = middle
        else:
            too_fine = middle
    found = rounded(enough)
    if (size := deflated_size(found)) > most_bytes:
        raise ValueError(f"the parser needs {size:,} bytes at least")
    log.info(f"at coarseness {enough:.2f}, the parser takes {size:,} bytes")
    loaded = Joint.from_state(found.config, found.vectors, found.state())
    return replace(bundle, model=loaded)


def deflated_size(model: Joint) -> int:
    states = [model.state(), *([model.vectors.state(compact=True)] if model.vectors else [])]
    arrays = [array for state in states for array in state.arrays.values()]
    return sum(len(zlib.compress(array.tobytes())) for array in arrays)


def _rounded_vectors(vectors: Vectors, step: float) -> Vectors:
    matrix = vectors.matrix
    scales = np.maximum(np.abs(matrix).max(axis=1) / 127, np.float32(step))
    return replace(vectors, table=np.rint(matrix / scales[:, None]).astype(np.int8), scales=scales)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("trees", type=Path, nargs="+", help="CoNLL-U files, to count words in")
    parser.add_argument("--bytes", type=int, required=True)
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    text = TypeCounts.of(sentences for path in args.trees for sentences in read_file(path))
    bundle = shrunk(Bundle.load(args.model), text, args.bytes)
    with open_output(args.output) as stream:
        bundle.write(stream)


if __name__ == "__main__":
    main()
