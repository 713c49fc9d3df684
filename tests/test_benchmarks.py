"""Every benchmark, recipe and data script starts, and runs on tiny data where it needs no peer.

`data/download.py` and `data/renew_catalogue.py` are run by the tests in `languages`.
"""

import importlib
import importlib.util
import itertools
import lzma
import os
import re
import runpy
import shutil
import sys
import zipfile

import pytest

from benchmarks import common, files
from tests.encoders.tiny import FOLDER as ENCODERS
from tests.paths import DEMO_DEV, DEMO_TEST, DEMO_TRAIN, ROOT

SOURCES = {
    f"{folder}.{path.stem}": path.read_text("utf-8")
    for folder in ("benchmarks", "recipes", "data")
    for path in sorted((ROOT / folder).glob("[!_]*.py"))
}
HAS_COMMAND_LINE = re.compile(r"\.parse_args\(|  run_sections\(")
OPTIONAL = ("torch", "transformers", "onnx", "onnxruntime", "gensim", "matplotlib", "ufal")
GENRES = ("weblog", "email", "answers", "newsgroup", "reviews")
GERMAN = "Das Boot ist schon abgefahren, und wir müssen bis morgen warten."

# What shrinks the experiments, as far as their code allows.
SMALLER = {
    "benchmarks.libovicky.RATES": (0.012,),
    "benchmarks.libovicky.SGD_RATES": (0.1,),
    "benchmarks.libovicky.SHAPES": {"linear": {"layers": 0}},
    "benchmarks.libovicky.PARTS": ("--parts", 2),
    "benchmarks.zhang_data.FOLDS": 2,
    "benchmarks.embeddings.IMPORT_WORDS": 10,
    "benchmarks.embeddings.HUB_DIM": 8,
}


def imported(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"{name} needs {error.name}")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The demo treebank under each name that the benchmarks know, and its text."""
    folder = tmp_path_factory.mktemp("benchmarks")
    for name in (*common.TREEBANKS, "en_gum_dev"):
        (folder / "treebanks" / name).mkdir(parents=True)
        for split, path in ("train", DEMO_TRAIN), ("dev", DEMO_DEV), ("test", DEMO_TEST):
            blocks = zip(files.sentences(path), itertools.cycle(GENRES))
            named = (block.replace("sent_id = ", f"sent_id = {genre}-") for block, genre in blocks)
            files.written(folder / "treebanks" / name / f"{split}.conllu", named)
    (folder / "corpora").mkdir()
    files.written(folder / "corpora/demo.txt", [files.raw_text(files.sentences(DEMO_TRAIN))] * 10)
    return folder


@pytest.fixture
def run(cli, folder, monkeypatch, capsys):
    """Runs a script in this process, and gives what it printed.

    So do the `nmst` commands that it measures, which train for one epoch and reach no hub.
    """
    real_measure, real_shuffled = common.measure, files.shuffled

    def measure(command, *, log=None, status=0, **options):
        words = [str(word) for word in command]
        if tuple(words[: len(common.NMST)]) != common.NMST:
            return real_measure(command, log=log, status=status, **options)
        words = words[len(common.NMST) :]
        words = [ENCODERS / "bert" if re.match("google-bert/|Facebook", w) else w for w in words]
        if words[0] == "train":
            words = [*(re.sub(r"^epochs=\d+", "epochs=1", str(w)) for w in words), "--epochs", 1]
        result = cli(*words, *["--dim", 8] * ("hub" in words))
        assert result.exit_code == status, result.stderr
        if log:
            log.write_text(result.stderr)
        return {"cpu_seconds": 1.0, "wall_seconds": 1.0, "peak_mb": 1.0, "stdout": result.stdout}

    def shuffled(treebank, words, **options):
        return real_shuffled(treebank, min(words, 100), **options)

    def run_script(name, *arguments):
        script = imported(name)
        for module in [sys.modules[other] for other in SOURCES if other in sys.modules]:
            for real, small in (real_measure, measure), (real_shuffled, shuffled):
                if vars(module).get(real.__name__) is real:
                    monkeypatch.setattr(module, real.__name__, small)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        script.main()
        return capsys.readouterr().out

    for name, value in SMALLER.items():
        monkeypatch.setattr(name, value)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.chdir(folder)
    return run_script


@pytest.mark.parametrize("name", SOURCES)
def test_each_script_imports_and_explains_itself(name, monkeypatch, capsys):
    assert imported(name).__doc__
    if HAS_COMMAND_LINE.search(SOURCES[name]) and '"__main__"' in SOURCES[name]:
        monkeypatch.setattr(sys, "argv", [name, "--help"])
        with pytest.raises(SystemExit, match="0"):
            runpy.run_path(sys.modules[name].__file__, run_name="__main__")
        assert capsys.readouterr().out.startswith("usage:")


@pytest.mark.parametrize(
    ("command", "last_table"),
    [
        ("libovicky --corpora corpora --only quick features shapes tuning", "SGD, tags"),
        ("libovicky --corpora corpora --only languages transfer", "other five languages"),
        ("zhang --corpora corpora --only quick targets oracle sizes domains", "Table 2, reviews"),
        ("zhang --corpora corpora --only significance fine_tuning dropout whole", "Table 3"),
        ("embeddings --corpora corpora --only memory", "CBOW peak memory"),
        ("detection", "Means over treebanks"),
        ("annotation --parts decoding partial_trees fine_tuning times", "Calibration error"),
        ("text --parts accuracy --rows en_ewt/bundled", "Raw test text"),
        ("teaching --rows en_ewt/small", "LAS, gold tokens"),
        ("languages --world treebanks --rows cs_cltt", "Raw test text"),
        ("encoders --rows en_ewt/roberta --untimed", "Test scores"),
        ("scale --parts growth", "Ten times the input"),
        ("search --words 1000", "Udapi, counting"),
        ("check --only en_ewt --errors 4", "In the first 100"),
        ("edit --parts effort", "Corrections"),
        ("everyday --cases cases.tsv", "From raw text"),
    ],
)
def test_a_benchmark_prints_its_tables(run, folder, command, last_table):
    shutil.copy(ROOT / "data/english/cases.tsv", folder)
    name, *arguments = command.split()
    printed = run(f"benchmarks.{name}", "--treebanks", "treebanks", "--work", "work", *arguments)
    assert last_table in printed


@pytest.mark.parametrize(
    ("command", "library", "ending"),
    [
        ("libovicky --only targets", "gensim", "gensim's"),
        ("embeddings --only cbow import", "gensim", "peak memory"),
        ("libovicky --only plot", "matplotlib", "libovicky.png"),
        ("zhang --only plot", "matplotlib", "zhang.png"),
    ],
)
def test_the_parts_that_need_a_library_of_the_bench_extra(run, folder, command, library, ending):
    if importlib.util.find_spec(library) is None:
        pytest.skip(f"needs {library}")
    (folder / "docs").mkdir(exist_ok=True)
    name, *arguments = command.split()
    paths = ["--treebanks", "treebanks", "--work", "work", "--corpora", "corpora"]
    assert ending in run(f"benchmarks.{name}", *paths, *arguments)


def test_gensim_is_given_the_tokens_that_we_train_on(folder, tmp_path):
    from benchmarks.embeddings import write_tokens

    (tmp_path / "text").write_text("It's 5 now.\n" * 10 + "Now!\n")
    assert write_tokens(tmp_path / "text", tmp_path / "tokens") == 63
    expected = ["It 's 0 now . </s>"] * 10 + ["<unk> <unk> </s>"]
    assert (tmp_path / "tokens").read_text().splitlines() == expected


def test_the_text_for_word_vectors_is_gathered(run, tmp_path):
    members = {
        "brown/ca01": "\n\tThe/at jury/nn gave/vbd 1/2/cd ./.\n",
        "brown/README": "Left out",
        "abc/rural.txt": "Rain fell.\n\nSheep ate.\n",
        "reuters/test/14826": "OIL UP\n  It rose\n  again.\n      Traders sold.\n",
        "movie_reviews/pos/cv000.txt": "a café film . \n",
        "state_union/1945-Truman.txt": "Mr. Speaker.\n",
        "gutenberg/austen-emma.txt": "Emma was\r\nclever.\r\n\r\nShe was rich.",
        "gutenberg/blake-poems.txt": "Left out",
        "europarl_raw/english/ep-00-01-17.en": "Session resumed .\n",
        "europarl_raw/german/ep-00-01-17.de": "Left out",
    }
    for name, text in members.items():
        with zipfile.ZipFile(tmp_path / f"{name.partition('/')[0]}.zip", "a") as archive:
            archive.writestr(name, text.encode("latin-1"))
    run("data.gather_text", tmp_path, "--source", tmp_path.as_uri())
    assert (tmp_path / "english.txt").read_text("utf-8").splitlines() == [
        "The jury gave 1/2 .", "Rain fell.", "Sheep ate.", "OIL UP It rose again.", "Traders sold.",
        "a café film .", "Mr. Speaker.", "Emma was clever.", "She was rich.", "Session resumed .",
    ]  # fmt: skip


def test_the_recipe_makes_a_detector_that_works(run, tmp_path, monkeypatch):
    from nmst import archive
    from nmst.languages import detection

    texts = {"open-english/demo": DEMO_TRAIN.read_text("utf-8"), "open-world/de": GERMAN}
    for name, text in texts.items():
        path = tmp_path / f"{name}.txt.xz"
        path.parent.mkdir()
        path.write_bytes(lzma.compress(text.encode()))
        path.with_name("README.md").write_text(f"The makers of {name}")
    for name, value in {"MIXED_TREEBANKS": (), "LONE_TREEBANKS": (), "SCRIPTS": {}}.items():
        monkeypatch.setattr(f"recipes.detector.{name}", value)
    run("recipes.detector", "--corpora", tmp_path, "-o", tmp_path / "out")
    state = archive.load(tmp_path / "out", detection.KIND, lambda state: state)
    monkeypatch.setattr(detection, "WEIGHTS_FILE", tmp_path / "out")
    _, weights = detection._load.__wrapped__()  # past its cache
    scores, _ = detection._scores(["the ferry leaves", "wir warten"], weights)
    assert state.meta["codes"] == ["en", "de", "und"]
    assert list(scores[:, 0] > scores[:, 1]) == [True, False]
    assert "The makers of open-world/de" in state.meta["credit"]
