import hashlib
import json
import random
import shutil
import socket
import sys
import threading
import unicodedata
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from safetensors.numpy import save_file

from nmst import InputError
from nmst.core.strings import Strings
from nmst.embeddings.files import read_vectors
from nmst.embeddings.hub import import_model

LETTERS = "abAéeσςΣİi中文한ᄒ#-$\u0301"
PIECES = ["[UNK]", "[unused0]", "[SEP]", "ab", "aba", "##ba", "##éa", "##ᅡᆫ"]
PIECES += [mark + letter for letter in LETTERS for mark in ("", "##")]
TABLE = np.random.default_rng(0).normal(size=(len(PIECES), 12)).astype(np.float32)
TABLE[1] = 1000  # would take over the first component, were it not left out
TABLE_NAME = "bert.embeddings.word_embeddings.weight"


def make_model(folder, lowercase=False, strip_accents=None, ideographs=True, **changes):
    normaliser = {"type": "BertNormalizer", "clean_text": True, "lowercase": lowercase}
    normaliser |= {"strip_accents": strip_accents, "handle_chinese_chars": ideographs}
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    model |= {"max_input_chars_per_word": 6, "vocab": {p: i for i, p in enumerate(PIECES)}}
    spec = {"version": "1.0", "added_tokens": [], "normalizer": normaliser, "model": model}
    spec |= {"pre_tokenizer": {"type": "BertPreTokenizer"}, **changes}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    (folder / "config.json").write_text('{"model_type": "toy"}')
    save_file({TABLE_NAME: TABLE}, folder / "model.safetensors")
    return folder


@pytest.fixture
def model(tmp_path):
    return make_model(tmp_path / "tiny-bert")


def pieces_of(vectors, form):
    return vectors.vocab.strings[vectors.rows(Strings.from_list([form]))[0]].to_list()


@pytest.mark.parametrize(
    "settings", [(False, None), (True, None), (True, False), (False, True, False)], ids=str
)
def test_splitting_equals_the_librarys(tmp_path, settings):
    tokenizers = pytest.importorskip("tokenizers", "1.0")
    vectors = import_model(str(make_model(tmp_path, *settings)), 4)
    library = tokenizers.Tokenizer.from_file(tmp_path / "tokenizer.json").compile()
    rng, alphabet = random.Random(0), LETTERS + "ab z\t\xa0\u200b\x00\x85\u2028"
    for _ in range(2000):
        form = "".join(rng.choices(alphabet, k=rng.randrange(10)))
        ids = library.encode(unicodedata.normalize("NFC", form), add_special_tokens=False).ids
        assert pieces_of(vectors, form) == [PIECES[i] for i in list(ids) or [0]], form


def test_a_folder_is_reduced_as_svd_reduces_it(cli, model, tmp_path):
    result = cli("embed-prep", model, "--from", "hub", "--dim", 5, "-o", tmp_path / "out")
    assert result.exit_code == 0
    vectors = read_vectors(tmp_path / "out")
    real = np.delete(TABLE, 1, axis=0).astype(float)
    left, sizes, _ = np.linalg.svd(real - real.mean(axis=0), full_matrices=False)
    expected = (left * sizes)[:, :5]
    expected *= np.sign((expected * vectors.matrix).sum(axis=0))
    np.testing.assert_allclose(vectors.matrix, expected, atol=1e-4)
    assert np.array_equal(vectors.sentence_end, vectors.matrix[1])
    assert vectors.source == "input table of tiny-bert, reduced by PCA"
    assert pieces_of(vectors, "ababa") == ["aba", "##ba"]


@pytest.mark.parametrize(("config", "pieces"), [({}, ["A"]), ({"do_lower_case": True}, ["a"])])
def test_a_model_with_vocab_txt_alone(model, config, pieces):
    (model / "tokenizer.json").unlink()
    (model / "vocab.txt").write_bytes("\r\n".join([*PIECES, ""]).encode())
    (model / "tokenizer_config.json").write_text(json.dumps(config))
    assert pieces_of(import_model(str(model), 4), "A") == pieces


def test_sharded_bfloat16_weights(model):
    halves = (TABLE.view(np.uint32) >> 16).astype("<u2")
    save_file(
        {TABLE_NAME: (TABLE.view(np.uint32) >> 16 << 16).view("f4")}, model / "model.safetensors"
    )
    expected = import_model(str(model), 4).matrix
    entry = {"dtype": "BF16", "shape": TABLE.shape, "data_offsets": [0, halves.nbytes]}
    header = json.dumps({TABLE_NAME: entry}).encode()
    (model / "part").write_bytes(len(header).to_bytes(8, "little") + header + halves.tobytes())
    (model / "model.safetensors").unlink()
    index = {"weight_map": {TABLE_NAME: "part"}}
    (model / "model.safetensors.index.json").write_text(json.dumps(index))
    assert np.array_equal(import_model(str(model), 4).matrix, expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"merges": []}}, "this toy model has a BPE tokenizer"),
        ({"model": {"type": "Unigram"}}, "this toy model has a Unigram tokenizer"),
        ({"normalizer": {"type": "NFKC"}}, "another normaliser .NFKC"),
        ({"pre_tokenizer": {"type": "Whitespace"}}, "another pre-tokenizer .Whitespace"),
        ({"model": {}}, "damaged: they lack"),
    ],
)
def test_other_tokenizers_are_refused_by_name(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        import_model(str(make_model(tmp_path, **changes)), 4)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "no model.safetensors"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "lfs pull"),
        (partial(save_file, {"other": TABLE}), "no tensor named word_embeddings"),
        (partial(save_file, {TABLE_NAME: TABLE[:5]}), "more pieces than the 5 rows"),
        (partial(save_file, {TABLE_NAME: TABLE * np.inf}), "not finite"),
        (partial(save_file, {TABLE_NAME: TABLE * 1e20}), "far too large"),
        (partial(save_file, {TABLE_NAME: TABLE.astype(np.int32)}), "holds I32"),
    ],
)
def test_bad_weights_are_refused(model, spoil, message):
    spoil(model / "model.safetensors")
    with pytest.raises(InputError, match=message):
        import_model(str(model), 4)


def test_more_dimensions_than_the_model_has(cli, model, tmp_path):
    result = cli("embed-prep", model, "--from", "hub", "-o", tmp_path / "out")
    assert result.exit_code == 2
    assert "has only 12 dimensions" in result.stderr


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r"pip install 'nmst\[hub\]'"):
        import_model("someone/bert", 4)


@pytest.fixture
def download(spawn, tmp_path):
    """Runs `embed-prep --from hub` against a loopback port. Gives the status and stderr."""
    pytest.importorskip("huggingface_hub")

    def run(port, name):
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path / "cache")}
        env |= {"HF_HUB_CACHE": env["HF_HOME"], "HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
        options = ["--from", "hub", "--dim", 4, "-o", tmp_path / "out"]
        process = spawn("embed-prep", name, *options, env=env)
        errors = process.communicate()[1].decode()
        return process.returncode, errors

    return run


@pytest.fixture
def closed_port():
    with socket.socket() as closed:  # bound, so that nothing else takes the port
        closed.bind(("127.0.0.1", 0))
        yield closed.getsockname()[1]


def test_an_unreachable_hub_gets_one_line(download, closed_port):
    status, errors = download(closed_port, "someone/bert")
    assert status == 1
    assert errors.startswith("someone/bert: cannot reach the hub")
    assert errors.count("\n") == 1


@pytest.mark.parametrize("has_marks", [True, False])
def test_a_model_is_downloaded_and_then_needs_no_hub(download, closed_port, tmp_path, has_marks):
    class Mirror(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
            self.send_header("X-Error-Code", "EntryNotFound")  # read only with an error
            super().end_headers()

    folder = make_model(tmp_path / "someone/bert/resolve/main")
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join(PIECES), "utf-8")
    with HTTPServer(("127.0.0.1", 0), partial(Mirror, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        status, errors = download(server.server_port, "someone/bert")
        assert status == 0, errors
        assert "no model here" in download(server.server_port, "someone/typo")[1]
        server.shutdown()
    assert read_vectors(tmp_path / "out").source == "input table of someone/bert, reduced by PCA"
    cache = tmp_path / "cache/models--someone--bert"
    assert list(cache.glob(".no_exist/*/tokenizer.json"))
    if not has_marks:  # as after `hf download`
        shutil.rmtree(cache / ".no_exist")
    assert download(closed_port, "someone/bert")[0] == 0
    next(cache.glob("snapshots/*/model.safetensors")).unlink()
    assert "cannot reach the hub" in download(closed_port, "someone/bert")[1]
