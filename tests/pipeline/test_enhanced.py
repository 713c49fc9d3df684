"""When `parse` writes DEPS."""

import json
from dataclasses import replace

import conllu
import pytest

import nmst
from nmst.bundles.bundle import Bundle
from nmst.enhanced import Enhancer
from nmst.formats.conll.reader import read_bytes
from nmst.machine.files import open_output

TEXT = "Dogs bark and run."
DEPS = ["2:nsubj|4:nsubj", "0:root", "4:cc", "2:conj:and", "2:punct"]
TREE = """\
1	Dogs	dog	NOUN	_	_	2	nsubj	{}	_
2	bark	bark	VERB	_	_	0	root	{}	_
3	and	and	CCONJ	_	_	4	cc	{}	_
4	run	run	VERB	_	_	2	conj	{}	_
5	.	.	PUNCT	_	_	2	punct	{}	_

"""
PLAIN, ENHANCED = TREE.format(*"_____"), TREE.format(*DEPS)
WITH_EMPTY_NODE = TREE.format(*DEPS[:2], "3.1:cc", "3.1:xcomp", DEPS[4]).replace(
    "4\trun", "3.1\tgo\tgo\tVERB\t_\t_\t_\t_\t2:conj\t_\n4\trun"
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The English parser, with an enhancer that knows one sentence."""
    enhancer = Enhancer.train(read_bytes((ENHANCED * 100).encode()))
    path = tmp_path_factory.mktemp("enhanced") / "model.nmst"
    with open_output(path) as stream:
        replace(Bundle.load(None), enhancer_state=enhancer.state()).write(stream)
    return path


def test_every_output_has_deps_on_request(cli, model):
    parse = ["parse", "-m", model, "--from", "text", "--enhanced"]
    rows = [line.split("\t") for line in cli(*parse, stdin=TEXT).stdout.splitlines()]
    assert [row[8] for row in rows if len(row) == 10] == DEPS
    line = cli(*parse, "--to", "jsonl", stdin=TEXT).stdout
    assert [word["deps"] for word in json.loads(line)["sentences"][0]["words"]] == DEPS
    table = [row.split(",") for row in cli(*parse, "--to", "csv", stdin=TEXT).stdout.splitlines()]
    assert [row[10] for row in table] == ["deps", *DEPS]
    parser = nmst.load(model)
    assert list(nmst.to_pandas(parser(TEXT, enhanced=True))["deps"]) == DEPS
    assert "deps" not in nmst.to_pandas(parser(TEXT))


def test_only_the_sentences_that_had_deps_get_new_ones_and_lose_their_empty_nodes(cli, model):
    result = cli("parse", "-m", model, stdin=WITH_EMPTY_NODE + PLAIN)
    assert (result.stdout, result.stderr) == (ENHANCED + PLAIN, "")
    (parsed,) = nmst.load(model).parse(conllu.parse(WITH_EMPTY_NODE))
    assert parsed.serialize() == ENHANCED


def test_a_tree_that_is_kept_keeps_its_deps(cli, model):
    for flag in "--keep-arcs", "--tag-only":
        assert cli("parse", "-m", model, flag, stdin=WITH_EMPTY_NODE).stdout == WITH_EMPTY_NODE
    one_is_open = WITH_EMPTY_NODE.replace("2\tpunct", "_\t_")
    assert cli("parse", "-m", model, "--keep-arcs", stdin=one_is_open).stdout == ENHANCED


def test_a_model_that_cannot_is_refused_by_name_and_warns_of_stale_deps(cli, tiny_model):
    refused = cli("parse", "-m", tiny_model(), "--enhanced", stdin=PLAIN)
    assert refused.exit_code == 2 and tiny_model().name in refused.stderr
    assert "DEPS is kept" in cli("parse", "-m", tiny_model(), stdin=ENHANCED).stderr
