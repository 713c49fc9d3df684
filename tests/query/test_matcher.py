import random

import numpy as np
import pytest

from nmst.errors import InputError
from nmst.formats.conll.reader import read_bytes
from nmst.query.chunk import ROOT, Chunk
from nmst.query.features import MetaReader
from nmst.query.grammar import parse_request
from nmst.query.matcher import Matcher
from nmst.query.phrases import phrase_of
from nmst.query.text import Texts
from tests.query.plain import RandomRequest, random_sentence, to_conllu


def chunk_of(text, enhanced=False):
    sentences = read_bytes(text.encode())
    return Chunk(sentences, MetaReader(["sent_id"]).read(sentences), enhanced)


def found(request, chunk):
    """Each match as its sentence and its IDs."""
    return [
        (sentence, [0 if w == ROOT else w - chunk.sentences.offsets[sentence] + 1 for w in words])
        for batch in Matcher(parse_request(request)).find(chunk)
        for sentence, words in zip(batch.sentences.tolist(), batch.words.tolist(), strict=True)
    ]


def chain(length):
    """A sentence in which each word heads the next."""
    return "".join(f"{i + 1}\tw\t_\tX\t_\t_\t{i}\tdep\t_\t_\n" for i in range(length)) + "\n"


@pytest.mark.parametrize("enhanced", [False, True])
def test_random_requests_match_as_the_plain_matcher_says(enhanced, monkeypatch):
    monkeypatch.setattr("nmst.query.matcher.MAX_MATCHES", 210)  # so that the kernel must resume
    monkeypatch.setattr("nmst.query.matcher._BATCH_WORDS", 100)
    rng, fruitful = random.Random(enhanced), 0
    for _ in range(250):
        request, trees = RandomRequest(rng, enhanced), [random_sentence(rng, n) for n in range(12)]
        expected = [(n, ids) for n, tree in enumerate(trees) for ids in request.matches(tree)]
        chunk = chunk_of("".join(map(to_conllu, trees)), enhanced)
        assert found(request.text, chunk) == expected, request.text
        fruitful += bool(expected)
    assert fruitful > 150


def test_phrases_on_arrays_are_those_of_the_plain_code():
    rng = random.Random(0)
    trees = [random_sentence(rng, number, most_words=12) for number in range(200)]
    expected = []
    for _, *words in trees:
        for word in words:
            word.pop("Gloss", None)  # and with it, SpaceAfter=No
            is_mark = word["tree"][0][1] == "punct"
            word["form"] = rng.choice('()",') if is_mark else f"w{word['id']}"
        heads, labels = zip(*(word["tree"][0] for word in words), strict=True)
        forms = [word["form"] for word in words]
        for top in range(len(words)):
            members = phrase_of(top, [head - 1 for head in heads], labels, forms)
            expected.append(" ".join(forms[member] for member in members))
    chunk = chunk_of("".join(map(to_conllu, trees)))
    sentence_of = np.arange(len(trees)).repeat(chunk.sentences.lengths)
    assert Texts(chunk).phrases(sentence_of, np.arange(len(expected))).to_list() == expected


@pytest.mark.parametrize(
    "request_text",
    ["A[]; B[]; C[]; D[]; E[]", "A[] without { B << C; C << D; D << E; E << F; F << B }"],
)
def test_too_many_combinations_are_refused_with_the_sentence(request_text):
    with pytest.raises(InputError, match=r"<input>:5: the request binds too many"):
        found(request_text, chunk_of(chain(3) + chain(60)))


def test_a_huge_sentence_can_be_searched():
    assert len(found("A[]; C[]; D[]; B[]; A -> B; B -> C; C -> D", chunk_of(chain(2000)))) == 1998
