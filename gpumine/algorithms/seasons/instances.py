"""Instances of events, cut at granule borders and put in order."""

from typing import NamedTuple

import numpy as np

from gpumine.algorithms.transactions import Transactions
from gpumine.native.jit import helper, kernel, spans


class Stretches(NamedTuple):
    """Intervals of events, before they are cut into granules."""

    starts: np.ndarray
    ends: np.ndarray
    events: np.ndarray


class Instances(NamedTuple):
    """Those of granule g are `bounds[g]:bounds[g + 1]`: by start, then longer first, then by event."""

    starts: np.ndarray
    ends: np.ndarray
    events: np.ndarray
    bounds: np.ndarray


def runs(data: Transactions, lasts_until: np.ndarray, event_of: np.ndarray) -> Stretches:
    """Join each item's readings into runs. A reading lasts from its time until `lasts_until`."""

    def fill(room: int) -> tuple[int, Stretches]:
        out = Stretches(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int32))
        return _runs(data, lasts_until, event_of, np.zeros(data.n_items, np.int64), np.full(data.n_items, -2), out), out

    return fill(fill(0)[0])[1]  # with no room, they are only counted


@kernel
def _runs(
    data: Transactions,
    lasts_until: np.ndarray,
    event_of: np.ndarray,
    open_run: np.ndarray,
    last_row: np.ndarray,
    out: tuple[np.ndarray, ...],
) -> int:
    times, offsets, items, _ = spans(data)
    starts, ends, events = spans(out)
    count = 0
    for row in range(len(times)):
        previous = row - 1 if row and lasts_until[row - 1] == times[row] else -1
        for at in range(offsets[row], offsets[row + 1]):
            item = np.uint32(items[at])
            fresh = last_row[item] != previous
            open_run[item] = run = count if fresh else open_run[item]
            last_row[item] = row
            count += fresh
            if len(events):
                starts[run] = times[row] if fresh else starts[run]
                ends[run], events[run] = lasts_until[row], event_of[item]
    return count


def locate(intervals: Stretches, borders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the first and last granule that each interval touches."""
    first, last = np.empty((2, len(intervals.events)), np.int32)
    _locate((intervals.starts, intervals.ends, borders, first, last))
    return first, last


@helper
def _granule(borders: np.ndarray, time: int, guess: int) -> int:
    low, high = guess, guess + 1
    while borders[low] > time:  # gallop, since most times lie near the one before
        low, high = max(0, 3 * low - 2 * high), low
    while high < len(borders) - 1 and borders[high] <= time:
        low, high = high, min(len(borders) - 1, 3 * high - 2 * low)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if borders[middle] <= time else (low, middle)
    return low


@kernel
def _locate(arrays: tuple[np.ndarray, ...]) -> None:
    starts, ends, borders, first, last = spans(arrays)
    granule = 0
    for index in range(len(starts)):
        first[index] = granule = _granule(borders, starts[index], granule)
        last[index] = _granule(borders, max(starts[index], ends[index] - 1), granule)


def arrange(intervals: Stretches, first: np.ndarray, last: np.ndarray, borders: np.ndarray, granules: int) -> Instances:
    """Put intervals into their granules, cutting those that span several at `borders`."""
    bounds = np.zeros(granules + 2, np.int64)
    entering, leaving = np.bincount(first, minlength=granules), np.bincount(last + 1, minlength=granules + 1)[:-1]
    np.cumsum(entering - leaving, out=bounds[2:])
    size = np.cumsum(bounds, out=bounds)[-1]
    out = Instances(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int32), bounds)
    _arrange(intervals, (first, last, borders), out)
    return out._replace(bounds=bounds[:-1])


@kernel
def _arrange(intervals: Stretches, places: tuple[np.ndarray, ...], out: Instances) -> None:
    source, (first, last, borders) = spans(intervals), spans(places)
    starts, ends, events, bounds = spans(out)
    for index in range(len(first)):
        for granule in range(first[index], last[index] + 1):
            at = bounds[granule + 1]
            bounds[granule + 1] += 1
            starts[at] = source.starts[index] if granule == first[index] else borders[granule]
            ends[at] = source.ends[index] if granule == last[index] else borders[granule + 1]
            events[at] = source.events[index]
    for granule in range(len(bounds) - 2):  # a Shell sort of each
        low, high, gap = bounds[granule], bounds[granule + 1], 1
        while 9 * gap < high - low:
            gap = 3 * gap + 1
        while gap:
            for index in range(low + gap, high):
                start, end, event, at = starts[index], ends[index], events[index], index
                while at - gap >= low:
                    other = at - gap
                    later = starts[other] - start or end - ends[other] or events[other] - event
                    if later <= 0:
                        break
                    starts[at], ends[at], events[at] = starts[other], ends[other], events[other]
                    at = other
                starts[at], ends[at], events[at] = start, end, event
            gap //= 3
