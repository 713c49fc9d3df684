"""What `joint` reads of a word: rows of its embedding tables, found by hash."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from nmst.core.arrays import Array, filled
from nmst.core.batch import Batch
from nmst.core.characters import CharacterClasses, code_points
from nmst.core.hashing import HASH_MULTIPLIER, HashIndex, distinct, hash_span
from nmst.core.sentences import Columns
from nmst.core.spelling import fold
from nmst.core.state import State
from nmst.core.strings import Strings
from nmst.core.type_counts import TypeCounts
from nmst.machine.jit import kernel
from nmst.models.joint.tagset import atom_keys
from nmst.nn.embed import embed, sum_table_rows
from nmst.nn.param import Param, Params, Weight, embeddings, widened

_PREFIXES, _SUFFIXES = 4, 5
TABLE_WEIGHTS = {"subwords": 0.5}  # others count fully
_SURE_USES = 3  # in silver trees, where one use may be a mistake
_COMMON_ROWS = 1000  # of each table
_NO_KEY = np.uint64(0)
ROOT_KEY = np.uint64(1)
_SHAPES = {"Lu": "X", "Lt": "X", "Ll": "x", "Lo": "o", "Lm": "o", "Nd": "d"}
_ITSELF, _MARK = 1, 2  # the classes of all other characters


def _shape_class(character: str) -> int:
    category = unicodedata.category(character)
    return _MARK if category[0] == "M" else ord(_SHAPES.get(category, chr(_ITSELF)))


_SHAPE_CLASSES = CharacterClasses(_shape_class)
_ASCII_SHAPES = [_SHAPES.get(unicodedata.category(chr(code)), chr(code)) for code in range(128)]


def _shapes(text: str) -> str:
    """Of "Žák 5!", it is "Xxx d!". Combining marks are left out."""
    if text.isascii():
        return text.translate(_ASCII_SHAPES)
    classes = _SHAPE_CLASSES.of(text)
    codes = np.where(classes == _ITSELF, code_points(text), classes)[classes != _MARK]
    return codes.tobytes().decode("utf-32-le")


@kernel
def _affix_keys(data: Array, starts: Array, ends: Array, keys: Array) -> None:
    for i in range(len(starts)):
        start, end = starts[i], ends[i]
        prefixes = suffixes = 0
        for cut in range(start + 1, end + 1):
            if prefixes < _PREFIXES and (cut == end or data[cut] & 0xC0 != 0x80):
                keys[i, prefixes] = hash_span(data, start, cut)
                prefixes += 1
        for cut in range(end - 1, start - 1, -1):
            if suffixes < _SUFFIXES and data[cut] & 0xC0 != 0x80:
                keys[i, _PREFIXES + suffixes] = hash_span(data, cut, end) * HASH_MULTIPLIER
                suffixes += 1


@kernel
def _shape_keys(data: Array, starts: Array, ends: Array, keys: Array) -> None:
    """Runs of one shape count up to two: "Xxxxx" is "Xxx"."""
    for i in range(len(starts)):
        key = HASH_MULTIPLIER
        for at in range(starts[i], ends[i]):
            if at < starts[i] + 2 or not data[at] == data[at - 1] == data[at - 2]:
                key = (key ^ np.uint64(data[at])) * HASH_MULTIPLIER
        keys[i, -1] = key


def identities(words: Columns, use_tags: bool) -> Array:
    """A key for each word, from all that the encoder reads of it."""
    keys = words.column("form").hashes()
    if use_tags:
        keys = (keys * HASH_MULTIPLIER + words.tags().hashes()) * HASH_MULTIPLIER + words.column(
            "feats"
        ).hashes()
    return keys


def distinct_words(words: Columns, use_tags: bool) -> tuple[Columns, Array]:
    """A word of each type, and the type of each word."""
    firsts, of_word = distinct(identities(words, use_tags))
    names = ("form", "upos", "xpos", "feats") if use_tags else ("form",)
    return Columns({name: words.column(name)[firsts] for name in names}), of_word


@dataclass(frozen=True, eq=False)
class WordTypes:
    """The distinct inputs among some words. Each is looked up and embedded once."""

    of_word: Array  # (W,)
    forms: Strings  # (T,)
    keys: dict[str, Array]  # by table: uint64 (T, K)

    @classmethod
    def find(cls, words: Columns, use_tags: bool) -> "WordTypes":
        types, of_word = distinct_words(words, use_tags)
        forms = types.column("form").map(fold)
        lower, shapes = forms.lower(), forms.map(_shapes)
        subwords = filled((len(forms), _PREFIXES + _SUFFIXES + 1), _NO_KEY, np.uint64)
        _affix_keys(lower.data, lower.starts, lower.ends, subwords)
        _shape_keys(shapes.data, shapes.starts, shapes.ends, subwords)
        keys = {"words": lower.hashes()[:, None], "subwords": subwords, "shapes": subwords[:, -1:]}
        if use_tags:
            keys["input_tags"] = atom_keys([types.tags()], types.column("feats"))
        return cls(of_word, forms, keys)

    def common_keys(self, table: str, uses: Array, min_count: int) -> Array:
        """The keys seen often enough, commonest first, so that busy rows lie together."""
        keys = self.keys[table]
        firsts, indices = distinct(keys.ravel())
        counts = np.bincount(indices, np.repeat(uses, keys.shape[1]))
        order = np.argsort(-counts, kind="stable")
        common = keys.ravel()[firsts][order[counts[order] >= min_count]]
        return common[common != _NO_KEY]


@dataclass(frozen=True, eq=False)
class Lexicon:
    indexes: dict[str, HashIndex]  # by table: the key of each row
    counts: dict[str, Array] = field(default_factory=dict)  # in training: the uses of each row
    # Rounded models keep 32 bits of each key: an unknown one then matches about once in 100,000.
    key_type: type[np.unsignedinteger] = np.uint64

    @classmethod
    def start(cls, tables: list[str], use_tags: bool, state: State | None) -> "Lexicon":
        """What `put` saved, or else just ROOT, in row 0 of each table."""
        names = [*tables, *["input_tags"] * use_tags]
        if state is None:
            return cls({table: HashIndex(np.array([ROOT_KEY])) for table in names})
        key_type = np.uint32 if state.arrays[f"lexicon.{names[0]}"].itemsize == 4 else np.uint64
        keys = {table: state.array(f"lexicon.{table}", key_type, (None,)) for table in names}
        if not all(map(len, keys.values())):
            raise ValueError("a table has no row for ROOT")
        return cls({table: HashIndex(keys[table]) for table in names}, {}, key_type)

    def with_only(self, rows: dict[str, Array]) -> "Lexicon":
        """These rows of each table, with short keys."""
        keys = {table: index.keys[rows[table]] for table, index in self.indexes.items()}
        indexes = {table: HashIndex(keys[table].astype(np.uint32)) for table in keys}
        return Lexicon(indexes, {}, np.uint32)

    def recounted(self, text: TypeCounts) -> "Lexicon":
        return self._extended(text, {}, 0, {})

    def _shortened(self, keys: Array) -> Array:
        return keys.astype(self.key_type).astype(np.uint64)

    def extended(self, train: TypeCounts, min_subword_count: int) -> "Lexicon":
        return self._extended(train, {"subwords": min_subword_count}, None, {})

    def extended_within(self, more: TypeCounts, rows: int) -> "Lexicon":
        """After `extended`: with so many more rows at most in each table, the commonest."""
        return self._extended(more, dict.fromkeys(self.indexes, _SURE_USES), rows, self.counts)

    def _extended(
        self,
        train: TypeCounts,
        fewest: dict[str, int],
        limit: int | None,
        counted: dict[str, Array],
    ) -> "Lexicon":
        types = WordTypes.find(train, "input_tags" in self.indexes)
        grown = Lexicon({}, {}, self.key_type)
        uses = np.bincount(types.of_word, train.counts)
        for table, index in self.indexes.items():
            keys = self._shortened(types.common_keys(table, uses, fewest.get(table, 1)))
            index = grown.indexes[table] = HashIndex(
                np.append(index.keys, keys[index.find(keys) < 0][:limit])
            )
            rows = index.find(self._shortened(types.keys[table])) + 1
            counts = np.bincount(rows.ravel(), uses.repeat(rows.shape[1]), len(index) + 1)
            grown.counts[table] = counts[1:].astype(np.float32)
            if table in counted:
                grown.counts[table][: len(counted[table])] += counted[table]
        return grown

    def weights(
        self, width: int, deviation: float, *, rare_rows_at_zero: bool = False
    ) -> dict[str, Weight]:
        def start(rows: int, rng: np.random.Generator) -> Param:
            random_rows = min(rows, _COMMON_ROWS) if rare_rows_at_zero else rows
            return widened(embeddings(random_rows, width, deviation).start(rng), (rows, width))

        return {
            name: Weight((len(rows), width), partial(start, len(rows)), is_table=True)
            for name, rows in self.indexes.items()
        }

    def look_up(self, types: WordTypes) -> dict[str, Array]:
        """Each table's rows for each type. ROOT is a further type, the last, so -1 finds it."""
        found = {}
        for table, index in self.indexes.items():
            rows = filled((len(types.forms) + 1, types.keys[table].shape[1]), -1, np.int32)
            rows[:-1], rows[-1, 0] = index.find(self._shortened(types.keys[table])), 0
            found[table] = rows
        return found

    def embed(
        self, params: Params, batch: Batch, rates: dict[str, float], tag_rate: float,
        rng: np.random.Generator | None,
    ) -> tuple[Array, Callable[[Array], None]]:  # fmt: skip
        """The sum of each word's rows. With `rng`, rows drop out at their table's rate."""
        parts, backs = [], {}
        for table in self.indexes:
            ids = batch.tables[table][batch["type"]]
            if rng is not None:
                if table == "input_tags":
                    dropped = (rng.random(batch.rows) < tag_rate)[batch.roots, None]
                else:  # a rare word must often do without its rows, as unknown words always will
                    counts = self.counts[table][ids]
                    dropped = rng.random(ids.shape) > (1 - rates[table]) * counts / (counts + 0.5)
                ids = np.where(dropped & (ids != 0), np.int32(-1), ids)
            embedded, backs[table] = embed(params[table], ids)
            if table in TABLE_WEIGHTS:
                embedded *= TABLE_WEIGHTS[table]
            parts.append(embedded)

        def backprop(dX: Array) -> None:
            for table, back in backs.items():
                back(TABLE_WEIGHTS[table] * dX if table in TABLE_WEIGHTS else dX)

        return sum(parts[1:], parts[0]), backprop

    def put(self, state: State) -> None:
        keys = {name: index.keys.astype(self.key_type) for name, index in self.indexes.items()}
        state.put_part("lexicon", State({}, keys))


def embed_types(tables: Params, rows: dict[str, Array], X: Array | None = None) -> Array:
    """`Lexicon.embed` for parsing: a row for each word type, added to X."""
    for name, table in tables.items():
        embedded = sum_table_rows(table, rows[name])
        if name in TABLE_WEIGHTS:
            embedded *= TABLE_WEIGHTS[name]
        X = embedded if X is None else np.add(X, embedded, out=X)
    assert X is not None
    return X
