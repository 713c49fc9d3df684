import pytest

from nmst.checking.typos import find_typos, likely_meant
from nmst.core.type_counts import TypeCounts
from nmst.formats.conll.reader import read_bytes
from tests.paths import DEMO_TRAIN

COUNTS = {
    "deprel": {"nsubj": 90, "obj": 60, "cc": 30, "nsubj:pass": 20, "obl:tmod": 20, "xcomp": 20},
    "upos": {"NOUN": 200, "ADP": 90},
    "xpos": {"NN": 200, "VBD": 90},
    "feats": {"Number=Sing": 200, "Tense=Past": 50, "Person=3": 50, "Case=All": 40},
}


@pytest.mark.parametrize(
    ("column", "value", "meant"),
    [
        ("deprel", "nsbuj", "nsubj"), ("deprel", "OBJ", "obj"), ("deprel", "ccc", "cc"),
        ("deprel", "nsubj:pas", "nsubj:pass"), ("deprel", "nsubj;pass", "nsubj:pass"),
        ("upos", "NUON", "NOUN"), ("upos", "NOUM", "NOUN"), ("xpos", "VDB", "VBD"),
        ("feats", "Number=sing", "Number=Sing"), ("feats", "Tense=Passt", "Tense=Past"),
        ("feats", "Numbr=Sing", "Number=Sing"), ("feats", "Number:Sing", "Number=Sing"),
        # Close to a common value, but values in their own right.
        ("deprel", "iobj", None), ("deprel", "csubj:pass", None), ("deprel", "obl:lmod", None),
        ("deprel", "ccomp", None), ("upos", "ADV", None), ("xpos", "NNS", None),
        ("feats", "Person=1", None), ("feats", "Case=Abl", None), ("upos", "NOUN", None),
    ],
)  # fmt: skip
def test_what_was_meant(column, value, meant):
    assert likely_meant(column, value, COUNTS[column]) == meant


def test_a_value_in_regular_use_is_no_typo():
    assert likely_meant("deprel", "dobj", {"obj": 90, "dobj": 3}) == "obj"
    assert likely_meant("deprel", "dobj", {"obj": 90, "dobj": 12}) is None


def test_words_and_their_type_counts_give_the_same_typos():
    data = DEMO_TRAIN.read_bytes()
    assert find_typos(read_bytes(data)) == []
    sentences = read_bytes(data.replace(b"\tnsubj\t", b"\tnsbuj\t", 2))
    (typo,) = find_typos(sentences)
    uses = data.count(b"\tnsubj\t") - 2
    assert typo == ("deprel", "nsbuj", 2, "nsubj", uses)
    types = TypeCounts.of([sentences])
    assert find_typos(types, types.counts) == [typo]
