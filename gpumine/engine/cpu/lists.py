"""Finding a node's children where its items are occurrence lists, and laying them out in turn."""

from typing import Any

from gpumine.engine.cpu.workspace import BITS, DONE, LISTED, LISTS
from gpumine.engine.gaps import fill_plan
from gpumine.engine.jit import helper
from gpumine.engine.root import compiled_prefers_bitmaps
from gpumine.engine.simd import prefetch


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
def deliver(work: Any, data: Any, parent: Any, rows: Any, columns: int, above: int, min_score: int) -> Any:
    """Measure every rank over `above` in some rows, and append those that pass, in rank order.

    Gives the end of the new entries and the number of sightings, which `lay_out` reads again.
    """
    sightings, counters, entries = work.sightings, work.counters, work.entries
    seen, span = 0, data.times[rows[columns - 1]] - data.times[rows[0]]
    whole = span <= data.period
    for column in range(columns):
        row, soon, later = rows[column], rows[min(column + 8, columns - 1)], rows[min(column + 20, columns - 1)]
        prefetch(data.offsets, later)
        prefetch(data.ranks, data.offsets[soon])
        prefetch(data.ranks, data.offsets[soon + 1])
        if not whole:
            prefetch(data.times, later)
            work.times[column] = data.times[row]
        for at in range(data.offsets[row], data.offsets[row + 1]):
            rank = data.ranks[at]
            sightings[seen].rank, sightings[seen].column = rank, column
            seen += rank > above
    touched = 0
    for at in range(seen):
        work.touched[touched] = rank = sightings[at].rank
        counter = counters[rank]
        known = counter.support > 0
        touched += 1 - known
        counter.support += 1
        if not whole:
            now = work.times[sightings[at].column]
            counter.score += known & (now - counter.last <= data.period)
            counter.last = now
    end = parent.end
    for at in range(touched):
        rank = work.touched[at]
        counter = counters[rank]
        support, score = counter.support, counter.support - 1 if whole else counter.score
        counter.support, counter.score, counter.last = 0, 0, -1
        # A rank in every row that the parent doesn't list is already part of the itemset.
        if score >= min_score and (support < columns or _lists(entries, parent, rank)):
            entries[end].slot, entries[end].support, entries[end].score = rank, support, score
            end += 1
    sort_entries(entries, parent.end, end, 0)
    return end, seen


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
        entries[index].start = events
        events += entries[index].support
    packed = compiled_prefers_bitmaps(count, columns, events)
    words = (columns + 511) // 512 * 8
    if packed and (count + 1) * words > len(matrix.bits):
        return BITS
    if not packed and node.lists + events > len(work.lists):
        return LISTS

    # While this runs, a counter's `last` says where its rank's next sighting goes.
    for index in range(count):
        entry = entries[node.begin + index]
        counters[entry.slot].last = index if packed else node.lists + entry.start
    if packed:
        for at in range((count + 1) * words):
            matrix.bits[at] = 0
        for at in range(seen):
            slot, column = counters[work.sightings[at].rank].last, work.sightings[at].column
            matrix.bits[(count if slot < 0 else slot) * words + (column >> 6)] |= 1 << (column & 63)
        for column in range(columns):
            matrix.rows[column] = rows[column]
        for at in range(words):
            work.stack[at] = -1
        fill_plan(matrix.plan, work.times, columns, data.times[rows[columns - 1]] - data.times[rows[0]], data.period)
    else:
        for at in range(seen):
            counter = counters[work.sightings[at].rank]
            if counter.last >= 0:
                work.lists[counter.last] = rows[work.sightings[at].column]
                counter.last += 1
    for index in range(count):
        entry = entries[node.begin + index]
        counters[entry.slot].last = -1
        if packed:
            matrix.items[index], entry.slot = data.items[entry.slot], index
    node.level, node.lists_end = 0 if packed else LISTED, node.lists + events
    return DONE
