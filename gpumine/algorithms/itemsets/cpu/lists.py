"""LCM's occurrence deliver: one pass over a node's transactions counts its candidates, and a second lists theirs."""

import numpy as np

from gpumine.algorithms.itemsets.cpu.criteria import Criteria, has_neighbours, is_measured, score_deliveries
from gpumine.algorithms.itemsets.cpu.workspace import BITS, LISTED, LISTS, OK, Frame, Workspace
from gpumine.algorithms.itemsets.measures.gaps import fill_plan
from gpumine.algorithms.itemsets.query import ALL, Query
from gpumine.algorithms.itemsets.root import Lists, compiled_prefers_bitmaps
from gpumine.native.jit import helper
from gpumine.native.simd import INT32_LANES, compiled_words_for, exceeding, load, prefetch, splat, store, trailing_zeros

BY_SLOT, BY_SUPPORT = 0, 1 << 32  # weights for `sort_entries`
_OFFSETS_AHEAD, _RANKS_AHEAD = 40, 16  # rows, for prefetching


@helper
def sort_entries(entries: np.ndarray, start: int, stop: int, weight: int) -> None:
    """Shell-sort entries by weight * support + slot. Most calls get a few, nearly in order."""
    gap = 1
    while 9 * gap < stop - start:
        gap = 3 * gap + 1
    while gap:
        for index in range(start + gap, stop):
            slot, support, ps = entries[index].slot, entries[index].support, entries[index].ps
            key, at = weight * support + slot, index
            while at - gap >= start and weight * entries[at - gap].support + entries[at - gap].slot > key:
                entries[at] = entries[at - gap]
                at -= gap
            entries[at].slot, entries[at].support, entries[at].ps = slot, support, ps
        gap //= 3


@helper
def deliver(
    work: Workspace, data: Lists, query: Query, criteria: Criteria | None, parent: Frame, node: Frame, rows: np.ndarray
) -> int:
    """Give a node the siblings that pass in its `rows`. Gives how many deliveries are left for `lay_out`."""
    counters, entries, progress = work.counters, work.entries, work.progress[0]
    own, columns = entries[parent.at].slot, entries[parent.at].support
    delivered = _copy_ranks(work, data, rows, columns, own if query.kind == ALL else -1)
    base = progress.count_base  # counts start from a base that rises with each node, so they never need clearing
    frequent, kept = _keep_frequent(work, delivered, base, base + query.min_ps + 1)
    progress.count_base += columns
    progress.effort += 8 * columns + 2 * delivered + 4 * kept
    all_periodic = data.times[rows[columns - 1]] - data.times[rows[0]] <= data.period
    for column in range(columns if frequent and not all_periodic else 0):
        work.times[column] = data.times[rows[column]]
    if is_measured(criteria):
        score_deliveries(criteria, work, rows, frequent, kept)
    elif frequent and not all_periodic:
        _count_periodic_gaps(work, data, columns, frequent, kept)
    end = node.begin
    for at in range(frequent):
        rank = work.frequent[at]
        support = work.counts[rank] - base
        ps = support - 1 if all_periodic and not is_measured(criteria) else counters[rank].ps
        counters[rank].place = -1
        # A rank that passes, but that the parent doesn't list, is already part of the itemset or no neighbour.
        plainly_new = support < columns and not has_neighbours(criteria)
        if ps >= query.min_ps and (plainly_new or (rank != own and _is_sibling(entries, parent, rank))):
            entries[end].slot, entries[end].support, entries[end].ps = rank, support, ps
            end += 1
    node.end = end
    if query.kind != ALL:
        sort_entries(entries, node.begin, end, BY_SLOT)
        while node.first < end and entries[node.first].slot < own:
            node.first += 1
    return kept


@helper
def _count_periodic_gaps(work: Workspace, data: Lists, columns: int, frequent: int, deliveries: int) -> None:
    for at in range(frequent):  # a first occurrence will seem periodic
        counter = work.counters[work.frequent[at]]
        counter.ps, counter.previous_time = -1, work.times[columns - 1]
    for at in range(deliveries):
        counter, now = work.counters[work.delivered_ranks[at]], work.times[work.delivered_columns[at]]
        counter.ps += now - counter.previous_time <= data.period
        counter.previous_time = now


@helper
def _copy_ranks(work: Workspace, data: Lists, rows: np.ndarray, columns: int, above: int) -> int:
    """Copy out the ranks over `above`, which begin their rows, each with its column."""
    delivered = 0
    for column in range(columns):
        prefetch(data.offsets, rows[min(column + _OFFSETS_AHEAD, columns - 1)])
        prefetch(data.ranks, data.offsets[rows[min(column + _RANKS_AHEAD, columns - 1)]])
        at, stop = data.offsets[rows[column]], data.offsets[rows[column] + 1]
        taken = INT32_LANES
        while taken == INT32_LANES:
            ranks = load(data.ranks, at)
            store(work.delivered_ranks, delivered, ranks)
            store(work.delivered_columns, delivered, splat(column << 32 | column))
            taken = min(trailing_zeros(~exceeding(ranks, above)), stop - at)
            delivered, at = delivered + taken, at + INT32_LANES
    return delivered


@helper
def _keep_frequent(work: Workspace, delivered: int, base: int, enough: int) -> tuple[int, int]:
    """List the ranks whose count reaches `enough`, and drop the deliveries of the rest."""
    counts, ranks, columns = work.counts, work.delivered_ranks, work.delivered_columns
    frequent = kept = 0
    for at in range(delivered):
        rank = ranks[at]
        counts[rank] = count = max(counts[rank], base) + 1
        if count == enough:
            work.frequent[frequent] = rank
            frequent += 1
    if not frequent:
        return 0, 0
    for start in range(0, delivered, 64):  # a word of flags at a time, so that no lookup waits for a move
        passing = 0
        for at in range(start, min(start + 64, delivered)):
            passing |= (counts[ranks[at]] >= enough) << (at - start)
        while passing:
            at = start + trailing_zeros(passing)
            passing &= passing - 1
            ranks[kept], columns[kept] = ranks[at], columns[at]
            kept += 1
    return frequent, kept


@helper
def _is_sibling(entries: np.ndarray, frame: Frame, rank: int) -> bool:
    low, high = frame.begin, frame.end
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if entries[middle].slot <= rank else (low, middle)
    return bool(entries[low].slot == rank)


@helper
def lay_out(work: Workspace, data: Lists, node: Frame, rows: np.ndarray, columns: int, delivered: int) -> int:
    """Give the entries of the node just delivered their own lists, or bitmaps over its rows."""
    entries, counters, matrix = work.entries, work.counters, work.matrix
    count, events = node.end - node.begin, 0
    for index in range(node.begin, node.end):
        events += entries[index].support
    packed = compiled_prefers_bitmaps(count, columns, events)
    words = compiled_words_for(columns)
    if packed and (count + 1) * words > len(matrix.bits):
        return BITS
    if not packed and node.lists + events > len(work.lists):
        return LISTS
    if not packed:
        sort_entries(entries, node.begin, node.end, BY_SLOT)

    # A counter's `place` says where its rank's next delivery goes, or is -1 for nowhere.
    start = 0
    for index in range(count):
        entry = entries[node.begin + index]
        entry.start, start = start, start + entry.support
        counters[entry.slot].place = index if packed else node.lists + entry.start
        if packed:
            matrix.items[index], entry.slot = data.items[entry.slot], index
    if packed:
        for at in range((count + 1) * words):
            matrix.bits[at] = 0
        for at in range(delivered):
            slot, column = counters[work.delivered_ranks[at]].place, work.delivered_columns[at]
            matrix.bits[(count if slot < 0 else slot) * words + (column >> 6)] |= 1 << (column & 63)
        for column in range(columns):
            matrix.rows[column] = rows[column]
        for at in range(words):
            work.stack[at] = -1
        fill_plan(matrix.plan, work.times, columns, data.times[rows[columns - 1]] - data.times[rows[0]], data.period)
    else:
        for at in range(delivered):
            counter = counters[work.delivered_ranks[at]]
            if counter.place >= 0:
                work.lists[counter.place] = rows[work.delivered_columns[at]]
                counter.place += 1
    node.bitmap, node.lists_end = 0 if packed else LISTED, node.lists + events
    return OK
