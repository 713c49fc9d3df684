import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import nmst
from nmst.cli.main import main
from tests.evaluation.corpora import conllu, save

GOLD = conllu("Kites 2 nsubj; fly 0 root; . 2 punct", "Rain 2 nsubj; falls 0 root")
SYSTEM = conllu(
    "Kites 2 předmět _ _ HeadProb=0.9|LabelProb=0.4; fly 0 root; . 1 punct _ _ HeadProb=0.2",
    "Rain 2 nsubj; falls 0 root",
)
OFFICIAL = "Tokens Sentences Words UPOS XPOS UFeats AllTags Lemmas UAS LAS CLAS MLAS BLEX"


@pytest.fixture
def files(tmp_path):
    return save(tmp_path, GOLD, SYSTEM)


def run(*arguments):
    return CliRunner().invoke(main, ["eval", *map(str, arguments)], catch_exceptions=False)


def lines(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_json_has_the_official_keys_and_is_what_python_gets(files):
    printed = json.loads(run(*files, "--json").stdout)
    assert " ".join(printed) == OFFICIAL
    assert printed == nmst.evaluate(*files)
    assert (printed["UAS"], printed["LAS"]) == (80, 60)


def test_json_with_options(files):
    result = run(
        *files, "--json", "--by=label", "--parts=2", "--punct=conllx", "--compare", files[0]
    )
    expected = nmst.evaluate(*files, by=["label"], parts=2, punct="conllx", compare=files[0])
    assert json.loads(result.stdout) == expected
    assert list(expected)[13:] == ["Parts", "By", "Punctuation", "Compare"]


def test_the_table(files):
    assert {"UAS 80.00", "LAS 60.00"} <= set(lines(run(*files)))
    without = run(*files, "--punct", "conllx")
    assert {"UAS 100.00", "LAS 75.00"} <= set(lines(without))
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
def test_each_analysis_has_a_table(files, option, line):
    assert line in lines(run(*files, option))


def test_the_comparison_table(files):
    printed = lines(run(*files, "--compare", files[0]))
    assert "UAS 80.00 100.00" in printed
    assert printed[-2].startswith("UAS -20.00 -33.33 to 0.00 ")
    assert printed[-2].endswith(" -1.00 1 0.5")


@pytest.mark.parametrize("piped", [0, 1])
def test_either_file_may_be_standard_input(files, piped):
    names = ["-" if i == piped else path for i, path in enumerate(files)]
    command = [sys.executable, "-m", "nmst", "eval", *names, "--json"]
    done = subprocess.run(command, input=files[piped].read_bytes(), capture_output=True, check=True)
    assert json.loads(done.stdout) == nmst.evaluate(*files)


@pytest.mark.parametrize(
    "arguments", [["-", "-"], ["a", "-", "--compare", "-"], ["a", "b", "--by", "oov"], ["a"]]
)
def test_bad_usage(arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")


def test_bad_input_gets_one_line(tmp_path):
    gold, system = save(tmp_path, GOLD, GOLD.replace("Rain", "Snow"))
    result = run(gold, system)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr == f"{system}:5: the texts differ: 'Snow' here, but 'Rain' at {gold}:5\n"
