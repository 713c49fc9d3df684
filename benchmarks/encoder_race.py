"""Times a model's encoder beside the same layers in PyTorch and ONNX Runtime. Prints JSON.

The peers get their pieces ready made, and for parsing sorted by length, so that they pad little.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from threadpoolctl import threadpool_limits

import nmst
from nmst.bundles.bundle import Bundle
from nmst.core.sentences import Sentences
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_file
from nmst.formats.conll.writer import write
from nmst.machine.memory import reuse_freed_memory
from nmst.nn.descent import Descent
from nmst.nn.simd.int8 import multiply, quantise, unit_scales
from nmst.nn.simd.tiling import aligned_empty

ROUNDS = 5
PARSED_WORDS, PEER_BATCH = 1000, 16


def padded(model, sentences: Sentences) -> dict[str, np.ndarray]:
    found = model.encoder.backbone.sequences(model.encode(sentences, gold=False))
    lengths = np.diff(found.offsets)
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.ones(mask.shape, np.int64)
    ids[mask] = found.pieces
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64)}


class Encoder(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        self.inner = transformers.AutoModel.from_pretrained(
            config.encoder, num_hidden_layers=config.layers, add_pooling_layer=False, **dropout
        )

    def forward(self, input_ids, attention_mask):
        return self.inner(input_ids, attention_mask).last_hidden_state


def onnx_session(peer: Encoder, example: dict, work: Path) -> onnxruntime.InferenceSession:
    config = peer.inner.config
    path = work / f"{config.name_or_path.replace('/', '-')}-{config.num_hidden_layers}.onnx"
    if not path.exists():
        plain, axes = str(work / "float.onnx"), dict.fromkeys(example, {0: "batch", 1: "pieces"})  # noqa: RUF024
        inputs = tuple(map(torch.from_numpy, example.values()))
        torch.onnx.export(
            peer, inputs, plain, input_names=[*example], dynamic_axes=axes, dynamo=False
        )
        fused = optimize_model(plain, "bert", config.num_attention_heads, config.hidden_size)
        fused.save_model_to_file(plain)
        quantize_dynamic(
            plain, path, weight_type=QuantType.QInt8, extra_options={"DefaultTensorType": 1}
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def race(racers: dict[str, Callable[[], object]], words: int) -> dict[str, list[float]]:
    rates: dict[str, list[float]] = {name: [] for name in racers}
    for _ in range(1 + ROUNDS):  # the first warms up
        for name, run in racers.items():
            started = time.process_time()
            run()
            rates[name].append(words / (time.process_time() - started))
    return {name: found[1:] for name, found in rates.items()}


def multiply_in_cache(products: int) -> None:
    """This many multiply-adds, as fast as the int8 product ever goes."""
    weights, A = quantise(np.ones((768, 384), np.float32)), np.ones((96, 768), np.uint8)
    C, scales = aligned_empty((96, 384)), unit_scales(96)
    for _ in range(products // (A.size * 384)):
        multiply(A, scales, weights, C)


def shuffled(path: Path, words: int) -> Sentences:
    corpus = Corpus(read_file(path))
    order = np.random.default_rng(0).permutation(len(corpus))
    return corpus.read(order[: corpus.lengths[order].cumsum().searchsorted(words)])


def parsing(path: Path, model, peer: Encoder, treebank: Path, work: Path) -> dict:
    sentences, source = shuffled(treebank / "test.conllu", PARSED_WORDS), work / "race.conllu"
    source.write_bytes(write(sentences))
    parser, batch = nmst.load(path), model.encode(sentences, gold=False)
    parts = np.array_split(sentences.lengths.argsort(), len(sentences) // PEER_BATCH)
    batches = [padded(model, sentences.select(part)) for part in parts]
    session = onnx_session(peer.eval(), batches[-1], work)
    shape, pieces = (
        model.encoder.backbone.shape,
        len(model.encoder.backbone.sequences(batch).pieces),
    )
    products = pieces * model.config.layers * shape.width * (4 * shape.width + 2 * shape.hidden)

    @torch.inference_mode()
    def in_torch() -> None:
        for inputs in batches:
            peer(*map(torch.from_numpy, inputs.values()))

    racers = {
        "nmst, whole parse": partial(
            parser.parse_file, source, work / "out", retag=True, threads=1
        ),
        "nmst, encoder": partial(model.encoder.quantised(model.params), batch),
        "PyTorch float32": in_torch,
        "ONNX Runtime int8": lambda: [session.run(None, inputs) for inputs in batches],
        "Its products at peak": partial(multiply_in_cache, products),
    }
    return race(racers, sentences.word_count)


def training(model, peer: Encoder, treebank: Path) -> dict:
    """A step of ours, heads and all, against the peer's encoder alone on a third at a time."""
    config = model.config
    sentences = shuffled(treebank / "train.conllu", config.batch_words)
    model = model.grown(config, Corpus([sentences]), rng := np.random.default_rng(0))
    descent, batch = Descent(config, [model.params]), model.encode(sentences, gold=True)
    parts = np.array_split(sentences.lengths.argsort(), 3)
    batches = [padded(model, sentences.select(part)) for part in parts]
    peer.train().requires_grad_(False)
    trained = peer.inner.encoder.layer[config.frozen_layers :].requires_grad_(True)
    optimiser = torch.optim.AdamW(trained.parameters(), config.encoder_rate, fused=True)

    def in_torch() -> None:
        for inputs in batches:
            peer(*map(torch.from_numpy, inputs.values()))[..., :16].square().mean().backward()
        torch.nn.utils.clip_grad_norm_(trained.parameters(), config.clip_norm)
        optimiser.step()
        optimiser.zero_grad()

    ours = partial(descent.step, lambda _: model.backprop(batch, rng), 1, 0.01, config.batch_words)
    return race({"nmst": ours, "PyTorch float32": in_torch}, sentences.word_count)


if __name__ == "__main__":
    path, treebank, work = map(Path, sys.argv[1:])
    torch.set_num_threads(1)
    reuse_freed_memory()
    model = Bundle.load(path).model
    peer = Encoder(model.config)
    with threadpool_limits(1):
        results = {"Parsing": parsing(path, model, peer, treebank, work)}
        results["Training"] = training(model, peer, treebank)
    print(json.dumps(results))
