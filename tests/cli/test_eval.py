import json
from functools import partial

import pytest

import nmst
from tests.evaluation.corpora import conllu, save
from tests.paths import CLEAN, DEMO_TEST, DEMO_TRAIN, INPUTS

GOLD = conllu("Kites 2 nsubj; fly 0 root; . 2 punct", "Rain 2 nsubj; falls 0 root")
SYSTEM = conllu(
    "Kites 2 předmět _ _ HeadProb=0.9|LabelProb=0.4; fly 0 root; . 1 punct _ _ HeadProb=0.2",
    "Rain 2 nsubj; falls 0 root",
)
OFFICIAL = "Tokens Sentences Words UPOS XPOS UFeats AllTags Lemmas UAS LAS CLAS MLAS BLEX"


@pytest.fixture
def files(tmp_path):
    return save(tmp_path, GOLD, SYSTEM)


@pytest.fixture
def run(cli):
    return partial(cli, "eval")


def lines(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_json_has_the_official_keys_and_is_what_python_gets(run, files):
    printed = json.loads(run(*files, "--json").stdout)
    assert " ".join(printed) == OFFICIAL
    assert printed == nmst.evaluate(*files)
    assert (printed["UAS"], printed["LAS"]) == (80, 60)


def test_json_with_options(run, files):
    result = run(
        *files, "--json", "--by=label", "--parts=2", "--punct=conllx", "--compare", files[0]
    )
    expected = nmst.evaluate(*files, by=["label"], parts=2, punct="conllx", compare=files[0])
    assert json.loads(result.stdout) == expected
    assert list(expected)[13:] == ["Punctuation", "Parts", "By", "Compare"]


def test_the_table(run, files):
    assert {"UAS 80.00", "LAS 60.00"} <= set(lines(run(*files)))
    without = run(*files, "--punct", "conllx")
    assert {"UAS 100.00", "LAS 75.00", "Whole-label LAS 75.00"} <= set(lines(without))
    assert "1 of 5 words left out" in without.stdout


@pytest.mark.parametrize(
    ("option", "line"),
    [
        ("--parts=2", "UAS 83.33 23.57"),
        ("--by=label", "předmět 0 - - 1 0.00 0.00"),
        ("--by=tag", "_ 5 80.00 60.00"),
        ("--by=arc-length", "root 2 100.00 100.00 2 100.00 100.00"),
        ("--by=sentence-length", "1-10 5 80.00 60.00"),
        ("--by=genre", "(none) 5 80.00 60.00"),
        ("--by=confusion", "nsubj předmět 1 1"),
        ("--by=confidence", "0.2-0.3 1 20.00 0.00"),
        ("--by=confidence", "Expected calibration error, in points: 15.00"),
    ],
)
def test_each_analysis_has_a_table(run, files, option, line):
    assert line in lines(run(*files, option))


def test_the_comparison_table(run, files):
    printed = lines(run(*files, "--compare", files[0]))
    assert "UAS 80.00 100.00" in printed
    assert printed[-2].startswith("UAS -20.00 -33.33 to 0.00 ")
    assert printed[-2].endswith(" -1.00 1 0.5")


@pytest.mark.parametrize("piped", [0, 1])
def test_either_file_may_be_standard_input(spawn, files, piped):
    names = ["-" if i == piped else path for i, path in enumerate(files)]
    printed, _ = spawn("eval", *names, "--json").communicate(files[piped].read_bytes())
    assert json.loads(printed) == nmst.evaluate(*files)


@pytest.mark.parametrize(
    "arguments", [["-", "-"], ["a", "-", "--compare", "-"], ["a", "b", "--by", "oov"], ["a"]]
)
def test_bad_usage(run, arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")


def test_bad_input_gets_one_line(run, tmp_path):
    gold, system = save(tmp_path, GOLD, GOLD.replace("Rain", "Snow"))
    result = run(gold, system)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr == f"{system}:5: the texts differ: 'Snow' here, but 'Rain' at {gold}:5\n"


def test_the_sample_parses(run):
    def scores(name, *options):
        return set(lines(run(CLEAN, INPUTS / "special" / f"system-{name}.conllu", *options)))

    assert scores("errors") >= {"UAS 88.24", "LAS 76.47", "CLAS 80.00", "MLAS 72.00", "BLEX 80.00"}
    assert scores("errors", "--punct=conllx") >= {"UAS 92.86", "LAS 78.57", "Whole-label LAS 71.43"}
    assert scores("retokenised") >= {"UAS 90.91", "LAS 90.91", "CLAS 91.67"}


def test_words_unknown_to_a_model(run, tiny_model):
    def forms(path):
        rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()]
        return [row[1] for row in rows if row[0].isdigit()]

    result = run(DEMO_TEST, DEMO_TEST, "--json", "--by", "oov", "-m", tiny_model())
    seen = set(forms(DEMO_TRAIN))
    unknown = sum(form not in seen for form in forms(DEMO_TEST))
    assert json.loads(result.stdout)["By"]["oov"]["unknown"]["words"] == unknown
    refused = run(DEMO_TEST, DEMO_TEST, "--by", "ooe", "-m", tiny_model())
    assert refused.exit_code == 1
    assert "--vectors" in refused.stderr


def test_words_outside_a_models_vectors(run, tiny_model, demo_vectors, tmp_path):
    word = demo_vectors.read_text("utf-8").splitlines()[-1].split()[0]
    text = conllu(f"{word} 0 root; xyzzy 1 dep; plugh 1 dep")
    model = tiny_model(vectors=demo_vectors)
    printed = lines(run(*save(tmp_path, text, text), "--by", "ooe", "-m", model))
    assert printed[-2:] == ["known 1 100.00 100.00", "unknown 2 100.00 100.00"]
