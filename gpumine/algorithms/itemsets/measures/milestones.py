"""The milestone scan of transitional patterns. `kernels/itemsets/measures/milestones.cuh` is the CUDA twin.

At a milestone with i of c occurrences in the first r of N rows, the supports before and after
are in the ratio i * (N - r) : (c - i) * r. A rise is greatest where that ratio is least, and a
fall where its inverse is. The counts at the ends of a stretch of words bound the ratio within
it, so the scan halves the stretches that could win, and skips the rest. Fractions are compared
in 128 bits.
"""

from typing import Any

from gpumine.native.jit import helper
from gpumine.native.simd import compare_fractions, leading_zeros, popcount, trailing_zeros

STACK_ROOM = 80  # two numbers for each time that a bitmap can be halved
_FEW_WORDS = 8  # which are quicker to try than to halve


@helper
def find_milestones(
    shift: Any, marks: Any, bitmap: Any, words: int, listed: bool, rows: Any, support: int, parent: bool
) -> int:
    """Write (occurrences, rows) up to each extreme milestone into `marks`, and count them.

    The occurrences are all `support` of `rows` if `listed`, and otherwise those set in `bitmap`.
    The count is -1 if the itemset is no `parent` of one that could have a milestone either.
    The end of `marks` is scratch.
    """
    most_words = (support + 63) >> 6 if listed else words
    stack = marks[len(marks) - STACK_ROOM - most_words - 1 :]
    before = stack[STACK_ROOM:]  # the occurrences before each word
    before[0] = count = used = 0
    while count < support:
        before[used + 1] = count = count + popcount(_word(bitmap, listed, support, used))
        used += 1
    last_column = 64 * used - 1 - leading_zeros(_word(bitmap, listed, support, used - 1))

    found = 0
    for attempt in range(4):  # its own rise and fall and, failing those, room for a superset's
        rising, own = attempt & 1 == 0, attempt < 2
        if not own and (found or not parent):
            break
        start, low, high = found, shift.numerator, shift.denominator
        stack[0], stack[1], depth = 0, used, 2
        while depth:
            depth -= 2
            first, stop = stack[depth], stack[depth + 1]
            if stop - first > _FEW_WORDS:
                if _could_match(shift, rising, own, before, rows, first, stop, last_column, low, high):
                    depth = _push_halves(shift, rising, support, before, rows, first, stop, stack, depth)
                continue
            for at in range(first, stop):
                if not _could_match(shift, rising, own, before, rows, at, at + 1, last_column, low, high):
                    continue
                if not own:
                    return 0
                word, count = _word(bitmap, listed, support, at), before[at]
                while word:
                    column = 64 * at + trailing_zeros(word)
                    word, count, upto = word & word - 1, count + 1, shift.upto[rows[column]]
                    a, b = _ratio(shift, rising, support, count, upto)
                    sign = compare_fractions(a, b, low, high)
                    if sign > 0 or not _supported(shift, support, count - 1, count, upto, upto):
                        continue
                    if count < support and rows[_next_column(bitmap, listed, support, column)] < upto:
                        continue  # of occurrences that share a timestamp, only the last is a milestone
                    found, low, high = start if sign < 0 else found, a, b
                    marks[2 * found], marks[2 * found + 1] = count, upto
                    found += 1
    return found if found else -1


@helper
def _push_halves(
    shift: Any, rising: bool, support: int, before: Any, rows: Any, first: int, stop: int, stack: Any, depth: int
) -> int:
    """Stack both halves of a stretch, with the one that has the better ratio at its centre on top."""
    middle = (first + stop) >> 1
    left, right = (first + middle) >> 1, (middle + stop) >> 1
    a, b = _ratio(shift, rising, support, before[left], shift.upto[rows[64 * left]])
    c, d = _ratio(shift, rising, support, before[right], shift.upto[rows[64 * right]])
    swap = 2 * (compare_fractions(a, b, c, d) < 0)
    stack[depth + swap], stack[depth + swap + 1] = first, middle
    stack[depth + 2 - swap], stack[depth + 3 - swap] = middle, stop
    return depth + 4


@helper
def _ratio(shift: Any, rising: bool, support: int, count: int, upto: int) -> tuple[int, int]:
    before, after = count * (len(shift.upto) - upto), (support - count) * upto
    return (before, after) if rising else (after, before)


@helper
def _supported(shift: Any, support: int, count: int, through: int, early: int, late: int) -> bool:
    """Whether one of occurrences `count` + 1 to `through`, with `upto` from `early` to `late`, might
    have enough support around it. For one occurrence this is exact."""
    early, late = max(early, shift.first), min(late, shift.last)
    if early > late:
        return False
    before, after = through >= shift.least[early], support - count - 1 >= shift.least[len(shift.upto) - late]
    return bool(before and after)


@helper
def _could_match(
    shift: Any, rising: bool, own: bool, before: Any, rows: Any, first: int, stop: int, last: int, low: int, high: int
) -> bool:
    """Whether some words might hold a milestone with a ratio of at most low / high. `last` is the last column.

    Unless `own`, it is a superset's: that has no more on its higher side, and needs min_support on its lower one.
    """
    count, through, support, size = before[first], before[stop], before[(last >> 6) + 1], len(shift.upto)
    early = max(shift.upto[rows[64 * first]], shift.first)
    late = min(shift.upto[rows[min(64 * stop - 1, last)]], shift.last)
    a, b = _ratio(shift, rising, support, count + 1 if rising else through, late if rising else early)
    if not own:
        lower = max(0, shift.least[size] - 1)
        a, b = (lower * (size - late), (support - count - 1) * size) if rising else (lower * early, through * size)
    if compare_fractions(a, b, low, high) > 0 or count == through:
        return False
    return _supported(shift, support, count, through, early, late)


@helper
def _next_column(bitmap: Any, listed: bool, support: int, column: int) -> int:
    at = column >> 6
    rest = _word(bitmap, listed, support, at) & (-2 << (column & 63))
    while not rest:
        at += 1
        rest = _word(bitmap, listed, support, at)
    return int(64 * at + trailing_zeros(rest))


@helper
def _word(bitmap: Any, listed: bool, support: int, at: int) -> int:
    if not listed:
        return int(bitmap[at])
    return -1 if support - 64 * at >= 64 else (1 << (support - 64 * at)) - 1
