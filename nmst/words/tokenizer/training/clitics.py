"""Finds multiword tokens in plain text: a known word with clitics after it.

A small treebank has `hacerlo` and `darse`, but no `decírselo`. Plain text shows which clitics
combine, and how the host's accents then change.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from os.path import commonprefix

Example = tuple[str, tuple[str, ...]]  # a token and its words

_WORD = re.compile(r"[^\W\d_]++")
_MAX_CHARACTERS = 8_000_000
_ENDING_LETTERS = 2  # hosts are told by so many last letters
_MIN_HOSTS = 3  # that share an ending, or a change of accents
_MIN_PRECISION = 0.9  # on the treebank's own tokens


def clitic_examples(
    examples: Collection[Example], single_words: Collection[str], paragraphs: Sequence[str]
) -> list[Example]:
    """New examples like the treebank's, and of words that only look like them.

    There are none if the same search would often be wrong about the treebank's tokens.
    """
    suffixed = [(form, words) for form, words in examples if _is_host_and_clitics(form, words)]
    clitic_uses = Counter(clitic for _, words in suffixed for clitic in words[1:])
    ending_uses = Counter(words[0][-_ENDING_LETTERS:] for _, words in suffixed)
    endings = {ending for ending, uses in ending_uses.items() if uses >= _MIN_HOSTS}
    if not endings or not paragraphs:
        return []
    most_clitics = 1 + any(len(words) > 2 for _, words in suffixed)
    sequences = [seq for n in range(most_clitics) for seq in product(clitic_uses, repeat=n + 1)]

    stride = 1 + sum(map(len, paragraphs)) // _MAX_CHARACTERS
    counts = Counter(filter(str.islower, _WORD.findall("\n".join(paragraphs[::stride]))))
    forms = {form for form, _ in examples}
    found, lookalikes = _search(counts + Counter([*single_words, *forms]), sequences, endings)
    right = sum(form in forms for form, _ in found)
    wrong = sum(form in single_words and form not in forms for form, _ in found)
    if right < _MIN_PRECISION * (right + wrong) or not right:
        return []
    new = [*found, *_combinations(found), *((form, (form,)) for form in lookalikes)]
    unique = dict(reversed(new))
    return [pair for pair in unique.items() if pair[0] not in single_words and pair[0] not in forms]


def _unaccented(word: str) -> str:
    parts = unicodedata.normalize("NFD", word)
    return "".join(part for part in parts if not unicodedata.combining(part))


def _is_host_and_clitics(form: str, words: tuple[str, ...]) -> bool:
    is_long = len(words[0]) >= max(map(len, words[1:]))
    return is_long and form.isalpha() and _unaccented(form) == _unaccented("".join(words))


def _search(
    counts: Counter[str], sequences: list[tuple[str, ...]], endings: set[str]
) -> tuple[list[Example], list[str]]:
    """The words that are a host with clitics, and the common ones that only end like those."""
    by_suffix = {"".join(sequence): sequence for sequence in reversed(sequences)}
    hosts = {_unaccented(word): word for word, _ in reversed(counts.most_common())}
    lengths, by_host, lookalikes = sorted(set(map(len, by_suffix))), defaultdict(list), []
    for form, count in counts.items():
        for length in lengths:
            stem, clitics = form[:-length], by_suffix.get(form[-length:])
            if clitics and _unaccented(stem)[-_ENDING_LETTERS:] in endings:
                if host := hosts.get(_unaccented(stem)):
                    by_host[host].append((form, (host, *clitics)))
                elif count >= 5:
                    lookalikes.append(form)
                break
    # A host with a single such word may be chance, unless it is long.
    found = [
        pair for host, pairs in by_host.items() for pair in pairs if len(pairs) > 1 or len(host) > 5
    ]
    return found, lookalikes


def _combinations(found: list[Example]) -> Iterator[Example]:
    """Each change to a host's end, with each run of as many clitics as it was seen with."""
    sequence_uses = Counter(words[1:] for _, words in found)
    stems_by_change: defaultdict[tuple[str, str, int], dict[str, str]] = defaultdict(dict)
    for form, (host, *clitics) in found:
        stem = form[: -len("".join(clitics))]
        kept = len(commonprefix([stem, host]))  # noqa: RUF071
        if stem != host:
            stems_by_change[stem[kept:], host[kept:], len(clitics)][stem] = host
    for (_, _, count), stems in stems_by_change.items():
        for (stem, host), sequence in product(list(stems.items())[: 2 * _MIN_HOSTS], sequence_uses):
            if len(stems) >= _MIN_HOSTS and len(sequence) == count:
                yield stem + "".join(sequence), (host, *sequence)
