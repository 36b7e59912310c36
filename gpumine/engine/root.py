"""The root of the search tree: the items worth searching, laid out once for every thread."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpumine.engine.gaps import Plan, empty_plan
from gpumine.engine.jit import helper
from gpumine.engine.layout import empty_block, measure_items, pack, transpose
from gpumine.engine.memory import empty
from gpumine.engine.query import ALL, HEAD, MAXIMAL, NO_GROUPS, Groups, Problem, Query, Transactions
from gpumine.engine.simd import BLOCK, HALVES, aligned

# A child of a node. `slot` is its row in the bit matrix or, under occurrence lists, its rank;
# `start` is where its list begins.
ENTRY = np.dtype([(name, np.int32) for name in ("slot", "support", "score", "start")])


class Matrix(NamedTuple):
    """Bitmaps of some items over some transactions."""

    bits: np.ndarray
    items: np.ndarray  # the item of each bitmap
    rows: np.ndarray  # the transaction of each column
    plan: Plan


class Lists(NamedTuple):
    """The transactions with falling ranks for items, and the rows in which each rank occurs."""

    times: np.ndarray
    offsets: np.ndarray
    ranks: np.ndarray
    items: np.ndarray  # the item of each rank
    occurrences: np.ndarray
    period: int


def empty_matrix(items: int, columns: int, words: int) -> Matrix:
    return Matrix(aligned(words), np.empty(items, np.int32), np.empty(columns, np.int32), empty_plan(columns))


def prefers_bitmaps(items: int, columns: int, events: int) -> bool:
    """Whether to AND every pair of items rather than deliver occurrences.

    The first costs in proportion to the matrix and the second to the square of its density, so a
    fixed density divides them; short columns are favoured since a list has fixed costs too.
    This also bounds a matrix by a multiple of its events.
    """
    return items * columns <= 20 * events + 200 * items


compiled_prefers_bitmaps = helper(prefers_bitmaps)


class Root:
    """The itemset `problem.containing` and its children, ranked by rising support."""

    def __init__(self, problem: Problem, query: Query) -> None:
        data = problem.data
        self.problem = problem
        span = int(data.times[-1] - data.times[0]) if len(data.times) else 0
        self.period = span if problem.period is None else min(problem.period, span)
        self.rows = rows_with(data, problem.containing)
        support, score = np.zeros((2, data.n_items), np.int32)
        if len(self.rows):
            measures = (support, score, np.empty(data.n_items, np.int64))
            measure_items(data, self.rows, self.period, empty_block(data.n_items), measures)
        self._times = data.times[self.rows] if problem.containing else data.times
        self.score = int(np.count_nonzero(self._times[1:] - self._times[:-1] <= self.period))
        self.exists = len(self.rows) > 0 and self.score >= query.min_score
        everywhere = support == len(self.rows)
        kept = np.flatnonzero((score >= query.min_score) & (support > 0) & ~everywhere)
        self.items = kept[np.argsort(support[kept], kind="stable")].astype(np.int32)
        self.entries = np.zeros(len(kept), ENTRY)
        self.entries["slot"] = np.arange(len(kept))
        self.entries["support"], self.entries["score"] = support[self.items], score[self.items]
        self.entries["start"][1:] = np.cumsum(support[self.items[:-1]])
        self.events = int(support[kept].sum())
        self.dense = prefers_bitmaps(len(kept), len(self.rows), self.events)

        common = np.flatnonzero(everywhere)
        optional = np.array([query.kind == ALL and i not in problem.containing for i in common], bool)
        self.codes = (2 * common + optional).astype(np.int32)
        self.optional = int(optional.sum())
        self.required = len(common) - self.optional

    def own_group(self, query: Query) -> Groups:
        """Report the root itself. It never changes in frequency, so it has no milestones."""
        support = len(self.rows)
        extended = query.kind == MAXIMAL and len(self.entries) > 0
        if not self.exists or extended or self.problem.shift or not wanted(query, support, self.score):
            return NO_GROUPS
        return Groups(np.array([(support, self.score, 0, self.required, self.optional)], HEAD), self.codes)

    @property
    def best_score(self) -> int:
        """The highest score of any itemset in the tree."""
        return self.score if len(self.codes) else int(self.entries["score"].max(initial=0))

    @property
    def words(self) -> int:
        return -(-len(self.rows) // BLOCK) * BLOCK // 64

    @cached_property
    def matrix(self) -> Matrix:
        bits = aligned(len(self.items) * self.words)
        matrix = Matrix(bits, self.items, self.rows, empty_plan(len(self.rows)))
        pack(self.problem.data, self._times, self._ranks(), self.period, matrix)
        return matrix

    @cached_property
    def lists(self) -> Lists:
        data = self.problem.data
        ranks, occurrences = empty(self.events + HALVES, np.int32), empty(self.events, np.int32)
        lists = Lists(data.times, np.zeros_like(data.offsets), ranks, self.items, occurrences, self.period)
        transpose(data, self.rows, (self._ranks(), self.entries["start"].copy()), empty_block(data.n_items), lists)
        return lists

    def _ranks(self) -> np.ndarray:
        ranks = np.full(self.problem.data.n_items, len(self.items), np.int32)
        ranks[self.items] = self.entries["slot"]
        return ranks


def wanted(query: Query, support: int, score: int) -> bool:
    """Apply the filters on measures, none of which says anything about a descendant but `floor`."""
    return query.floor <= score < query.below and (query.full == 0 or score == support - 1)


compiled_wanted = helper(wanted)


def rows_with(data: Transactions, items: tuple[int, ...]) -> np.ndarray:
    """List the transactions that hold all of some distinct items."""
    if not items:
        return np.arange(len(data.times), dtype=np.int32)
    named = np.zeros(data.n_items, bool)
    named[list(items)] = True
    rows = np.searchsorted(data.offsets, np.flatnonzero(named[data.items]), "right") - 1
    return np.flatnonzero(np.bincount(rows) == len(items)).astype(np.int32)
