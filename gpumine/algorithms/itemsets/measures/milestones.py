"""The milestone scan of transitional patterns. `kernels/itemsets/measures/milestones.cuh` is the CUDA twin.

At a milestone with i of c occurrences in the first r of N rows, the supports before and after
are in the ratio i * (N - r) : (c - i) * r. A rise is greatest where that ratio is least, and a
fall where its inverse is. The counts at the ends of a stretch of words bound the ratio within
it, so the scan halves the stretches that could win, and skips the rest. Fractions are compared
in 128 bits.
"""

from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.query import ChangeQuery, Occurrences
from gpumine.native.jit import helper
from gpumine.native.simd import compare_fractions, leading_zeros, popcount, trailing_zeros

STACK_ROOM = 80  # two numbers for each time that a bitmap can be halved
_FEW_WORDS = 8  # which are quicker to try than to halve


class _Scan(NamedTuple):
    rows: np.ndarray
    before: np.ndarray  # the occurrences before each word
    stack: np.ndarray  # of the stretches that are still to be tried
    support: int
    last_column: int


def scratch_size(support: int, words: int) -> int:
    """Room for two numbers for each cut, on either side of each occurrence, and for the scan's own use."""
    return 4 * support + words + 1 + STACK_ROOM


@helper
def find_milestones(change: ChangeQuery, milestones: np.ndarray, occurrences: Occurrences, parent: bool) -> int:
    """Write (occurrences, rows) up to each extreme milestone into `milestones`, and count them.

    The count is -1 if the itemset is no `parent` of one that could have a milestone either.
    The end of `milestones` is scratch.
    """
    listed, rows, bitmap, words, support = occurrences
    most_words = (support + 63) >> 6 if listed else words
    stack = milestones[len(milestones) - STACK_ROOM - most_words - 1 :]
    before = stack[STACK_ROOM:]  # the occurrences before each word
    before[0] = count = used = 0
    while count < support:
        before[used + 1] = count = count + popcount(_word(bitmap, listed, support, used))
        used += 1
    last_column = 64 * used - 1 - leading_zeros(_word(bitmap, listed, support, used - 1))
    scan = _Scan(rows, before, stack, support, last_column)

    found = 0
    for attempt in range(4):  # its own rise and fall and, failing those, room for a superset's
        rising, own = attempt % 2 == 0, attempt < 2
        if not own and (found or not parent):
            break
        start, low, high = found, change.numerator, change.denominator
        stack[0], stack[1], depth = 0, used, 2
        while depth:
            depth -= 2
            first, stop = stack[depth], stack[depth + 1]
            if stop - first > _FEW_WORDS:
                if _could_match(change, rising, own, scan, first, stop, (low, high)):
                    depth = _push_halves(change, rising, scan, first, stop, depth)
                continue
            for at in range(first, stop):
                if not _could_match(change, rising, own, scan, at, at + 1, (low, high)):
                    continue
                if not own:
                    return 0
                word, count = _word(bitmap, listed, support, at), before[at]
                while word:
                    column = 64 * at + trailing_zeros(word)
                    word &= word - 1
                    count += 1
                    rows_through = change.rows_through[rows[column]]
                    a, b = _ratio(change, rising, support, count, rows_through)
                    sign = compare_fractions(a, b, low, high)
                    if sign > 0 or not _supported(change, support, count - 1, count, rows_through, rows_through):
                        continue
                    if count < support and rows[_next_column(bitmap, listed, support, column)] < rows_through:
                        continue  # of occurrences that share a timestamp, only the last is a milestone
                    if sign < 0:  # it beats all the earlier ones
                        found = start
                    low, high = a, b
                    milestones[2 * found], milestones[2 * found + 1] = count, rows_through
                    found += 1
    return found if found else -1


@helper
def _push_halves(change: ChangeQuery, rising: bool, scan: _Scan, first: int, stop: int, depth: int) -> int:
    """Stack both halves of a stretch, with the one that has the better ratio at its centre on top."""
    rows, before, stack, support, _ = scan
    middle = (first + stop) >> 1
    left, right = (first + middle) >> 1, (middle + stop) >> 1
    a, b = _ratio(change, rising, support, before[left], change.rows_through[rows[64 * left]])
    c, d = _ratio(change, rising, support, before[right], change.rows_through[rows[64 * right]])
    swap = 2 * (compare_fractions(a, b, c, d) < 0)
    stack[depth + swap], stack[depth + swap + 1] = first, middle
    stack[depth + 2 - swap], stack[depth + 3 - swap] = middle, stop
    return depth + 4


@helper
def _ratio(change: ChangeQuery, rising: bool, support: int, count: int, rows_through: int) -> tuple[int, int]:
    before, after = count * (len(change.rows_through) - rows_through), (support - count) * rows_through
    return (before, after) if rising else (after, before)


@helper
def _supported(change: ChangeQuery, support: int, count: int, through: int, early: int, late: int) -> bool:
    """Whether one of occurrences `count` + 1 to `through`, with `rows_through` from `early` to `late`, might
    have enough support around it. For one occurrence this is exact."""
    early, late = max(early, change.earliest), min(late, change.latest)
    if early > late:
        return False
    before, after = (
        through >= change.min_support[early],
        support - count - 1 >= change.min_support[len(change.rows_through) - late],
    )
    return bool(before and after)


@helper
def _could_match(
    change: ChangeQuery, rising: bool, own: bool, scan: _Scan, first: int, stop: int, best: tuple[int, int]
) -> bool:
    """Whether some words might hold a milestone with a ratio of at most `best`.

    Unless `own`, it is a superset's: that has no more on its higher side, and needs min_support on its lower one.
    """
    rows, before, _, support, last_column = scan
    count, through, size = before[first], before[stop], len(change.rows_through)
    early = max(change.rows_through[rows[64 * first]], change.earliest)
    late = min(change.rows_through[rows[min(64 * stop - 1, last_column)]], change.latest)
    a, b = _ratio(change, rising, support, count + 1 if rising else through, late if rising else early)
    if not own:
        lower = max(0, change.min_support[size] - 1)
        a, b = (lower * (size - late), (support - count - 1) * size) if rising else (lower * early, through * size)
    if compare_fractions(a, b, best[0], best[1]) > 0 or count == through:
        return False
    return _supported(change, support, count, through, early, late)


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
