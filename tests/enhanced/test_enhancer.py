import itertools
import random

import numpy as np
import pytest

from benchmarks.common import Bench
from benchmarks.enhanced import on_gold_trees
from nmst import archive
from nmst.core.deps import read_deps
from nmst.core.vocab import Vocab
from nmst.enhanced import Enhancer
from nmst.enhanced.forest import Forest
from nmst.enhanced.paths import MAX_CANDIDATES, Paths, path_between
from nmst.errors import InputError
from nmst.formats.conll.reader import read_bytes
from nmst.formats.conll.writer import write

# Each word is its LEMMA, FEATS, HEAD, DEPREL and DEPS.
PATTERNS = [
    "{n} _ 2 nsubj 2:nsubj|4:nsubj; {v} _ 0 root 0:root; {c} _ 4 cc 4:cc; go _ 2 conj 2:conj:{c}",
    "{n} _ 2 nsubj 2:nsubj; {v} _ 0 root 0:root; {c} _ 5 cc 5:cc; it _ 5 nsubj 5:nsubj;"
    "go _ 2 conj 2:conj:{c}",
    "{n} _ 0 root 0:root|3:nsubj; who PronType=Rel 3 nsubj 1:ref; {v} _ 1 acl:relcl 1:acl:relcl",
    "{v} _ 0 root 0:root; {p} _ 3 case 3:case; {n} Case=Loc 1 obl 1:obl:{p}:loc",
    "{v} _ 0 root 0:root; {p} _ 3 case 3:case; {n} Case=Acc|Number=Sing 1 obl 1:obl:{p}:acc",
    "{v} _ 0 root 0:root; {n} Case=Ins 1 obl 1:obl:ins",
    "{v} _ 0 root 0:root; in _ 4 case 4:case; spite _ 2 fixed 2:fixed;"
    "{n} Case=Loc 1 obl 1:obl:in_spite:loc",
    "{v} _ 0 root 0:root; {p} _ 3 case 3:case; {n} Case=Loc 1 obl 1:obl:{p}:loc;"
    "it Case=Loc 3 conj 1:obl:{p}:loc|3:conj:{c}; {c} _ 6 cc 6:cc;"
    "that Case=Loc 3 conj 1:obl:{p}:loc|3:conj:{c}",
]


def sentences(*texts):
    blocks = []
    for text in texts:
        for number, word in enumerate(text.split(";"), 1):
            lemma, feats, head, label, deps = word.split()
            blocks.append(
                f"{number}\t{lemma}\t{lemma}\tX\t_\t{feats}\t{head}\t{label}\t{deps}\t_\n"
            )
        blocks.append("\n")
    return read_bytes("".join(blocks).encode())


def treebank(nouns, verbs):
    choices = itertools.product(PATTERNS, nouns, verbs, ["and", "or"], ["in", "on"])
    return sentences(*(pattern.format(n=n, v=v, c=c, p=p) for pattern, n, v, c, p in choices))


def random_trees(seed, labels):
    rng, texts = random.Random(seed), []
    for _ in range(100):
        ids = rng.sample(range(1, (size := rng.randint(1, 14)) + 1), size)
        arcs = {word: (rng.choice(ids[:i]), rng.choice(labels)) for i, word in enumerate(ids) if i}
        words = [
            "{} {} {} {} _".format(
                rng.choice(["in", "and", "who"]),
                rng.choice(["_", "PronType=Rel", "Case=Loc"]),
                *arcs.get(word, (0, "root")),
            )
            for word in sorted(ids)
        ]
        texts.append(";".join(words))
    return sentences(*texts)


@pytest.fixture(scope="module")
def enhancer():
    trained = Enhancer.train(treebank(["cat", "dog"], ["run", "sit"]))
    return archive.from_bytes(archive.to_bytes("m", trained.state()), "m", "m", Enhancer.from_state)


def test_each_kind_of_enhancement_is_learned(enhancer):
    new = treebank(["yak"], ["nap"])
    assert enhancer.deps(new).to_list() == new.column("deps").to_list()


def test_only_labels_of_the_treebank_are_made_but_unknown_basic_ones_are_copied(enhancer):
    new = sentences("go _ 0 root _; astride _ 3 case _; it _ 1 obl _; so _ 1 né:w _")
    assert enhancer.deps(new).to_list() == ["0:root", "3:case", "1:obl", "1:né:w"]


def test_any_tree_gets_a_connected_and_sorted_graph_whatever_the_batch(enhancer):
    trees = random_trees(0, ["nsubj", "conj", "cc", "obl", "case", "acl:relcl", "other"])
    deps, added = enhancer.deps(trees).to_list(), 0
    for number, (start, end) in enumerate(itertools.pairwise(trees.offsets)):
        assert enhancer.deps(trees.select(np.array([number]))).to_list() == deps[start:end]
        arcs = [[arc.split(":", 1) for arc in value.split("|")] for value in deps[start:end]]
        heads = [[int(head) for head, _ in own] for own in arcs]
        assert all(own == sorted(set(own) - {word}) for word, own in enumerate(heads, 1))
        assert all((head == "0") == (label == "root") for own in arcs for head, label in own)
        reached = {0}
        for _ in heads:
            reached |= {word for word, own in enumerate(heads, 1) if reached & set(own)}
        assert len(reached) == len(heads) + 1
        added += sum(map(len, heads)) - len(heads)
    assert added > 20


def test_the_kernel_finds_the_pairs_that_a_plain_search_does():
    trees = random_trees(1, ["a", "b"])
    labels = Vocab.count(trees.column("deprel"))
    forest, expected = Forest.of(trees, labels, with_cases=False), set()
    for number, (start, end) in enumerate(itertools.pairwise(trees.offsets.tolist())):
        nodes = [*range(start, end), trees.word_count + number]
        expected |= {(d, h, path_between(forest, d, h)) for d in nodes[:-1] for h in nodes}
    expected = {arc for arc in expected if arc[2]}
    paths = Paths.of(sorted(path for *_, path in expected), len(labels) + 1)
    found = paths.candidates(forest, trees.word_count, np.arange(len(paths)) > 0)
    arcs = zip(
        found.dependents, found.heads, [paths.steps[path] for path in found.paths], strict=True
    )
    assert sorted(arcs) == sorted(expected)


def test_a_huge_coordination_takes_bounded_room(enhancer):
    words = ["go _ 0 root _", *["it _ 1 nsubj _", "go _ 1 conj _"] * 1000]
    assert (
        max(value.count("|") for value in enhancer.deps(sentences(";".join(words))).to_list())
        < MAX_CANDIDATES
    )


def test_without_deps_nothing_is_learned(enhancer):
    assert Enhancer.train(random_trees(0, ["a"])) is None
    assert Enhancer.train(random_trees(0, ["a"]), enhancer) is enhancer


def test_fine_tuning_keeps_the_old_model_unless_the_annotation_differs(enhancer):
    assert Enhancer.train(treebank(["yak"], ["nap"]).select(np.arange(6)), enhancer) is enhancer
    plain = sentences(*["go _ 0 root 0:root; it Case=Ins 1 obl 1:obl"] * 6)
    assert Enhancer.train(plain, enhancer).deps(plain).to_list()[:2] == ["0:root", "1:obl"]


def test_damaged_arrays_are_refused(enhancer):
    for name, array in enhancer.state().arrays.items():
        too_large = [array + 10**6] if array.dtype == np.int32 and "kinds" not in name else []
        for damaged in [array[:-1], *too_large]:
            state = enhancer.state()
            state.arrays[name] = damaged
            with pytest.raises(InputError, match="damaged"):
                archive.from_bytes(archive.to_bytes("m", state), "m", "m", Enhancer.from_state)


def test_reading_deps():
    arcs = read_deps(
        sentences("a _ 0 x 0:root|1.1:x|2:obl:v.:loc; b _ 1 x _", "c _ 0 x 2:x|1|:x|0:")
    )
    assert (arcs.dependents.tolist(), arcs.heads.tolist()) == ([0, 0], [0, 2])
    assert arcs.labels.to_list() == ["root", "obl:v.:loc"]
    assert arcs.has_empty_head.tolist() == [True, False, False]
    assert arcs.is_malformed.tolist() == [False, False, True]


def test_the_benchmark_scores_a_copy_and_the_learned_graph(tmp_path):
    for split, nouns in ("train", ["cat", "dog"]), ("test", ["yak"]):
        (tmp_path / f"{split}.conllu").write_bytes(write(treebank(nouns, ["run"])))
    _, copied, learned = on_gold_trees(Bench(tmp_path / "work"), tmp_path)
    assert copied < 70
    assert learned == 100
