"""`nmst get`, against a mirror on loopback."""

import errno
import functools
import gzip
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

import nmst
from nmst.api.get.dev_set import RECORD_KEY, fair_splits, sentence_filter
from nmst.api.get.trained import get_trained
from nmst.bundles import names
from nmst.bundles.names import BUNDLED_MODEL, model_path
from nmst.bundles.record import record_of, write_with_record
from nmst.formats.conll.reader import read_file
from nmst.languages import catalogue
from nmst.languages.download import git_hash
from nmst.training.checkpoint import Checkpoint
from tests.encoders.tiny import FOLDER, NARROW
from tests.paths import DEMO_DEV, DEMO_TEST, DEMO_TRAIN

SENTENCES = DEMO_TRAIN.read_bytes().split(b"\n\n")[:-1]
FILES = {
    "train": {
        "a": b"\n\n".join(SENTENCES[:20]) + b"\n\n",
        "b": b"\n\n".join(SENTENCES[20:]) + b"\n\n",
    },
    "dev": {"dev": DEMO_DEV.read_bytes()},
    "test": {"test": DEMO_TEST.read_bytes()},
}
README = "# Demo\n\nAnnotations © 2020\nby Åsa.\n\nContributors: Berg, Åsa; Li, Bo\n".encode()
QUICK = ["--arch", "edge-mlp", "--set", "width=16", "--epochs", "2", "--threads", "1"]


class Mirror(BaseHTTPRequestHandler):
    """Serves `server.files` by their last name. Each of `server.faults` spoils one answer."""

    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        data = server.files.get(urlsplit(self.path).path.rpartition("/")[2])
        fault = server.faults.pop(0) if server.faults else None
        if data is None or isinstance(fault, int):
            return self.send_error(fault or 404)
        if isinstance(fault, dict):
            self.send_response(429)
            self.send_header("Retry-After", fault["wait"])
            return self.end_headers()
        if fault == "moved":
            self.send_response(301)
            self.send_header("Location", f"/renamed{self.path}")
            return self.end_headers()
        body = gzip.compress(data.swapcase() if fault == "changed" else data, 1)
        self.send_response(200)
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *_):
        pass


def row(name, default, licence, words=364, splits=catalogue.SPLITS):
    listed = [
        " ".join(
            f"{file}:{git_hash(data)}" for file, data in FILES[split].items() if split in splits
        )
        for split in catalogue.SPLITS
    ]
    facts = [name, "xx", "Old Demo", default, f"UD/UD_{name}", "r1", licence, str(words), "yes"]
    return "\t".join([*facts, *listed]) + "\n"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.files = {name: data for files in FILES.values() for name, data in files.items()}
    server.files["README.md"] = README
    server.asked, server.faults, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
    table = catalogue.CATALOGUE.read_text("utf-8").partition("\n")[0] + "\n"
    table += row("xx_free", "yes", "CC BY-SA 4.0") + row("xx_huge", "no", "PD", words=5_000_000)
    table += row("xx_closed", "no", "CC BY-NC-SA 4.0", splits=("train", "test"))
    (tmp_path / "catalogue.tsv").write_text(table)
    monkeypatch.setattr(catalogue, "CATALOGUE", tmp_path / "catalogue.tsv")
    monkeypatch.setattr("nmst.languages.download._PAUSES", (0, 0, 0))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NMST_UD_URL", server.url)
    monkeypatch.setenv("NMST_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def get(cli, mirror):
    return lambda wanted, *flags, **options: cli("get", wanted, *QUICK, *flags, **options)


def models():
    return sorted(os.listdir("home/models")) if os.path.isdir("home/models") else []


def test_a_language_is_announced_trained_scored_and_found_by_name(cli, mirror, tmp_path):
    result = cli("get", "old demo", "--size", "small", "--epochs", 5, "--threads", 1)
    assert (result.exit_code, models()) == (0, ["xx.nmst"])
    notice = result.stderr.partition("training joint")[0]
    for fact in "xx_free", f"{mirror.url}/UD/UD_xx_free/r1", "CC BY-SA 4.0", "minute", "--encoder":
        assert fact in notice
    assert "/UD/UD_xx_free/r1/a" in mirror.asked

    lines = DEMO_TEST.read_text("utf-8").splitlines()
    text = " ".join(line[9:] for line in lines if line.startswith("# text = "))
    os.mkdir("xx")  # a folder does not hide the name
    for name in "xx", "Old Demo", "xx_free":
        assert cli("parse", "-m", name, "--from", "text", "-o", "out", stdin=text).exit_code == 0
    assert f"LAS {nmst.evaluate(DEMO_TEST, 'out')['LAS']:.2f}, from raw text" in result.stdout
    described = " ".join(cli("info", "xx").stdout.split())
    for fact in "Language Old Demo", "Licence CC BY-SA 4.0", "Berg, Åsa; Li, Bo", "© 2020 by Åsa.":
        assert fact in described
    assert "a: 20 sentences" in described and "b: 26 sentences" in described
    assert cli("get").stdout.splitlines()[1].split()[-4:] == ["CC", "BY-SA", "4.0", "xx"]


def test_a_model_is_trained_again_only_for_other_options(get, mirror):
    get("xx")
    mirror.asked.clear()
    assert "already installed" in get("xx").stderr
    assert "will be replaced" in get("xx", "--seed", 1).stderr
    assert record_of(model_path("xx"))["seed"] == 1
    assert [path for path in mirror.asked if not path.endswith("LICENSE.txt")] == []


def test_names_resolve_in_order(cli, get, tmp_path):
    result = cli("parse", "-m", "Old-Demo")
    assert result.exit_code == 1 and result.stderr.endswith("run `nmst get xx`\n")
    get("xx_huge")
    assert model_path("xx") == tmp_path / "home/models/xx_huge.nmst"
    with pytest.raises(nmst.InputError, match="nmst get xx_free"):
        nmst.load("xx_free")
    (tmp_path / "xx_huge").touch()
    assert model_path("xx_huge") == "xx_huge"
    assert "did you mean xx (Old Demo)" in get("Old Demon").stderr


def test_english_is_bundled_until_another_is_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("NMST_HOME", str(tmp_path))
    assert {str(model_path(name)) for name in ("en", "English", "en_ewt")} == {BUNDLED_MODEL}
    (tmp_path / "models").mkdir()
    (tmp_path / "models/en.nmst").touch()
    assert (model_path("en"), model_path(None)) == (tmp_path / "models/en.nmst", BUNDLED_MODEL)


@pytest.mark.parametrize(
    ("flags", "answer", "status"),
    [([], "", 1), ([], "no\n", 1), ([], "Yes\r\n", 0), (["--accept-licence"], "", 0)],
)
def test_a_non_commercial_licence_needs_a_yes(get, mirror, flags, answer, status):
    result = get("xx_closed", *flags, stdin=answer)
    assert (result.exit_code, bool(mirror.asked), bool(models())) == (
        status,
        not status,
        not status,
    )
    assert ("--accept-licence, or get a treebank without" in result.stderr) == bool(status)


def test_a_huge_treebank_gets_fewer_epochs(cli, mirror):
    assert "epoch 2/2 " in cli("get", "xx_huge", *QUICK[:4], "--threads", 1).stderr


def test_vectors_and_encoders_reach_the_model(cli, get, demo_vectors):
    assert get("xx", "--vectors", demo_vectors).exit_code == 0
    assert "demo.vec" in cli("info", "xx").stdout
    narrow = [f"--set={key}={value}" for key, value in (NARROW | {"tokenizer": False}).items()]
    result = cli("get", "xx", "--encoder", FOLDER / "bert", "--epochs", 1, "--threads", 1, *narrow)
    assert "from gold tokens" in result.stdout and "little data" not in result.stderr
    assert "frozen_layers=" in cli("info", "xx").stdout


def test_passing_faults_are_retried(get, mirror):
    mirror.faults = [503, "cut", "changed", "moved"]
    assert (get("xx").exit_code, models()) == (0, ["xx.nmst"])


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([404], "status 404"),
        ([500] * 4, "status 500"),
        (["cut"] * 4, "broke off"),
        (["changed"] * 4, "not the expected file"),
    ],
)
def test_a_bad_download_is_one_line_and_a_rerun_goes_on(get, mirror, faults, cause):
    mirror.faults = [None, *faults]
    result = get("xx")
    assert (result.exit_code, models()) == (1, [])
    assert result.stderr.splitlines()[-1].startswith(f"{mirror.url}/UD/UD_xx_free/r1/b: ")
    assert cause in result.stderr.splitlines()[-1]
    assert os.listdir("home/treebanks/xx_free/r1") == ["a"]
    assert get("xx").exit_code == 0
    assert mirror.asked.count("/UD/UD_xx_free/r1/a") == 1


def test_no_network_is_one_line_without_the_password(get, mirror, monkeypatch):
    mirror.shutdown()
    mirror.server_close()
    monkeypatch.setenv("NMST_UD_URL", mirror.url.replace("//", "//me:secret@"))
    result = get("xx")
    assert result.stderr.endswith("/r1/a: cannot download: Connection refused\n")
    assert result.exit_code == 1 and "secret" not in result.stderr


def test_a_proxy_is_obeyed(get, mirror, monkeypatch):
    monkeypatch.setenv("http_proxy", mirror.url)
    assert get("xx").exit_code == 0
    assert mirror.asked[0] == f"{mirror.url}/UD/UD_xx_free/r1/a"  # a proxy gets the whole address


def test_a_full_disk_leaves_no_half_model_and_wastes_no_training(get, monkeypatch):
    def replace(draft, target, real=os.replace):
        if target.parent.name == "models":
            raise OSError(errno.ENOSPC, "No space left on device")
        real(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        result = get("xx")
    assert (result.exit_code, models()) == (1, [])
    assert result.stderr.endswith("xx.nmst: No space left on device\n")
    assert "epoch 1/" not in get("xx").stderr and models() == ["xx.nmst"]


@pytest.mark.parametrize(("threads", "sign"), [(1, "resuming after epoch 1"), (2, "starting anew")])
def test_training_goes_on_after_an_interruption(get, monkeypatch, threads, sign):
    def save_and_stop(self, save=Checkpoint.save):
        save(self)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_stop)
        assert (get("xx").exit_code, models()) == (1, [])
    assert sign in get("xx", "--threads", threads).stderr
    assert models() == ["xx.nmst"]


def test_two_runs_at_once_train_once(mirror, monkeypatch):
    started, trainings = threading.Barrier(2), []

    def train(*arguments, real=nmst.train, **options):
        trainings.append(arguments)
        return real(*arguments, **options)

    def accepts(_):  # asked after the look for an installed model
        return started.wait(60) >= 0

    monkeypatch.setattr(nmst, "train", train)
    options = {"arch": "edge-mlp", "settings": {"width": 16}, "epochs": 2, "threads": 1}
    run = functools.partial(get_trained, "xx_closed", options=options, accepts=accepts)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, ["one", "one"])) == ["one", "one"]
    assert len(trainings) == len(nmst.load("one").parse([["Go"]])) == 1


@pytest.mark.parametrize(
    "flags", [["--name", "../up"], ["--name", "bundled"], ["--set", "no=1"], ["--vectors", "none"]]
)
def test_bad_options_are_refused_before_any_download(get, mirror, flags):
    assert get("xx", *flags).exit_code != 0
    assert mirror.asked == []


def test_a_published_model_is_checked_and_installed(cli, mirror, narrow_model, tiny_model):
    data, url = narrow_model.read_bytes(), f"{mirror.url}/any/mine.nmst"
    for bad, cause in [(b"<html>" * 99, "not an nmst model"), (data[:-9], "the file is cut short")]:
        mirror.files["mine.nmst"] = bad
        result = cli("get", url)
        assert (result.exit_code, models()) == (1, [])
        assert result.stderr.splitlines()[-1].startswith(f"{url}: {cause}")
    mirror.files["mine.nmst"] = data
    assert cli("get", f"{url}?download=1").exit_code == 0
    assert "Also installed: mine" in cli("get").stdout

    mirror.files["mine.nmst"] = tiny_model("joint").read_bytes()
    assert "--name mine" in cli("get", url).stderr
    assert model_path("mine").read_bytes() == data
    assert cli("get", url, "--name", "mine").exit_code == 0
    assert model_path("mine").read_bytes() == mirror.files["mine.nmst"]


def test_a_download_has_a_limit(cli, mirror, monkeypatch):
    monkeypatch.setattr("nmst.api.get.published._MAX_MODEL_BYTES", 1_000_000)
    mirror.files["big"] = bytes(1_000_001)
    assert cli("get", f"{mirror.url}/big").stderr.endswith("larger than the limit of 1 MB\n")


def test_a_busy_server_is_given_the_time_that_it_asks_for(get, mirror, monkeypatch):
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, time=lambda: 0)
    monkeypatch.setattr("nmst.languages.download.time", clock)
    waits = ["7", formatdate(100, usegmt=True), "soon"]
    mirror.faults = [*({"wait": wait} for wait in waits), None, {"wait": "3600"}]
    assert get("xx").stderr.endswith("HTTP status 429; try again in 60 minutes\n")
    assert pauses == [7, 100, 0]


def test_a_git_lfs_pointer_is_named(cli, get, mirror):
    mirror.files["a"] = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    for result in get("xx"), cli("get", f"{mirror.url}/a"):
        assert "a Git LFS pointer" in result.stderr
    assert len(mirror.asked) == 2


@pytest.mark.parametrize(
    ("readme", "faults"),
    [(None, []), (b"", []), (b"<!DOCTYPE html>Log in", []), (README, [None] * 5 + [503] * 4)],
)
def test_no_model_is_installed_without_its_credit(get, mirror, readme, faults):
    mirror.files["README.md"], mirror.faults = readme, list(faults)
    result = get("xx")
    assert (result.exit_code, models()) == (1, [])
    assert "README" in result.stderr.splitlines()[-1] and "epoch 1/" not in result.stderr
    mirror.files["README.md"] = README
    get("xx")
    assert "Berg, Åsa" in record_of(model_path("xx"))["credit"]


def test_a_change_inside_a_silver_folder_is_noticed(get, tmp_path):
    (tmp_path / "silver/deep").mkdir(parents=True)
    for name, data in ("a", FILES["test"]["test"]), ("b", FILES["train"]["a"]), ("a", b""):
        (tmp_path / f"silver/deep/{name}.conllu").write_bytes(data)
        assert "epoch 1/" in get("xx", "--silver", "silver").stderr
    assert "already installed" in get("xx", "--silver", "silver").stderr


def test_teaching_takes_the_encoder_for_the_teacher(cli, mirror, tmp_path):
    (tmp_path / "text.txt").write_text("The ferry left at six. Nobody saw it go.\n")
    flags = ["--teach", "text.txt", "--encoder", FOLDER / "bert", "--size", "small", "--epochs", 1]
    assert cli("get", "xx", *flags, "--threads", 1).exit_code == 0
    record = record_of(model_path("xx"))
    assert record["silver"]["words"] > 0 and "teacher" in record


@pytest.fixture
def built_in(tiny_model, tmp_path, monkeypatch):
    """Makes the language built in, with a model that has learned the mirror's training data."""
    path = tmp_path / "xx.nmst"
    write_with_record(tiny_model("joint", epochs=30), path, {"credit": "The first makers"})
    monkeypatch.setattr(names, "built_in", lambda: {"xx": path})
    return path


@pytest.mark.parametrize("treebank", ["xx", "xx_huge"])
def test_a_built_in_model_is_the_start_and_the_floor(cli, mirror, built_in, treebank):
    assert "(built in)" in cli("get").stdout.splitlines()[1]
    ruinous = ["--set", "learning_rate=1", "--epochs", 1, "--threads", 1]
    assert "starts from the built-in" in cli("get", treebank, *ruinous).stderr
    record = record_of(model_path(treebank))
    assert record["lang"] == "xx"
    assert "The first makers" in record["credit"] and "Berg, Åsa" in record["credit"]
    scores = []
    for model in built_in, model_path(treebank):
        nmst.load(model).parse_file(DEMO_DEV, "out", retag=True)
        scores.append(nmst.evaluate(DEMO_DEV, "out")["LAS"])
    assert scores[1] >= scores[0] > 0


@pytest.mark.parametrize(
    "flags",
    [["--size", "base"], ["--use-tags"], ["--arch", "linear"], ["--encoder", FOLDER / "bert"]],
)
def test_another_network_starts_from_scratch(cli, mirror, built_in, flags):
    mirror.faults = [404]  # the announcement is enough
    result = cli("get", "xx", *flags)
    assert "starts from scratch" in result.stderr and "status 404" in result.stderr


def texts_in(*paths):
    blocks = [block for path in paths for block in path.read_text("utf-8").split("\n\n") if block]
    return sorted(re.findall(r"# text = (.*)", block)[0] for block in blocks)


@pytest.mark.parametrize("dev_files", [[DEMO_DEV], []])
def test_sentences_that_the_model_has_learned_leave_the_dev_set(tmp_path, dev_files):
    (tmp_path / "a").write_bytes(FILES["train"]["a"])
    learned = [DEMO_DEV, tmp_path / "a"]
    record = {RECORD_KEY: sentence_filter(chunk for path in learned for chunk in read_file(path))}
    [train], dev = fair_splits({"train": [DEMO_TRAIN], "dev": dev_files}, 364, record, tmp_path)
    assert 0 < len(texts_in(dev)) < 10 and not set(texts_in(dev)) & set(texts_in(*learned))
    assert texts_in(train, dev) == texts_in(DEMO_TRAIN, *dev_files)
    untouched = {"train": [DEMO_TRAIN], "dev": [DEMO_TEST]}
    assert fair_splits(untouched, 364, record, tmp_path) == ([DEMO_TRAIN], DEMO_TEST)
