"""The milestone scan of transitional patterns. `kernels/itemsets/measures/milestones.cuh` is the CUDA twin.

At a milestone with i of c occurrences in the first r of N rows, the supports before and after
are in the ratio i * (N - r) : (c - i) * r. A rise is greatest where that ratio is least, and a
fall where its inverse is. The counts at the ends of a word bound the ratio within it, so the scan
bounds every word in one vectorized loop, and walks only those that could win. Bounds are rounded
down; the ratios themselves are compared in 128 bits.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32

from gpumine.algorithms.itemsets.query import ChangeQuery, Occurrences
from gpumine.native.jit import helper
from gpumine.native.simd import (
    INT32_LANES,
    compare_fractions,
    exceeding,
    leading_zeros,
    load,
    popcount,
    trailing_zeros,
)

_UNIT = 1 << 29  # a bound is a ratio in these parts
_HOPELESS = 2 * _UNIT
_ROUNDING_SLACK = 0.9999


class _Words(NamedTuple):
    """The words of an itemset's bitmap, up to its last occurrence."""

    used: int
    before: np.ndarray  # the occurrences before each, and in all
    edges: np.ndarray  # the `rows_through` of each one's first column, and of the last occurrence
    bounds: np.ndarray


def scratch_size(support: int, words: int) -> int:
    """Room for two numbers for each cut, on either side of each occurrence, and for the scan's own use."""
    return 4 * support + 3 * (words + INT32_LANES)


@helper
def find_milestones(change: ChangeQuery, milestones: np.ndarray, occurrences: Occurrences, parent: bool) -> int:
    """Write (occurrences, rows) up to each extreme milestone into `milestones`, and count them.

    The count is -1 if the itemset is no `parent` of one that could have a milestone either.
    The end of `milestones` is scratch.
    """
    words, found = _measure_words(change, milestones, occurrences), 0
    allowed = change.numerator / change.denominator * _UNIT
    for attempt in range(4):  # its own rise and fall and, failing those, room for a superset's
        rising, own = attempt % 2 == 0, attempt < 2
        if not own and (found or not parent):
            break
        lowest = _bound_words(change, words, occurrences.support, rising, own)
        if lowest <= allowed and not own:
            return 0
        if lowest <= allowed:
            found += _walk_words(change, words, occurrences, rising, lowest, milestones[2 * found :])
    return found if found else -1


@helper
def _measure_words(change: ChangeQuery, scratch: np.ndarray, occurrences: Occurrences) -> _Words:
    listed, rows, bitmap, words, support = occurrences
    room = ((support + 63) >> 6 if listed else words) + INT32_LANES
    before, edges, bounds = (
        scratch[len(scratch) - room :],
        scratch[len(scratch) - 2 * room :],
        scratch[len(scratch) - 3 * room :],
    )
    count = used = 0
    while count < support:
        before[used], edges[used] = count, change.rows_through[rows[64 * used]]
        count += popcount(_word(bitmap, listed, support, used))
        used += 1
    last_column = 64 * used - 1 - leading_zeros(_word(bitmap, listed, support, used - 1))
    before[used], edges[used] = support, change.rows_through[rows[last_column]]
    return _Words(used, before, edges, bounds)


@helper
def _bound_words(change: ChangeQuery, words: _Words, support: int, rising: bool, own: bool) -> int:
    """Bound the ratio of any milestone in each word, and give the lowest bound.

    Unless `own`, it is a superset's: that has no more on its higher side, and needs min_support on its lower one.
    All of it is in 32 bits, of which a vector holds twice as many.
    """
    size = len(change.rows_through)
    share = float32(_ROUNDING_SLACK * max(0, change.min_support[size] - 1) / size)
    lowest = int32(_HOPELESS)
    for at in range(words.used):
        count, through = words.before[at], words.before[at + 1]
        early, late = max(words.edges[at], int32(change.earliest)), min(words.edges[at + 1], int32(change.latest))
        most_before, most_after = float32(through), float32(int32(support - count - 1))
        rows_before, rows_after = float32(early), float32(int32(size - late))
        supported = (most_before >= share * rows_before) & (most_after >= share * rows_after)
        if rising:
            lower, higher = float32(int32(count + 1)) / float32(late), most_after / rows_after
        else:
            lower, higher = float32(int32(support - through)) / float32(int32(size - early)), most_before / rows_before
        bound = (lower if own else share) / higher * float32(_ROUNDING_SLACK * _UNIT)
        hopeful = supported & (early <= late) & (count < through) & (bound < float32(_HOPELESS))
        words.bounds[at] = int32(bound if hopeful else float32(_HOPELESS))
        lowest = min(lowest, words.bounds[at])
    return int(lowest)


@helper
def _walk_words(
    change: ChangeQuery, words: _Words, occurrences: Occurrences, rising: bool, lowest: int, out: np.ndarray
) -> int:
    """Write the milestones of least ratio, and count them. The words of `lowest` bound go first, to rule others out."""
    listed, rows, bitmap, _, support = occurrences
    size, found = len(change.rows_through), 0
    low, high = change.numerator, change.denominator
    for first_look in range(1, -1, -1):
        limit = lowest if first_look else int(low / high * _UNIT)
        for start in range(0, words.used, INT32_LANES):
            hopeful = ~exceeding(load(words.bounds, start), limit) & (1 << min(words.used - start, INT32_LANES)) - 1
            while hopeful:
                at = start + trailing_zeros(hopeful)
                hopeful &= hopeful - 1
                word, count = _word(bitmap, listed, support, at), words.before[at]
                words.bounds[at] = _HOPELESS
                while word:
                    column = 64 * at + trailing_zeros(word)
                    word &= word - 1
                    count += 1
                    rows_through = change.rows_through[rows[column]]
                    before, after = count * (size - rows_through), (support - count) * rows_through
                    a, b = (before, after) if rising else (after, before)
                    sign = compare_fractions(a, b, low, high)
                    if sign > 0 or not _is_allowed(change, support, count, rows_through):
                        continue
                    if count < support and rows[_next_column(bitmap, listed, support, column)] < rows_through:
                        continue  # of occurrences that share a timestamp, only the last is a milestone
                    if sign < 0:  # it beats all the earlier ones
                        found = 0
                    low, high = a, b
                    out[2 * found], out[2 * found + 1] = count, rows_through
                    found += 1
                limit = min(limit, int(low / high * _UNIT))
    return found


@helper
def _is_allowed(change: ChangeQuery, support: int, count: int, rows_through: int) -> bool:
    """Whether a milestone is within the range, and has enough support on both sides."""
    within = change.earliest <= rows_through <= change.latest
    rows_after = len(change.rows_through) - rows_through
    return within and count >= change.min_support[rows_through] and support - count >= change.min_support[rows_after]


@helper
def _next_column(bitmap: np.ndarray, listed: bool, support: int, column: int) -> int:
    at = column >> 6
    rest = _word(bitmap, listed, support, at) & (-2 << (column & 63))
    while not rest:
        at += 1
        rest = _word(bitmap, listed, support, at)
    return int(64 * at + trailing_zeros(rest))


@helper
def _word(bitmap: np.ndarray, listed: bool, support: int, at: int) -> int:
    if not listed:
        return int(bitmap[at])
    return -1 if support - 64 * at >= 64 else (1 << (support - 64 * at)) - 1
