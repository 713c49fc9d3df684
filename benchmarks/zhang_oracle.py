"""Replays the oracle's actions on a plain stack, to see whether they rebuild each gold tree."""

from collections import Counter
from itertools import combinations
from pathlib import Path

from benchmarks.files import DEPREL, HEAD, sentences, word_rows
from nmst.core.batch import Batch
from nmst.decoding.labels import Labels
from nmst.formats.conll.corpus import Corpus
from nmst.formats.conll.reader import read_bytes
from nmst.models.transition.arc_standard import LEFT, SHIFT
from nmst.models.transition.oracle import Derivations

Arcs = dict[int, tuple[int, str]]  # each word's head and label


def check_oracle(path: Path) -> Counter[str]:
    """Counts trees, the projective ones, those of them rebuilt exactly, and arcs lifted."""
    parsed = read_bytes(path.read_bytes())
    labels = Labels.empty().extended(Corpus([parsed]).type_counts)
    batch, names = Batch.from_words(parsed.offsets, labels.gold(parsed)), labels.vocab.strings
    actions = Derivations.of(batch, labels.single_root).actions.tolist()
    counts: Counter[str] = Counter()
    for block, root in zip(sentences(path), batch.offsets[:-1].tolist(), strict=True):
        gold = {int(row[0]): (int(row[HEAD]), row[DEPREL]) for row in word_rows(block)}
        built = _replay(actions[2 * (root + 1) : 2 * (root + 1 + len(gold))], names.to_list())
        projective = _is_projective(gold)
        counts.update(trees=1, projective=projective, rebuilt=projective and built == gold)
        counts.update(words=len(gold), lifted=sum(built[word] != gold[word] for word in gold))
    return counts


def _replay(actions: list[int], labels: list[str]) -> Arcs:
    stack, front, arcs = [0], 1, {}
    for action in actions:
        if action == SHIFT:
            stack.append(front)
            front += 1
        else:
            label, move = divmod(action - LEFT, 2)
            child = stack.pop(-1 if move else -2)
            arcs[child] = stack[-1], labels[label]
    return arcs


def _is_projective(arcs: Arcs) -> bool:
    spans = sorted(sorted((word, head)) for word, (head, _) in arcs.items())
    return not any(a < c < b < d for (a, b), (c, d) in combinations(spans, 2))
