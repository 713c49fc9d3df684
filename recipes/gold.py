"""The gold trees that a built-in model learns from, all in one set of conventions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.formats.conll.reader import read_file
from nmst.formats.conll.writer import write
from nmst.training.data import Treebank, read_treebank

_COMMON_SUBTYPE_SHARE = 0.15  # of the uses of its relation


def gold_trees(treebank: Path, work: Path) -> Treebank:
    """`more-train`, if the folder has it, may be of another release than `train`."""
    work.mkdir(parents=True, exist_ok=True)
    files = [treebank / "train.conllu.xz"]
    if (more := treebank / "more-train.conllu.xz").exists():
        train = read_whole(files[0])
        files.append(work / "more-train.conllu")
        files[-1].write_bytes(write(conformed(read_whole(more), train)))
    if treebank.name.startswith("zh_"):  # the treebank is in traditional characters alone
        from opencc import OpenCC

        traditional = b"".join(write(read_whole(path)) for path in files).decode()
        files.append(work / "simplified.conllu")
        files[-1].write_text(OpenCC("t2s").convert(traditional), "utf-8")
    return read_treebank(files, treebank / "dev.conllu.xz", None, partial=True)


def read_whole(path: Path) -> Sentences:
    return Sentences.concatenate(list(read_file(path)))


def conformed(other: Sentences, train: Sentences) -> Sentences:
    """`other` with the lemmas and features of `train`'s release, and no labels that mislead."""
    other = other.with_columns({"lemma": _renamed_lemmas(other, train)})
    added = _features_by_lemma(train, lacking_in=other)
    feats = [
        "|".join(sorted(features | added.get(lemma, set()), key=str.lower)) or "_"
        for lemma, features in _lemmas_and_features(other)
    ]
    usable = _shared_labels(train, other)
    labels = [label if label in usable else "_" for label in other.column("deprel").to_list()]
    return other.with_columns(
        {"feats": Strings.from_list(feats), "deprel": Strings.from_list(labels)}
    )


def _renamed_lemmas(other: Sentences, train: Sentences) -> Strings:
    """Each lemma becomes the one that `train` mostly gives to its forms."""

    def words(sentences: Sentences) -> Iterator[tuple[str, str, str]]:
        columns = (sentences.column(name).to_list() for name in ("form", "upos", "lemma"))
        return zip(*columns, strict=True)

    by_form: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for form, upos, lemma in words(train):
        by_form[form, upos][lemma] += 1
    in_use = {(lemma, upos) for (_, upos), lemmas in by_form.items() for lemma in lemmas}
    votes: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for form, upos, lemma in words(other):
        if (lemma, upos) not in in_use and (form, upos) in by_form:
            votes[lemma, upos].update(by_form[form, upos])
    renamed = {key: counts.most_common(1)[0][0] for key, counts in votes.items()}
    return Strings.from_list(renamed.get((lemma, upos), lemma) for _, upos, lemma in words(other))


def _lemmas_and_features(sentences: Sentences) -> Iterator[tuple[tuple[str, str], set[str]]]:
    columns = (sentences.column(name).to_list() for name in ("lemma", "upos", "feats"))
    for lemma, upos, feats in zip(*columns, strict=True):
        yield (lemma, upos), set(feats.split("|")) - {"_"}


def _features_by_lemma(train: Sentences, lacking_in: Sentences) -> dict[tuple[str, str], set[str]]:
    """Those that a lemma and UPOS nearly always have, such as PronType."""
    present = {
        feature.partition("=")[0]
        for _, features in _lemmas_and_features(lacking_in)
        for feature in features
    }
    uses: Counter[tuple[str, str]] = Counter()
    counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for lemma, features in _lemmas_and_features(train):
        uses[lemma] += 1
        counts[lemma].update(f for f in features if f.partition("=")[0] not in present)
    return {
        lemma: {feature for feature, count in counts[lemma].items() if count > 0.8 * total}
        for lemma, total in uses.items()
        if total > 1
    }


def _shared_labels(train: Sentences, other: Sentences) -> set[str]:
    """Not `acl`, say, if `train` often has `acl:relcl` and `other` never does."""
    counts = Counter(train.column("deprel").to_list())
    relations = Counter(label.partition(":")[0] for label in counts.elements())
    found = set(other.column("deprel").to_list())
    shared = {label for label in found if label in counts or label in relations}
    for label in counts.keys() - found:
        relation = label.partition(":")[0]
        if counts[label] > _COMMON_SUBTYPE_SHARE * relations[relation]:
            shared.discard(relation)
    return shared
