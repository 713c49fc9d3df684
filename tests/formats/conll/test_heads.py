import itertools

import numpy as np
import pytest

from nmst.errors import InputError
from nmst.formats.conll.heads import checked_heads, head_faults
from nmst.formats.conll.reader import read_bytes
from tests.columns import chain_sentence, word_line


def leads_nowhere(heads, word):
    for _ in heads:
        word = heads[word - 1]
        if word in (0, "_"):
            return False
        if word > len(heads):
            break
    return True


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("single_root", [False, True])
def test_every_assignment_of_heads_to_four_words(partial, single_root):
    cases = [h for n in range(1, 5) for h in itertools.product(["_", *range(n + 2)], repeat=n)]
    text = "\n".join("".join(word_line(i, "w", h) for i, h in enumerate(c, 1)) for c in cases)
    sentences = read_bytes(text.encode())
    heads = sentences.column("head").numbers()
    assert list(head_faults(sentences, heads, partial=partial, single_root=single_root)) == [
        index
        for index, case in enumerate(cases)
        if any(leads_nowhere(case, word + 1) for word in range(len(case)))
        or ("_" in case and not partial)
        or (case.count(0) > 1 and single_root)
    ]
    faults = head_faults(sentences, heads, partial=partial)
    for index in range(0, len(cases), 7):
        sentence = sentences.select(np.array([index]))
        if index in faults:
            with pytest.raises(InputError, match=faults[index].cause):
                checked_heads(sentence, partial=partial)
        else:
            assert len(checked_heads(sentence, partial=partial)) == len(cases[index])


def test_the_deepest_chain_and_the_longest_cycle():
    chain = chain_sentence(5000)
    sentences = read_bytes((chain + chain.replace("\t0\troot", "\t5000\tdep")).encode())
    faults = head_faults(sentences, sentences.column("head").numbers())
    assert [(index, fault.line) for index, fault in faults.items()] == [(1, 5002)]
