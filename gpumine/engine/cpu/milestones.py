"""The milestone scan of transitional patterns. `kernels/milestones.cuh` is the CUDA twin.

At a milestone with i of c occurrences in the first r of N rows, the supports before and after
are in the ratio i * (N - r) : (c - i) * r. A rise is greatest where that ratio is least, and a
fall where its inverse is. Fractions are compared in 128 bits.
"""

from typing import Any

from gpumine.engine.jit import helper
from gpumine.engine.simd import compare_fractions, leading_zeros, popcount, trailing_zeros


@helper
def find_milestones(shift: Any, marks: Any, bitmap: Any, words: int, listed: bool, rows: Any, support: int) -> int:
    """Write (occurrences, rows) up to each extreme milestone into `marks`, and count them.

    The occurrences are all `support` of `rows` if `listed`, and otherwise those set in `bitmap`.
    """
    # Note for each used word its index, the occurrences before it, and its first and last row count.
    notes = marks[len(marks) - 4 * (support if listed else words) :]
    used = seen = 0
    for at in range((support + 63) >> 6 if listed else words):
        word = _word(bitmap, listed, support, at)
        if word:
            notes[4 * used], notes[4 * used + 1] = at, seen
            notes[4 * used + 2] = shift.upto[rows[64 * at + trailing_zeros(word)]]
            notes[4 * used + 3] = shift.upto[rows[64 * at + 63 - leading_zeros(word)]]
            used += 1
            seen += popcount(word)
    found = 0
    for rising in (True, False):
        start, low, high = found, shift.numerator, shift.denominator
        # The first pass tries each word's last occurrence, so that the second can skip most words.
        for walking in (False, True):
            promising = False
            for note in range(used):
                before, early, late = notes[4 * note + 1], notes[4 * note + 2], notes[4 * note + 3]
                through = notes[4 * note + 5] if note + 1 < used else support
                if late < shift.first or early > shift.last:
                    continue
                early, late = max(early, shift.first), min(late, shift.last)
                if not _supported(shift, rising, support, through, early, before + 1, late):
                    continue
                a, b = _ratio(shift, rising, support, before + 1 if rising else through, late if rising else early)
                if compare_fractions(a, b, low, high) > 0:
                    continue
                promising = True
                at = notes[4 * note]
                word = _word(bitmap, listed, support, at) if walking else 0
                count = before if walking else through - 1
                upto = notes[4 * note + 2] if walking else notes[4 * note + 3]
                while count < through:
                    count += 1
                    word &= word - 1
                    following = notes[4 * note + 6] if note + 1 < used else -1
                    if word:
                        following = shift.upto[rows[64 * at + trailing_zeros(word)]]
                    # Of occurrences that share a timestamp, only the last is a milestone.
                    if following != upto and early <= upto <= late:
                        a, b = _ratio(shift, rising, support, count, upto)
                        order = compare_fractions(a, b, low, high)
                        if order <= 0 and _supported(shift, rising, support, count, upto, count, upto):
                            if order < 0:
                                found, low, high = start, a, b
                            if walking:
                                marks[2 * found], marks[2 * found + 1] = count, upto
                                found += 1
                    upto = following
            if not promising:
                break
    return found


@helper
def _word(bitmap: Any, listed: bool, support: int, at: int) -> int:
    if not listed:
        return int(bitmap[at])
    return -1 if support - 64 * at >= 64 else (1 << (support - 64 * at)) - 1


@helper
def _ratio(shift: Any, rising: bool, support: int, count: int, upto: int) -> tuple[int, int]:
    before, after = count * (len(shift.upto) - upto), (support - count) * upto
    return (before, after) if rising else (after, before)


@helper
def _supported(shift: Any, rising: bool, support: int, most: int, early: int, fewest: int, late: int) -> bool:
    """Whether `most` occurrences by `early` suffice before, and `fewest` by `late` leave enough after."""
    before = most >= shift.least[early]
    after = support - fewest >= shift.least[len(shift.upto) - late]
    return bool((after if rising else before) if shift.either_side else before and after)
