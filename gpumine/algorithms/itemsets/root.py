"""The root of the search tree: the items worth searching, laid out once for every thread."""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from gpumine.algorithms.itemsets.items import ItemSupports
from gpumine.algorithms.itemsets.layout import empty_block, make_plan, pack, transpose
from gpumine.algorithms.itemsets.measure import KEEP
from gpumine.algorithms.itemsets.measures.gaps import Plan, empty_plan
from gpumine.algorithms.itemsets.query import ALL, CLOSED, HEAD, MAXIMAL, NO_GROUPS, Groups, Query
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.native.jit import helper
from gpumine.native.memory import empty
from gpumine.native.simd import INT32_LANES, aligned, words_for


class Entry(Protocol):
    """A child of a node."""

    slot: int  # numbers its bitmap or, with occurrence lists, is its rank
    support: int
    ps: int  # only a lower bound when counting, and an upper one for an earlier sibling
    start: int  # where its list begins


ENTRY = np.dtype([(name, np.int32) for name in Entry.__annotations__])

_BITS_PER_EVENT = 20
_LIST_OVERHEAD = 200  # of each item, in bits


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
    return Matrix(empty(words, np.int64), np.empty(items, np.int32), np.empty(columns, np.int32), empty_plan(columns))


def prefers_bitmaps(items: int, columns: int, events: int) -> bool:
    """Whether to AND every pair of items rather than deliver occurrences.

    The first costs in proportion to the matrix and the second to the square of its density, so a
    fixed density divides them; short columns are favoured since a list has fixed costs too.
    This also bounds a matrix by a multiple of its events.
    """
    return items * columns <= _BITS_PER_EVENT * events + _LIST_OVERHEAD * items


compiled_prefers_bitmaps = helper(prefers_bitmaps)


class Root:
    """The itemset `problem.containing` and its children, ranked by rising support."""

    def __init__(self, singles: ItemSupports, query: Query) -> None:
        self.singles, self.problem, self.rows = singles, singles.problem, singles.rows
        support, ps = singles.support, singles.ps
        everywhere = (support == len(self.rows)) & (support > 0) & (ps >= 0)
        if self.problem.neighbours is not None:  # then an item in every row may still exclude others
            everywhere &= np.isin(np.arange(len(support)), self.problem.containing)
        kept = np.flatnonzero((ps >= query.min_ps) & (support > 0) & ~everywhere)
        self.items = np.sort(support[kept].astype(np.int64) << 32 | kept).astype(np.int32)  # by support, then item
        self.entries = np.zeros(len(kept), ENTRY)
        self.entries["slot"], self.entries["ps"] = np.arange(len(kept)), ps[self.items]
        self.entries["support"] = rising = support[self.items]
        ends = rising.cumsum()
        self.entries["start"], self.events = ends - rising, int(ends[-1]) if len(ends) else 0
        self.dense = prefers_bitmaps(len(kept), len(self.rows), self.events)

        common = everywhere.nonzero()[0].tolist()
        optional = [query.kind == ALL and item not in self.problem.containing for item in common]
        self.codes = np.array([2 * item + free for item, free in zip(common, optional, strict=True)], np.int32)
        self.optional = sum(optional)
        self.required = len(common) - self.optional

    def own_group(self, query: Query) -> Groups:
        """Report the root itself, which has some items. It never changes in frequency, so it has no milestones."""
        if self.problem.change or (query.kind == MAXIMAL and len(self.entries)):
            return NO_GROUPS
        item, support = self.codes[0] >> 1, len(self.rows)
        ps, extended = int(self.singles.ps[item]), query.kind == CLOSED and support in self.entries["support"]
        if ps < query.min_ps or extended or self.singles.verdicts[item] != KEEP or not wanted(query, support, ps):
            return NO_GROUPS
        return Groups(np.array([(support, ps, 0, self.required, self.optional)], HEAD), self.codes)

    @property
    def words(self) -> int:
        return words_for(len(self.rows))

    @cached_property
    def matrix(self) -> Matrix:
        bits = aligned(len(self.items) * self.words)
        matrix = Matrix(bits, self.items, self.rows, empty_plan(len(self.rows)))
        pack(self.problem.data, self.singles.times, self._ranks(), self.singles.period, matrix)
        return matrix

    @cached_property
    def plan(self) -> Plan:
        """The matrix's plan alone, for a GPU, which packs the bits itself."""
        plan = empty_plan(len(self.rows))
        make_plan(plan, self.singles.times, self.singles.period)
        return plan

    @cached_property
    def lists(self) -> Lists:
        data = self.problem.data
        ranks, occurrences = empty(self.events + INT32_LANES, np.int32), empty(self.events, np.int32)
        lists = Lists(data.times, np.zeros_like(data.offsets), ranks, self.items, occurrences, self.singles.period)
        starts = self.entries["start"]
        ranking = self._ranks(), starts.copy(), starts.copy(), empty(len(data.times), np.int32)
        transpose(data, self.rows, ranking, empty_block(data.n_items), lists)
        return lists

    def _ranks(self) -> np.ndarray:
        ranks = np.full(self.problem.data.n_items, len(self.items), np.int32)
        ranks[self.items] = self.entries["slot"]
        return ranks


def wanted(query: Query, support: int, ps: int) -> bool:
    """Apply the filters on measures, none of which says anything about a descendant but `floor`."""
    return query.floor <= ps < query.below and (query.full == 0 or ps == support - 1)


compiled_wanted = helper(wanted)


@helper
def worth_of(query: Query, length: int, ps: int) -> int:
    return (min(length, query.max_length) - 1) * (ps + query.bias)


def only_counts(query: Query) -> bool:
    """Whether it matters only that an itemset passes, and not what it measures."""
    return not (query.listing or query.full or query.floor or query.below < UNLIMITED)


compiled_only_counts = helper(only_counts)
