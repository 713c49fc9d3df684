"""The properties. Each target makes one case from `rng`, and may raise InputError alone."""

import contextlib
import io
import json
import shutil
import warnings
from functools import cache

import numpy as np

import nmst
from nmst.api.description import describe
from nmst.api.embeddings import prepare_vectors
from nmst.core.strings import Strings
from nmst.embeddings.files import read_vectors
from nmst.embeddings.hub import import_model
from nmst.embeddings.plain_text import read_tokens
from nmst.errors import InputError, UsageError
from nmst.evaluation.choices import ANALYSES, PUNCTUATION_RULES
from nmst.evaluation.report import render
from nmst.formats import TEXT_FORMATS
from nmst.formats.conll.reader import layout_of, read_stream
from nmst.formats.conll.writer import write
from nmst.training.data import read_treebank
from tests.fuzz import samples
from tests.fuzz.forgery import broken_archive
from tests.fuzz.mutations import damage_json, damaged, in_blocks, sometimes_compressed
from tests.paths import DEMO_DEV

_load = cache(nmst.load)
_FORMS = ["the", "The", "testing", "1984", "中文", "e\u0301", "\u200b", "a b", "x" * 300, "<unk>"]
_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-7", "latin-1", "cp1252", "gbk", "iso-2022-jp"]
_TEXT = "I don't think it's 3.5 km, Dr. Müller. The dogs cannot run!\n\nÉ 中文 (x)"


class Case:
    def __init__(self, rng, sound_files, scratch):
        self.rng, self.sound, self.scratch = rng, sound_files, scratch
        self.output = scratch / "output"

    def file(self, name, data):
        (self.scratch / name).write_bytes(data)
        return self.scratch / name

    def maybe_damaged(self, data):
        return damaged(self.rng, data) if self.rng.random() < 0.6 else data

    def columns(self):
        data, format = samples.column_file(self.rng)
        return self.file("input", sometimes_compressed(self.rng, self.maybe_damaged(data))), format

    def encoding(self):
        return self.rng.choice(_ENCODINGS) if self.rng.random() < 0.15 else None

    def tree_options(self, model):
        rng, options = self.rng, {}
        if model.startswith("joint"):
            options["retag"] = rng.random() < 0.5
        if model.startswith(("joint", "edge-mlp")) and rng.random() < 0.5:
            options |= {"keep_arcs": rng.random() < 0.5, "confidence": rng.random() < 0.5}
            options["kbest"] = rng.choice([None, 1, 3])
        return options


def _check_trees(data, format="conllu"):
    """With string methods alone: the output is a table, and its heads make trees."""
    text, names = data.decode(), "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC".split()  # noqa: SIM905
    first, _, rest = text.partition("\n")
    if first[1:].partition("=")[0].strip() == "global.columns":
        text, names = rest, first.partition("=")[2].upper().split()
    elif format == "conll09":
        names = ["ID", *"_" * 7, "HEAD"]
    assert text.endswith("\n\n") or not text
    if names[0] != "ID":  # comments then look like words
        return
    for block in text.split("\n\n")[:-1]:
        rows = [line.split("\t") for line in block.split("\n") if not line.startswith("#")]
        assert all(all(row) and "\r" not in "".join(row) for row in rows), "a bad field"
        assert format == "conll09" or {len(row) for row in rows} == {len(names)}, "bad columns"
        heads = [0, *(int(row[names.index("HEAD")]) for row in rows if row[0].strip().isdigit())]
        assert all(0 <= head < len(heads) for head in heads), "a head is out of range"
        for _ in range(len(heads).bit_length()):
            heads = [heads[head] for head in heads]
        assert not any(heads), "a cycle"


def columns(case):
    """How a file is cut into blocks changes nothing, and what is written reads back the same."""
    data, format = samples.column_file(case.rng)
    data = case.file("input", damaged(case.rng, data)).read_bytes()

    def read(blocks):
        errors = []
        chunks = list(read_stream(blocks, "input", layout_of("input", format), errors.append))
        written = b"".join(write(chunk) for chunk in chunks)
        header = chunks[0].layout.header if chunks else b""
        lines = [line for chunk in chunks for line in chunk.lines.tolist()]
        return header + written, lines, [error.line for error in errors]

    whole = read([data])
    assert read(in_blocks(case.rng, data)) == whole, "blocks matter"
    written, _, errors = read([whole[0]])
    assert (written, errors) == (whole[0], []), "the output reads back otherwise"


def parse(case):
    (path, format), model = case.columns(), case.rng.choice(list(samples.MODELS))
    options = case.tree_options(model) | {"on_error": case.rng.choice(["stop", "skip"])}
    parser = _load(case.sound / f"{model}.nmst")
    parser.parse_file(path, case.output, format=format, threads=1, **options)
    _check_trees(case.output.read_bytes(), format)


def evaluate(case):
    rng = case.rng
    data, format = samples.column_file(rng)
    gold = case.file("gold", rng.choice([data, data, damaged(rng, data)]))
    system = case.file("system", case.maybe_damaged(data))
    result = nmst.evaluate(
        gold, system, format=format, punct=rng.choice(PUNCTUATION_RULES),
        by=rng.sample(ANALYSES, rng.randrange(3)), parts=rng.choice([None, None, None, 2]),
        compare=rng.choice([None, None, None, gold]), model=case.sound / "edge-mlp.nmst",
    )  # fmt: skip
    json.dumps(result, allow_nan=False)
    render(result).encode()
    assert 0 <= result["LAS"] <= result["UAS"] <= 100


def show(case):
    data, _ = samples.column_file(case.rng)
    path = case.file("input", case.maybe_damaged(data))
    gold = case.rng.choice([None, case.file("gold", data)])
    with contextlib.redirect_stdout(io.StringIO()) as screen:
        nmst.show(path, gold=gold)
    assert not set(screen.getvalue()) & set("\0\a\b\r\x1b\x9b\u202e"), "a control character"
    nmst.show(path, case.scratch / "page.html", gold=gold)
    page = (case.scratch / "page.html").read_text("utf-8")
    assert page.count("<script") == page.count("</script") and "<!--" not in page


def treebank(case):
    (path, format), rng = case.columns(), case.rng
    dev = rng.choice([None, path])
    data = read_treebank([path], dev, format, partial=rng.random() < 0.5)
    assert len(data.train) and (data.dev is None or len(data.dev))


def text(case):
    rng, format = case.rng, case.rng.choice(TEXT_FORMATS)
    data = case.maybe_damaged(samples.text_file(rng))
    path = case.file("input", sometimes_compressed(rng, data))
    options = {"offsets": rng.random() < 0.5, "on_error": rng.choice(["stop", "skip"])}
    options["encoding"] = case.encoding()
    parser = _load(case.sound / "joint.nmst")
    parser.parse_file(path, case.output, format=format, threads=1, **options)
    _check_trees(case.output.read_bytes())


def documents(case):
    """Each line that is not reported comes out once, with words that cover its text."""
    rng, to = case.rng, case.rng.choice(["conllu", "jsonl", "jsonl", "parquet"])
    data = case.maybe_damaged(samples.json_lines(rng))
    path = case.file("input", sometimes_compressed(rng, data))
    on_error, parser = rng.choice(["stop", "skip"]), _load(case.sound / "joint.nmst")
    parser.parse_file(path, case.output, format="jsonl", to=to, on_error=on_error, threads=1)
    if to == "conllu":
        _check_trees(case.output.read_bytes())
    elif to == "parquet":
        from pyarrow import parquet

        parquet.read_table(case.output).validate(full=True)
    else:
        written = case.output.read_bytes().split(b"\n")[:-1]
        if on_error == "stop" and path.read_bytes() == data:
            with contextlib.suppress(UnicodeDecodeError):  # damage may have compressed it
                given = [line.removeprefix("\ufeff") for line in data.decode().split("\n")]
                assert len(written) == sum(bool(line.strip()) for line in given), "a line is lost"
        for document in map(json.loads, written):
            words = (word for sentence in document["sentences"] for word in sentence["words"])
            spans = dict.fromkeys((word["start"], word["end"]) for word in words)
            covered = "".join(document["text"][start:end] for start, end in spans)
            assert _solid(covered) == _solid(document["text"]), "the offsets are wrong"


def _solid(text):
    return "".join(text.replace("\ufeff", "").split())


def corpus(case):
    data = damaged(case.rng, samples.text_file(case.rng))
    for _ in read_tokens(case.file("input", sometimes_compressed(case.rng, data)), case.encoding()):
        pass


def _use_vectors(vectors):
    embedded = vectors.standardised().embed(Strings.from_list(_FORMS))
    assert (
        embedded.shape == (len(_FORMS), vectors.dim) == (len(_FORMS), *vectors.sentence_end.shape)
    )


def vectors(case):
    _, data = case.rng.choice(samples.files_in("vectors"))
    path = case.file("input", sometimes_compressed(case.rng, damaged(case.rng, data)))
    found = read_vectors(path, case.rng.choice([None, None, 1, 3]), case.encoding())
    assert np.isfinite(found.matrix).all() and len(found.vocab) == len(found) > 0
    _use_vectors(found)


@contextlib.contextmanager
def _forged(case, name):
    """Finite weights may still overflow, and a forged setting may rule out an option."""
    path = case.file("input", broken_archive(case.rng, (case.sound / name).read_bytes()))
    with contextlib.suppress(InputError):
        assert all(isinstance(value, str) for _, value in describe(path))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        try:
            yield path
        except UsageError as error:
            raise InputError(str(error)) from None


def vector_archive(case):
    with _forged(case, case.rng.choice(["words.vectors", "pieces.vectors"])) as path:
        _use_vectors(read_vectors(path, case.rng.choice([None, None, None, 3])))


def hub(case):
    rng, folder = case.rng, shutil.copytree(case.sound / "hub", case.scratch / "hub")
    if rng.random() < 0.4:
        (folder / "tokenizer.json").unlink()
    path = rng.choice(sorted(folder.iterdir()))
    if path.suffix == ".json" and rng.random() < 0.8:
        damage_json(rng, spec := json.loads(path.read_bytes()))
        path.write_text(json.dumps(spec))
    else:
        path.write_bytes(damaged(rng, path.read_bytes()))
    _use_vectors(import_model(str(folder), 1))


def model(case):
    name = case.rng.choice(["joint", "joint", *samples.MODELS])
    with _forged(case, f"{name}.nmst") as path:
        parser, options = nmst.load(path), case.tree_options(name)
        parser.parse_file(DEMO_DEV, case.output, threads=1, **options)
        _check_trees(case.output.read_bytes())
        format = "text" if name == "joint" else "tokens"
        parser.parse_file(case.file("text", _TEXT.encode()), case.output, format=format, threads=1)
        _check_trees(case.output.read_bytes())


def train(case):
    """What passes the checks can be trained on, and the model then loads and parses."""
    (path, format), (arch, vectors, settings) = (
        case.columns(),
        case.rng.choice(list(samples.MODELS.values())),
    )
    nmst.train(
        path, case.scratch / "model", format=format, arch=arch, epochs=1, threads=1,
        vectors=vectors and case.sound / f"{vectors}.vectors", settings=settings,
    )  # fmt: skip
    try:
        nmst.load(case.scratch / "model").parse_file(DEMO_DEV, case.output, threads=1)
    except InputError as error:
        raise AssertionError("train wrote a model that parse refuses") from error
    _check_trees(case.output.read_bytes())


def teach(case):
    """Any silver text that is not refused leaves a model that parses."""
    options = {"arch": "edge-mlp", "settings": samples.MODELS["edge-mlp-0"][2]}
    model = case.scratch / "model"
    nmst.train(DEMO_DEV, model, silver=case.columns()[0], epochs=1, threads=1, **options)
    nmst.load(model).parse_file(DEMO_DEV, case.output, threads=1)
    _check_trees(case.output.read_bytes())


def fine_tune(case):
    with _forged(case, f"{case.rng.choice(list(samples.MODELS))}.nmst") as path:
        nmst.train(DEMO_DEV, case.output, init=path, epochs=1, threads=1)


def embed(case):
    if case.rng.random() < 0.5:
        path, format = case.columns()[0], "conllu"
    else:
        path, format = case.file("input", case.maybe_damaged(samples.text_file(case.rng))), "text"
    prepare_vectors([path], case.output, format, 1, dim=5, min_count=1, epochs=1)
    _use_vectors(read_vectors(case.output))


# How many cases of each make a round.
READERS = {
    columns: 10, parse: 5, evaluate: 4, show: 3, treebank: 2, text: 3, corpus: 2,
    documents: 3, vectors: 5, vector_archive: 3, hub: 2, model: 12,
}  # fmt: skip
# Left out of the short run, since they would compile all of training a second time.
TRAINERS = {train: 1, teach: 1, fine_tune: 1, embed: 1}
