"""Finding a node's children where its items are occurrence lists, and laying them out in turn."""

from typing import Any

from gpumine.algorithms.itemsets.cpu.workspace import BITS, DONE, LISTED, LISTS
from gpumine.algorithms.itemsets.measures.gaps import fill_plan
from gpumine.algorithms.itemsets.query import ALL
from gpumine.algorithms.itemsets.root import compiled_prefers_bitmaps
from gpumine.native.jit import helper
from gpumine.native.simd import HALVES, compiled_words_for, exceeding, load, prefetch, splat, store, trailing_zeros


@helper
def sort_entries(entries: Any, start: int, stop: int, weight: int) -> None:
    """Shell-sort entries by weight * support + slot. Most calls get a few, nearly in order."""
    gap = 1
    while 9 * gap < stop - start:
        gap = 3 * gap + 1
    while gap:
        for index in range(start + gap, stop):
            slot, support, score = entries[index].slot, entries[index].support, entries[index].score
            key, at = weight * support + slot, index
            while at - gap >= start and weight * entries[at - gap].support + entries[at - gap].slot > key:
                entries[at] = entries[at - gap]
                at -= gap
            entries[at].slot, entries[at].support, entries[at].score = slot, support, score
        gap //= 3


@helper
def deliver(work: Any, data: Any, query: Any, parent: Any, node: Any, rows: Any) -> int:
    """Give a node the siblings that pass in its `rows`. Gives how many sightings are left for `lay_out`."""
    counters, entries, progress = work.counters, work.entries, work.progress[0]
    own, columns = entries[parent.at].slot, entries[parent.at].support
    seen = _sight(work, data, rows, columns, own if query.kind == ALL else -1)
    base = progress.base  # counts start from a base that rises with each node, so they never need clearing
    frequent, kept = _keep_frequent(work, seen, base, base + query.min_score + 1)
    progress.base += columns
    progress.effort += 8 * columns + 2 * seen + 4 * kept
    whole = data.times[rows[columns - 1]] - data.times[rows[0]] <= data.period
    if frequent and not whole:
        _score(work, data, rows, columns, frequent, kept)
    end = node.begin
    for at in range(frequent):
        rank = work.frequent[at]
        support = work.counts[rank] - base
        score = support - 1 if whole else counters[rank].score
        counters[rank].last = -1
        # A rank in every row that the parent doesn't list is already part of the itemset.
        if score >= query.min_score and (support < columns or (rank != own and _lists(entries, parent, rank))):
            entries[end].slot, entries[end].support, entries[end].score = rank, support, score
            end += 1
    node.end = end
    if query.kind != ALL:
        sort_entries(entries, node.begin, end, 0)
        while node.first < end and entries[node.first].slot < own:
            node.first += 1
    return kept


@helper
def _score(work: Any, data: Any, rows: Any, columns: int, frequent: int, sightings: int) -> None:
    for column in range(columns):
        work.times[column] = data.times[rows[column]]
    for at in range(frequent):  # a first occurrence will seem periodic
        counter = work.counters[work.frequent[at]]
        counter.score, counter.last = -1, work.times[columns - 1]
    for at in range(sightings):
        counter, now = work.counters[work.seen_ranks[at]], work.times[work.seen_columns[at]]
        counter.score += now - counter.last <= data.period
        counter.last = now


@helper
def _sight(work: Any, data: Any, rows: Any, columns: int, above: int) -> int:
    """Copy out the ranks over `above`, which begin their rows, each with its column."""
    seen = 0
    for column in range(columns):
        prefetch(data.offsets, rows[min(column + 40, columns - 1)])
        prefetch(data.ranks, data.offsets[rows[min(column + 16, columns - 1)]])
        at, stop = data.offsets[rows[column]], data.offsets[rows[column] + 1]
        taken = HALVES
        while taken == HALVES:
            ranks = load(data.ranks, at)
            store(work.seen_ranks, seen, ranks)
            store(work.seen_columns, seen, splat(column << 32 | column))
            taken = min(trailing_zeros(~exceeding(ranks, above)), stop - at)
            seen, at = seen + taken, at + HALVES
    return seen


@helper
def _keep_frequent(work: Any, seen: int, base: int, enough: int) -> tuple[int, int]:
    """List the ranks whose count reaches `enough`, and drop the sightings of the rest."""
    counts, ranks, columns = work.counts, work.seen_ranks, work.seen_columns
    frequent = kept = 0
    for at in range(seen):
        work.frequent[frequent] = rank = ranks[at]
        counts[rank] = count = max(counts[rank], base) + 1
        frequent += count == enough
    for at in range(seen if frequent else 0):
        ranks[kept] = rank = ranks[at]
        columns[kept] = columns[at]
        kept += counts[rank] >= enough
    return frequent, kept


@helper
def _lists(entries: Any, frame: Any, rank: int) -> bool:
    low, high = frame.begin, frame.end
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if entries[middle].slot <= rank else (low, middle)
    return bool(entries[low].slot == rank)


@helper
def lay_out(work: Any, data: Any, node: Any, rows: Any, columns: int, seen: int) -> int:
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
        sort_entries(entries, node.begin, node.end, 0)

    # A counter's `last` now says where its rank's next sighting goes, or is -1 for nowhere.
    start = 0
    for index in range(count):
        entry = entries[node.begin + index]
        entry.start, start = start, start + entry.support
        counters[entry.slot].last = index if packed else node.lists + entry.start
        if packed:
            matrix.items[index], entry.slot = data.items[entry.slot], index
    if packed:
        for at in range((count + 1) * words):
            matrix.bits[at] = 0
        for at in range(seen):
            slot, column = counters[work.seen_ranks[at]].last, work.seen_columns[at]
            matrix.bits[(count if slot < 0 else slot) * words + (column >> 6)] |= 1 << (column & 63)
        for column in range(columns):
            matrix.rows[column] = rows[column]
        for at in range(words):
            work.stack[at] = -1
        fill_plan(matrix.plan, work.times, columns, data.times[rows[columns - 1]] - data.times[rows[0]], data.period)
    else:
        for at in range(seen):
            counter = counters[work.seen_ranks[at]]
            if counter.last >= 0:
                work.lists[counter.last] = rows[work.seen_columns[at]]
                counter.last += 1
    node.level, node.lists_end = 0 if packed else LISTED, node.lists + events
    return DONE
