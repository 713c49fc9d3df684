import numpy as np

from nmst.formats.conll.heads import head_faults
from nmst.formats.conll.reader import read_bytes
from nmst.training.augmentation import augmented
from tests.columns import without
from tests.paths import DEMO_TRAIN

PLAIN = """\
1\tThe\tthe\tDET\t_\tPronType=Art\t2\tdet\t_\t_
2\tdog\tdog\tNOUN\t_\t_\t3\tnsubj\t_\t_
3\tbarked\tbark\tVERB\t_\t_\t0\troot\t_\t_
4\t.\t.\tPUNCT\t_\t_\t3\tpunct\t_\t_

"""
QUOTED = """\
1\t«\t«\tPUNCT\t_\t_\t2\tpunct\t_\t_
2\tgo\tgo\tVERB\t_\t_\t0\troot\t_\t_
3\t»\t»\tPUNCT\t_\t_\t2\tpunct\t_\t_

"""


def as_augmented(text, share):
    return augmented(read_bytes(text.encode()), share, np.random.default_rng(0))


def shown(sentences):
    columns = (sentences.column(name).to_list() for name in ("form", "head"))
    words = [f"{form}/{head}" for form, head in zip(*columns, strict=True)]
    return [" ".join(part) for part in np.split(words, sentences.offsets[1:-1])]


def test_these_are_all_the_variants_with_their_heads():
    assert set(shown(as_augmented((PLAIN + QUOTED) * 300, 1))) == {
        "THE/2 DOG/3 BARKED/0 ./3", "DOG/2 BARKED/0",
        "The/2 Dog/3 Barked/0 ./3", "The/2 dog/3 Barked/0 ./3", "Dog/2 Barked/0", "dog/2 Barked/0",
        "the/2 dog/3 barked/0 ./3", "the/2 dog/3 barked/0",
        "The/2 dog/3 barked/0", "«/4 The/3 dog/4 barked/0 ./4 »/4",
        "«/2 GO/0 »/2", "«/2 Go/0 »/2", "«/2 go/0 »/2", "go/0",
    }  # fmt: skip


def test_the_rest_stay_as_they_are():
    found = shown(as_augmented(PLAIN * 1000, 0.15))
    assert 830 < found.count("The/2 dog/3 barked/0 ./3") < 900


def test_trees_stay_trees_and_open_heads_stay_open():
    text = DEMO_TRAIN.read_text("utf-8")
    found = as_augmented(text * 5, 1)
    assert not head_faults(found, found.column("head").numbers(), single_root=True)
    assert as_augmented(without(text + QUOTED, {6}), 1).column("head").is_blank().all()


def test_deps_is_renumbered_with_the_heads():
    rows = [line.split("\t") for line in (PLAIN + QUOTED).split("\n")]
    for row in filter(any, rows):
        row[8] = "1:x|3:nsubj" if row[1] == "dog" else f"{row[6]}:{row[7]}"
    found = as_augmented("\n".join(map("\t".join, rows)) * 100, 1)
    graphs = {
        " ".join(part) for part in np.split(found.column("deps").to_list(), found.offsets[1:-1])
    }
    assert graphs == {
        "2:det 1:x|3:nsubj 0:root 3:punct",
        "2:det 1:x|3:nsubj 0:root",
        "2:nsubj 0:root",
        "4:punct 3:det 2:x|4:nsubj 0:root 4:punct 4:punct",
        "2:punct 0:root 2:punct",
        "0:root",
    }
