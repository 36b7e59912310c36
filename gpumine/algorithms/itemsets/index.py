"""Measuring given itemsets in bulk: the second pass, over the rows that a search has found."""

from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.cpu.bitmaps import bit_count, conjoin
from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.itemsets.layout import make_plan
from gpumine.algorithms.itemsets.measure import LARGEST_GAP, SPELLS, STATE, Measure
from gpumine.algorithms.itemsets.measures.folds import Fold, over_bitmap, over_list
from gpumine.algorithms.itemsets.measures.gaps import Plan, empty_plan
from gpumine.algorithms.itemsets.query import Occurrences, Problem
from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.transactions import Transactions
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.memory import empty
from gpumine.native.simd import aligned, words_for

_LONG_GAPS = 8  # a long gap is this part of the longest allowed
_SPARE_WORDS = 1 << 22  # for the bitmaps of items so rare that a list would be smaller


class Index(NamedTuple):
    """Each item's occurrences. Common items have a bitmap, rare ones have a list, and some have both."""

    support: np.ndarray
    slots: np.ndarray  # of each item's bitmap, or -1
    bits: np.ndarray
    starts: np.ndarray  # of each item's list, or -1
    lists: np.ndarray
    all_rows: np.ndarray
    words: int


class Scratch(NamedTuple):
    bitmap: np.ndarray
    rows: np.ndarray


def index_of(data: Transactions, min_support: int) -> Index:
    """Index the items that have `min_support`."""
    support, words = supports(data), words_for(len(data.times))
    wanted = support >= max(min_support, 1)
    by_support = np.argsort(-support, kind="stable")[: wanted.sum()]
    mapped = by_support[: max(_SPARE_WORDS // words, np.count_nonzero(support > words))]
    slots = np.full(data.n_items, -1)
    slots[mapped] = np.arange(len(mapped))
    listed = max(words // 4, support[wanted & (slots < 0)].max(initial=0))  # so any without a list has a bitmap
    lengths = support * (wanted & (support <= listed))
    starts = np.where(lengths > 0, np.cumsum(lengths) - lengths, -1)
    all_rows = np.arange(len(data.times), dtype=np.int32)
    index = Index(support, slots, aligned(len(mapped) * words), starts, empty(lengths.sum(), np.int32), all_rows, words)
    _fill(data, index, starts.copy())
    return index


def scratch_for(index: Index) -> Scratch:
    return Scratch(aligned(index.words), np.empty(index.words, np.int32))


@kernel
def _fill(transactions: Transactions, arrays: Index, cursors: np.ndarray) -> None:
    data, index = spans(transactions), spans(arrays)
    for row in range(len(data.times)):
        for at in range(data.offsets[row], data.offsets[row + 1]):
            item = data.items[at]
            if index.slots[item] >= 0:
                index.bits[index.slots[item] * index.words + (row >> 6)] |= 1 << (row & 63)
            if index.starts[item] >= 0:
                index.lists[cursors[item]] = row
                cursors[item] += 1


@helper
def locate(index: Index, scratch: Scratch, items: np.ndarray, length: int) -> Occurrences:
    """Find the transactions that hold the first `length` of `items`, which is at least one."""
    rarest, words = items[0], index.words
    for at in range(1, length):
        rarest = items[at] if index.support[items[at]] < index.support[rarest] else rarest
    if index.starts[rarest] < 0:  # so the commoner ones have bitmaps too
        bitmap = index.bits[index.slots[rarest] * words :]
        for at in range(length):
            if items[at] != rarest:
                conjoin(scratch.bitmap, bitmap, index.bits[index.slots[items[at]] * words :], words)
                bitmap = scratch.bitmap
        return Occurrences(False, index.all_rows, bitmap, words, bit_count(bitmap, words))
    rows, support = index.lists[index.starts[rarest] :], index.support[rarest]
    for at in range(length):
        if items[at] != rarest:
            support, rows = _keep_rows(index, items[at], rows, support, scratch.rows), scratch.rows
    return Occurrences(True, rows, scratch.bitmap, words, support)


@helper
def _keep_rows(index: Index, item: int, rows: np.ndarray, count: int, kept_rows: np.ndarray) -> int:
    kept, place, last = 0, index.starts[item], index.starts[item] + index.support[item] - 1
    for at in range(count):
        kept_rows[kept] = row = rows[at]
        if index.slots[item] >= 0:
            kept += index.bits[index.slots[item] * index.words + (row >> 6)] >> (row & 63) & 1
        else:
            while place < last and index.lists[place] < row:
                place += 1
            kept += index.lists[place] == row
    return kept


def supports_of(index: Index, itemsets: Rows) -> np.ndarray:
    found = np.empty(itemsets.count, np.int64)
    _count(index, scratch_for(index), itemsets.offsets, itemsets.items, found)
    return found


@kernel
def _count(index: Index, scratch: Scratch, offsets: np.ndarray, items: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(found)):
        length = offsets[row + 1] - offsets[row]
        found[row] = locate(spans(index), spans(scratch), spans(items)[offsets[row] :], length).support


class Measurer:
    """Works out one measure for any itemsets of indexed items. No piece has a gap above `period`."""

    def __init__(self, problem: Problem, index: Index, measure: Measure, period: int) -> None:
        data = problem.data
        self._index, self._fold = index, Fold(measure, data.times, problem.ends)
        self._plan = empty_plan(len(data.times))
        make_plan(self._plan, data.times, min(period, int(data.times[-1] - data.times[0])))

    def values(self, itemsets: Rows) -> np.ndarray:
        return self(itemsets)[0]

    def __call__(self, itemsets: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Give each itemset's value, and any spells as rows of first row, last row and occurrences."""
        measure, values = self._fold.measure, np.empty(itemsets.count, np.int64)
        wanted = measure.measure == SPELLS
        room = 3 * (int(itemsets.support.sum()) // measure.min_occurrences + 1) if wanted else 0
        fold = self._fold._replace(spells=np.empty(room, np.int32))
        scratch = scratch_for(self._index), np.empty(1, STATE)
        _fold_all(self._index, fold, self._plan, scratch, itemsets.offsets, itemsets.items, values)
        return values, fold.spells[: 3 * values.sum() * wanted].reshape(-1, 3)


@kernel
def _fold_all(
    arrays: Index,
    whole: Fold,
    plan: Plan,
    memory: tuple[Scratch, np.ndarray],
    offsets: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
) -> None:
    index, fold, (scratch, states) = spans(arrays), spans(whole), spans(memory)
    for row in range(len(values)):
        own = locate(index, scratch, spans(items)[offsets[row] :], offsets[row + 1] - offsets[row])
        if own.listed:
            over_list(fold, states[0], own.rows, own.support)
        else:
            over_bitmap(fold, states[0], spans(plan), own.rows, own.bitmap, own.bitmap)
        values[row] = states[0].value
        if len(fold.spells):
            fold = Fold(fold.measure, fold.times, fold.ends, fold.spells[3 * values[row] :])


class LargestGaps:
    """Gives each itemset's largest gap, which is at most the period of `problem`'s measure.

    A fold sees only the gaps between pieces, and the longer those may be, the fewer there are. So it first looks only
    for long gaps, which most itemsets have, and then again at the others.
    """

    def __init__(self, problem: Problem, index: Index) -> None:
        measure = Measure(LARGEST_GAP, since=problem.measure.since)
        gaps = np.diff(problem.data.times, prepend=measure.since)
        self._least = 0 if len(problem.ends.since) else int(gaps.max())  # the database's own, which every itemset has
        self._long = max(self._least, (problem.period or 0) // _LONG_GAPS)
        self._coarsely, self._finely = (Measurer(problem, index, measure, each) for each in (self._long, self._least))

    def __call__(self, itemsets: Rows) -> np.ndarray:
        values = self._coarsely.values(itemsets)
        unsure = np.flatnonzero(values < self._long)
        values[unsure] = np.maximum(self._finely.values(order.take(itemsets, unsure)), self._least)
        return values
