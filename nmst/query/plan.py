"""A request as tables of numbers: in which order to bind its names, and what to test after each.

A name is bound in a *slot*. The pattern's names have the first slots, and the new names of each
`with` or `without` block share those after them.
"""

from dataclasses import dataclass, field

import numpy as np

from nmst.core.arrays import Array
from nmst.query.request import (
    Block,
    Clause,
    Comparison,
    Edge,
    Meta,
    Node,
    Position,
    Relation,
    Request,
    names_in,
)

# The kinds of test. The first three are those of `Position`.
ANCESTOR, JUST_BEFORE, BEFORE = map(int, Position)
ARC, EQUAL, UNEQUAL, WORD, SENTENCE = range(3, 8)


@dataclass(frozen=True)
class WordFilter:
    """What one name must satisfy by itself. It is worked out for all words at once."""

    name: str
    clauses: tuple[Node | Edge, ...]
    may_be_root: bool


@dataclass
class Plan:
    names: list[str]  # of the pattern, in order of first mention
    slots: list[int] = field(default_factory=list)  # of those names
    slot_count: int = 0
    # What the tests refer to, by index.
    word_filters: list[WordFilter] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    compared_keys: list[str] = field(default_factory=list)
    metas: list[Meta] = field(default_factory=list)
    # Rows of: kind, left slot, right slot, index. A comparison's keys are at index and index + 1.
    tests: list[tuple[int, int, int, int]] = field(default_factory=list)
    # Rows of: word filter, first test, last test + 1. A block has one step for the tests that need
    # none of its new names, and then one for each such name.
    steps: list[tuple[int, int, int]] = field(default_factory=list)
    # Rows of: first step, first slot, last slot + 1, whether it is negated. The pattern is first.
    blocks: list[tuple[int, int, int, int]] = field(default_factory=list)

    @classmethod
    def of(cls, request: Request) -> "Plan":
        plan = cls(request.pattern.names)
        bound = plan._add_block(request.pattern, [])
        plan.slots = [bound.index(name) for name in plan.names]
        for block in request.filters:
            plan._add_block(block, bound)
        return plan

    def tables(self) -> tuple[Array, Array, Array]:
        tests = np.array(self.tests, np.int64).reshape(-1, 4)
        return np.array(self.blocks, np.int64), np.array(self.steps, np.int64), tests

    def _add_block(self, block: Block, outer: list[str]) -> list[str]:
        """Gives the name in each slot."""
        bound = _binding_order(block, outer)
        self.slot_count = max(self.slot_count, len(bound))
        self.blocks.append((len(self.steps), len(outer), len(bound), block.negated))

        first_test = len(self.tests)
        for name in block.names:
            if name in outer:
                slot, word_filter = bound.index(name), self._add_word_filter(name, block, True)
                self.tests.append((WORD, slot, slot, word_filter))
        self._add_tests(block, bound, range(-1, len(outer)))
        self.steps.append((0, first_test, len(self.tests)))

        for slot, name in enumerate(bound[len(outer) :], len(outer)):
            heads_an_edge = any(isinstance(c, Edge) and c.head == name for c in block.clauses)
            word_filter = self._add_word_filter(name, block, heads_an_edge)
            first_test = len(self.tests)
            self._add_tests(block, bound, range(slot, slot + 1))
            self.steps.append((word_filter, first_test, len(self.tests)))
        return bound

    def _add_word_filter(self, name: str, block: Block, may_be_root: bool) -> int:
        own = [c for c in block.clauses if isinstance(c, Node | Edge) and name in names_in(c)]
        self.word_filters.append(WordFilter(name, tuple(own), may_be_root))
        return len(self.word_filters) - 1

    def _add_tests(self, block: Block, bound: list[str], last_slots: range) -> None:
        """For the clauses whose last name to be bound is in one of `last_slots`."""
        for clause in block.clauses:
            slots = [bound.index(name) for name in names_in(clause)]
            if max(slots, default=-1) in last_slots:
                self._add_test(clause, slots)

    def _add_test(self, clause: Clause, slots: list[int]) -> None:
        if isinstance(clause, Meta):
            self.tests.append((SENTENCE, 0, 0, len(self.metas)))
            self.metas.append(clause)
        elif isinstance(clause, Relation):
            self.tests.append((clause.position, slots[0], slots[1], 0))
        elif isinstance(clause, Comparison):
            kind = EQUAL if clause.equal else UNEQUAL
            self.tests.append((kind, slots[0], slots[1], len(self.compared_keys)))
            self.compared_keys += [clause.left_key, clause.right_key]
        elif isinstance(clause, Edge) and len(slots) == 2:
            self.tests.append((ARC, slots[0], slots[1], len(self.edges)))
            self.edges.append(clause)


def _binding_order(block: Block, outer: list[str]) -> list[str]:
    """Each time, the name that is tied most tightly to those before it."""
    bound, waiting = list(outer), [name for name in block.names if name not in outer]

    def ties(name: str) -> tuple[int, int]:
        own = [c for c in block.clauses if name in names_in(c)]
        closed = [c for c in own if {*names_in(c)} <= {name, *bound}]
        tight = [c for c in closed if len(names_in(c)) == 2 and _leaves_few_words(c)]
        return len(tight), len(closed)

    while waiting:
        bound.append(max(waiting, key=ties))
        waiting.remove(bound[-1])
    return bound


def _leaves_few_words(clause: Clause) -> bool:
    is_next = isinstance(clause, Relation) and clause.position == Position.JUST_BEFORE
    return is_next or isinstance(clause, Edge)
