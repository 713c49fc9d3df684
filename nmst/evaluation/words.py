"""A file's words, reduced to the numbers that scoring compares."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.deps import read_deps
from nmst.core.hashing import HASH_MULTIPLIER
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.errors import InputError
from nmst.evaluation import punctuation

ROOT = -1

# The closed lists behind CLAS, MLAS and UFeats in the CoNLL 2018 shared task.
_FUNCTION_LABELS = frozenset(("aux", "case", "cc", "clf", "cop", "det", "mark"))
_CONTENT_LABELS = frozenset(
    """acl advcl advmod amod appos ccomp compound conj csubj dep discourse dislocated expl fixed
    flat goeswith iobj list nmod nsubj nummod obj obl orphan parataxis reparandum root vocative
    xcomp""".split()  # noqa: SIM905
)
_UNIVERSAL_FEATURES = frozenset(
    """Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood NumType Number Person
    Polarity Polite Poss PronType Reflex Tense VerbForm Voice""".split()  # noqa: SIM905
)
_SPACES = re.compile("[ \xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")  # Unicode's category Zs
_SECOND_RANK = re.compile(rb"#(?<![^\n]#)[ \t]*rank[ \t]*=[ \t]*2\n")
_SUBTYPES = re.compile(":[^>]*")  # `>` joins the labels of a path through an empty node
_ENHANCED_ARC = np.dtype(
    [("dependent", np.int64), ("head", np.int64), ("label", np.uint64), ("relation", np.uint64)]
)

log = logging.getLogger(__name__)

# Gives one more value for each word of a chunk, for an analysis to read.
ExtraColumn = Callable[[Sentences], Array]


@dataclass(frozen=True, eq=False)
class Words:
    """W consecutive words, of whole tokens. Every array but `text` and `enhanced` is (W,).

    A position is a byte offset into the file's text: its tokens joined, without spaces, in NFD.
    An index counts words from the start of the file. So `split` changes neither.
    """

    source: str
    text: Array
    enhanced: Array  # a record for each arc in DEPS: two indices and two hashes
    extras: dict[str, Array]
    index: Array
    line: Array
    start: Array  # of the word's token
    end: Array
    sentence_end: Array
    opens_token: Array
    opens_sentence: Array
    in_multiword: Array
    form: Array  # a hash, of the lower-case form
    lemma: Array  # hashes, like the next three
    upos: Array
    xpos: Array
    feats: Array
    lacks_lemma: Array
    head: Array  # an index, or ROOT
    label: Array  # str, as written
    relation: Array  # str: the label less its subtype
    is_content: Array
    function_hash: Array  # of a function word's relation, UPOS and FEATS; 0 for other words
    function_children: Array  # see `hash_function_children`
    left_out: Array  # true for the punctuation that `--punct` does not score

    def __len__(self) -> int:
        return len(self.index)

    def split(self, position: int) -> tuple["Words", "Words"]:
        """The words before and after a position between two tokens."""
        words, size = np.searchsorted(self.start, position), position - self.start[0]
        arcs = np.searchsorted(self.enhanced["dependent"], self.index[0] + words)
        return (
            self._part(slice(words), self.text[:size], self.enhanced[:arcs]),
            self._part(slice(words, None), self.text[size:], self.enhanced[arcs:]),
        )

    def _part(self, words: slice, text: Array, enhanced: Array) -> "Words":
        columns: dict[str, Any] = {name: getattr(self, name)[words] for name in _COLUMNS}
        extras = {name: extra[words] for name, extra in self.extras.items()}
        return replace(self, text=text, enhanced=enhanced, extras=extras, **columns)

    @staticmethod
    def concatenate(parts: Sequence["Words"]) -> "Words":
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("text", "enhanced", *_COLUMNS)
        }
        extras = {name: np.concatenate([p.extras[name] for p in parts]) for name in parts[0].extras}
        return replace(parts[0], extras=extras, **arrays)


_NOT_BY_WORD = ("source", "text", "enhanced", "extras")
_COLUMNS = [field.name for field in fields(Words) if field.name not in _NOT_BY_WORD]


def to_words(
    chunks: Iterable[Sentences], punct_rule: str, extras: Mapping[str, ExtraColumn]
) -> Iterator[Words]:
    """The chunks of one file, whose heads must make trees."""
    first_index = first_position = 0
    for sentences in chunks:
        _refuse_alternatives(sentences)
        words = _chunk_words(sentences, first_index, first_position, punct_rule, extras)
        first_index += len(words)
        first_position += len(words.text)
        yield words


def names_of(strings: Strings) -> Array:
    """An array of str in NFC, for a column with few distinct values."""
    types, indices = strings.distinct()
    return np.array(types.composed().to_list(), object)[indices]


def hash_function_children(heads: Array, function_hash: Array, identities: Array) -> Array:
    """For MLAS: a hash of each word's children that are function words, with their analyses.

    The arrays cover whole sentences. `heads` point into them, or are negative. `identities` are
    numbers that a gold word and the system word aligned with it share.
    """
    children = np.flatnonzero((function_hash != 0) & (heads >= 0))
    values = _scramble(function_hash[children] + _scramble(identities[children].astype(np.uint64)))
    totals = np.zeros(len(heads), np.uint64)
    np.add.at(totals, heads[children], values)
    return totals


def arc_keys(dependents: Array, heads: Array, label_hashes: Array) -> Array:
    pairs = _scramble(dependents.astype(np.uint64)) + heads.astype(np.uint64)
    return _scramble(pairs) + label_hashes


def _chunk_words(
    sentences: Sentences,
    first_index: int,
    first_position: int,
    punct_rule: str,
    extras: Mapping[str, ExtraColumn],
) -> Words:
    count, lengths, offsets = sentences.word_count, sentences.lengths, sentences.offsets
    index = first_index + np.arange(count)
    opens_sentence = np.zeros(count, bool)
    opens_sentence[offsets[:-1]] = True

    tokens, forms, opens_token, in_multiword = _tokens(sentences)
    text = Strings.joined(tokens).data
    bounds = first_position + offsets_of(tokens.sizes)
    token_of = np.cumsum(opens_token) - 1
    end = bounds[token_of + 1]

    head_ids = sentences.column("head").numbers()
    heads = np.where(head_ids == 0, ROOT, np.repeat(offsets[:-1], lengths) + head_ids - 1)
    label_types, label_of = sentences.column("deprel").distinct()
    labels = label_types.composed().to_list()
    relations = [label.partition(":")[0] for label in labels]

    upos = _hashes(sentences.column("upos"))
    feats = _hashes(sentences.column("feats"), _universal_features)
    relation_hashes = _scramble(Strings.from_list(relations).hashes())[label_of]
    is_function = np.array([name in _FUNCTION_LABELS for name in relations])[label_of]
    function_hash = _scramble(relation_hashes + upos) + feats
    function_hash[~is_function] = 0
    return Words(
        source=sentences.source,
        text=text,
        enhanced=_enhanced_arcs(sentences, first_index),
        extras={name: extra(sentences) for name, extra in extras.items()},
        index=index,
        line=sentences.lines,
        start=bounds[token_of],
        end=end,
        sentence_end=np.repeat(end[offsets[1:] - 1], lengths),
        opens_token=opens_token,
        opens_sentence=opens_sentence,
        in_multiword=in_multiword,
        form=forms.lower().hashes(),
        lemma=sentences.column("lemma").composed().hashes(),
        upos=upos,
        xpos=_hashes(sentences.column("xpos")),
        feats=feats,
        lacks_lemma=sentences.column("lemma").is_blank(),
        head=np.where(heads == ROOT, ROOT, first_index + heads),
        label=np.array(labels, object)[label_of],
        relation=np.array(relations, object)[label_of],
        is_content=np.array([name in _CONTENT_LABELS for name in relations])[label_of],
        function_hash=function_hash,
        function_children=hash_function_children(heads, function_hash, index),
        left_out=punctuation.left_out(sentences, punct_rule),
    )


def _enhanced_arcs(sentences: Sentences, first_index: int) -> Array:
    """As the official scorer does, it leaves out the arcs of empty nodes."""
    arcs = read_deps(sentences)
    if arcs.is_malformed.any() and len(arcs.heads):  # CoNLL-X has no arcs in that column
        line = sentences.lines[arcs.is_malformed.argmax()]
        log.warning(f"{sentences.source}:{line}: DEPS has an invalid arc, which ELAS leaves out")
    starts = first_index + sentences.offsets[:-1].repeat(sentences.lengths)[arcs.dependents]
    records = np.empty(len(arcs.heads), _ENHANCED_ARC)
    records["dependent"] = first_index + arcs.dependents
    records["head"] = np.where(arcs.heads == 0, ROOT, starts + arcs.heads - 1)
    records["label"] = _hashes(arcs.labels)
    records["relation"] = _hashes(arcs.labels, lambda label: _SUBTYPES.sub("", label))
    return records


def _tokens(sentences: Sentences) -> tuple[Strings, Strings, Array, Array]:
    """The text of each token, and three columns of `Words`: form, opens_token and in_multiword."""
    multiwords, count = sentences.multiwords, sentences.word_count
    depth = np.zeros(count + 1, np.int64)
    depth[multiwords.firsts] += 1
    depth[multiwords.lasts + 1] -= 1
    in_multiword = np.cumsum(depth[:-1]) > 0
    opens_token = ~in_multiword
    opens_token[multiwords.firsts] = True

    # NFD, unlike NFC, is the same wherever the text is cut into tokens.
    written = Strings.concatenate([sentences.column("form"), multiwords.form])
    with_spaces = written.map(lambda text: unicodedata.normalize("NFD", text))
    spaceless = with_spaces.map(lambda text: _SPACES.sub("", text))
    spaceless = spaceless.replaced(spaceless.sizes == 0, with_spaces)  # a token must have a span
    forms = spaceless[:count].replaced(in_multiword, with_spaces[:count])
    # The text of a multiword token is in the rows after those of the words.
    token_rows = np.arange(count)
    token_rows[multiwords.firsts] = count + np.arange(len(multiwords.firsts))
    return spaceless[token_rows[opens_token]], forms, opens_token, in_multiword


def _hashes(column: Strings, convert: Callable[[str], str] = str) -> Array:
    types, indices = column.distinct()
    return Strings.from_list(map(convert, types.composed().to_list())).hashes()[indices]


@lru_cache(maxsize=4096)
def _universal_features(feats: str) -> str:
    pairs = feats.split("|")
    return "|".join(sorted(p for p in pairs if p.partition("=")[0] in _UNIVERSAL_FEATURES))


def _scramble(values: Array) -> Array:
    """Spread each bit over all 64, so that sums of different values do not coincide."""
    for _ in range(2):
        values = (values ^ (values >> np.uint64(31))) * HASH_MULTIPLIER
    return values ^ (values >> np.uint64(29))


def _refuse_alternatives(sentences: Sentences) -> None:
    first_words = sentences.offsets[sentences.comments.holding(_SECOND_RANK)]
    if len(first_words):
        raise InputError(
            "this sentence has '# rank = 2', but eval scores one tree for each sentence: "
            "parse without --kbest",
            sentences.source,
            int(sentences.lines[first_words[0]]),
        )
