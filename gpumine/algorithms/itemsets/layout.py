"""Passes over all the transactions: measuring the items, and laying them out as bitmaps or as lists.

Where a short row ends is a branch that the processor can't foresee, and it costs more than the
row's items. So rows are first copied into flat blocks, with a row number beside each item.
"""

from typing import TYPE_CHECKING

import numpy as np

from gpumine.algorithms.transactions import Transactions

if TYPE_CHECKING:
    from gpumine.algorithms.itemsets.root import Lists, Matrix

from gpumine.algorithms.itemsets.measures.gaps import Plan, fill_plan
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.simd import INT32_LANES, copy_short, splat, store

_BLOCK_ITEMS = 2048
_CACHED_ITEMS = 1 << 16


def empty_block(items: int) -> tuple[np.ndarray, np.ndarray]:
    """Allocate the items and rows of a block, with room for one more row of every item."""
    size = _BLOCK_ITEMS + items + INT32_LANES
    return np.empty(size, np.int32), np.empty(size, np.int32)


@helper
def _fill_block(data: Transactions, rows: np.ndarray, start: int, block: tuple[np.ndarray, ...]) -> tuple[int, int]:
    """Copy rows from number `start` on. Gives the number at which it stopped, and how many items it took."""
    items, row_of = block
    count = 0
    while start < len(rows) and count < _BLOCK_ITEMS:
        row = rows[start]
        length = data.offsets[row + 1] - data.offsets[row]
        copy_short(data.items[data.offsets[row] :], items[count:], length)
        for at in range(0, length, INT32_LANES):
            store(row_of, count + at, splat(row << 32 | row))
        start, count = start + 1, count + length
    return start, count


@kernel
def measure_items(
    transactions: Transactions,
    all_rows: np.ndarray,
    period: int,
    scratch: tuple[np.ndarray, ...],
    measures: tuple[np.ndarray, ...],
) -> None:
    """Give each item's support and ps in some rows."""
    data, rows, block, (support, ps, last) = spans(transactions), spans(all_rows), spans(scratch), spans(measures)
    latest = data.times[rows[len(rows) - 1]]
    all_periodic = latest - data.times[rows[0]] <= period
    for item in range(data.n_items):  # a first occurrence will seem periodic
        support[item], ps[item], last[item] = 0, -1, latest
    (items, row_of), start = block, 0
    while start < len(rows):
        start, count = _fill_block(data, rows, start, block)
        for at in range(count):
            support[items[at]] += 1
        if all_periodic:
            continue
        for at in range(count):
            item, now = items[at], data.times[row_of[at]]
            ps[item] += now - last[item] <= period
            last[item] = now
    if all_periodic:
        for item in range(data.n_items):
            ps[item] = support[item] - 1


@kernel
def make_plan(plan: Plan, times: np.ndarray, period: int) -> None:
    fill_plan(spans(plan), spans(times), len(times), times[-1] - times[0], period)


@kernel
def pack(data: Transactions, times: np.ndarray, ranks: np.ndarray, period: int, matrix: "Matrix") -> None:
    """Set the bitmaps of the ranked items, and plan how to measure them."""
    _, offsets, items, _ = spans(data)
    bits, kept, rows, plan = spans(matrix)
    fill_plan(plan, spans(times), len(rows), times[-1] - times[0], period)
    words = plan.shape[0].words
    gathered = np.zeros(len(kept) + 1, np.int64)  # one word of every bitmap, in the fastest cache
    for first in range(0, len(rows), 64):
        for bit in range(min(64, len(rows) - first)):
            row = rows[first + bit]
            for at in range(offsets[row], offsets[row + 1]):
                gathered[np.uint32(ranks[np.uint32(items[at])])] |= 1 << bit
        for rank in range(len(kept)):
            bits[rank * words + first // 64] = gathered[rank]
            gathered[rank] = 0


@kernel
def transpose(
    transactions: Transactions,
    all_rows: np.ndarray,
    ranking: tuple[np.ndarray, ...],
    scratch: tuple[np.ndarray, ...],
    lists: "Lists",
) -> None:
    """Write each rank's rows from its cursor on, and from those each row's ranks in falling order."""
    data, rows, block, out = spans(transactions), spans(all_rows), spans(scratch), spans(lists)
    (ranks, cursors, behind, places), (items, row_of) = spans(ranking), block
    start = used = sorted_up_to = 0
    while start < len(rows):
        stop, count = _fill_block(data, rows, start, block)
        kept = 0
        for at in range(count):
            items[kept] = rank = ranks[items[at]]
            row_of[kept] = row = row_of[at]
            kept += rank < len(cursors)
            out.offsets[row + 1] = used + kept
        for index in range(start, stop):  # empty rows still have an end of 0
            out.offsets[rows[index]] = places[rows[index]] = used
            out.offsets[rows[index] + 1] = used = max(used, out.offsets[rows[index] + 1])
        for at in range(kept):
            out.occurrences[cursors[items[at]]] = row_of[at]
            cursors[items[at]] += 1
        start = stop
        if start == len(rows) or used - sorted_up_to > max(_CACHED_ITEMS, 16 * len(cursors)):
            sorted_up_to = used
            for rank in range(len(cursors) - 1, -1, -1):
                for at in range(behind[rank], cursors[rank]):
                    out.ranks[places[out.occurrences[at]]] = rank
                    places[out.occurrences[at]] += 1
                behind[rank] = cursors[rank]
