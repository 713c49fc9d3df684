"""What a request asks for. `grammar.py` makes these from its text."""

import re
from dataclasses import dataclass
from enum import IntEnum


@dataclass(frozen=True)
class Values:
    """A test of a string: it is one of `literals`, or one of `patterns` matches all of it."""

    literals: frozenset[str] = frozenset()
    patterns: tuple[re.Pattern[str], ...] = ()
    negated: bool = False
    ignores_subtype: bool = False

    def accepts(self, value: str) -> bool:
        if self.ignores_subtype:
            value = value.partition(":")[0]
        found = value in self.literals or any(p.fullmatch(value) for p in self.patterns)
        return found != self.negated


ANY = Values(negated=True)


@dataclass(frozen=True)
class Feature:
    """`Mood=Ind|Imp`, `Tense<>Fut`, `Number`, or with no `values`, `!Person`."""

    key: str
    values: Values | None


@dataclass(frozen=True)
class Node:
    """`X [a, b]|[c]`: the word has all the features of one of the alternatives."""

    name: str
    alternatives: tuple[tuple[Feature, ...], ...]


@dataclass(frozen=True)
class Edge:
    """`X -[label]-> Y`. An end that is None was written `*`."""

    head: str | None
    dependent: str | None
    labels: Values


class Position(IntEnum):
    ANCESTOR = 0  # X ->> Y
    JUST_BEFORE = 1  # X < Y
    BEFORE = 2  # X << Y


@dataclass(frozen=True)
class Relation:
    left: str
    right: str
    position: Position


@dataclass(frozen=True)
class Comparison:
    """`X.lemma = Y.lemma`, or `<>`. Both words must have their feature."""

    left: str
    left_key: str
    right: str
    right_key: str
    equal: bool


@dataclass(frozen=True)
class Meta:
    """`meta.sent_id = ...`"""

    key: str
    values: Values


Clause = Node | Edge | Relation | Comparison | Meta


def names_in(clause: Clause) -> list[str]:
    if isinstance(clause, Node):
        return [clause.name]
    if isinstance(clause, Edge):
        return [name for name in (clause.head, clause.dependent) if name is not None]
    return [] if isinstance(clause, Meta) else [clause.left, clause.right]


@dataclass(frozen=True)
class Block:
    clauses: tuple[Clause, ...]
    negated: bool = False  # `without`

    @property
    def names(self) -> list[str]:
        """In order of first mention."""
        return list(dict.fromkeys(name for clause in self.clauses for name in names_in(clause)))


@dataclass(frozen=True)
class Request:
    pattern: Block  # all `pattern` blocks, joined
    filters: tuple[Block, ...]  # each `with` and `without`

    @property
    def clauses(self) -> list[Clause]:
        return [clause for block in (self.pattern, *self.filters) for clause in block.clauses]

    @property
    def meta_keys(self) -> set[str]:
        return {clause.key for clause in self.clauses if isinstance(clause, Meta)}

    @property
    def word_keys(self) -> set[str]:
        keys = set()
        for clause in self.clauses:
            if isinstance(clause, Node):
                keys |= {feature.key for each in clause.alternatives for feature in each}
            elif isinstance(clause, Comparison):
                keys |= {clause.left_key, clause.right_key}
        return keys
