"""An English lexicon for the lemmatiser, from the database files of WordNet 3.0."""

from collections.abc import Iterator
from pathlib import Path

_TAGS = {"noun": "NOUN", "verb": "VERB", "adj": "ADJ", "adv": "ADV"}


def licence(folder: Path) -> str:
    """The notice that must go with all copies. It opens each file, on numbered lines."""
    lines = (folder / "index.adv").read_text().splitlines()
    return "\n".join(" ".join(line.split()[1:]) for line in lines if line.startswith(" "))


def entries(folder: Path) -> Iterator[tuple[str, str, str]]:
    """FORM, LEMMA and UPOS: each irregular form, and each lemma of one word that is not a name."""
    for part, tag in _TAGS.items():
        lemmas = set(_words(folder / f"data.{part}"))
        lemmas = {lemma for lemma in lemmas if lemma.isalpha() and lemma.islower()}
        for line in (folder / f"{part}.exc").read_text().splitlines():
            form, *bases = line.split()
            yield from ((form, base, tag) for base in bases if base in lemmas and form.isalpha())
        yield from ((lemma, lemma, tag) for lemma in sorted(lemmas))


def _words(path: Path) -> Iterator[str]:
    """A set of synonyms is a line with their number in its fourth field, and then two for each."""
    for line in path.read_text().splitlines():
        if not line.startswith(" "):
            fields = line.split()
            words = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
            yield from (word.partition("(")[0] for word in words)
