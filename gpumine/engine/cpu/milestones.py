"""The milestone scan of transitional patterns. `kernels/milestones.cuh` is the CUDA twin.

At a milestone with i of c occurrences in the first r of N rows, the supports before and after
are in the ratio i * (N - r) : (c - i) * r. A rise is greatest where that ratio is least, and a
fall where its inverse is. Fractions are compared in 128 bits.
"""

from typing import Any

from gpumine.engine.jit import helper
from gpumine.engine.simd import compare_fractions, leading_zeros, popcount, trailing_zeros

_NOTE = 5


@helper
def find_milestones(shift: Any, marks: Any, bitmap: Any, words: int, listed: bool, rows: Any, support: int) -> int:
    """Write (occurrences, rows) up to each extreme milestone into `marks`, and count them.

    The occurrences are all `support` of `rows` if `listed`, and otherwise those set in `bitmap`.
    The count is -1 if no milestone has enough support, as then none of a larger itemset has.
    """
    words = (support + 63) >> 6 if listed else words
    notes = marks[len(marks) - _NOTE * words :]
    used, found = _note_words(shift, notes, bitmap, words, listed, rows, support), 0
    if used < 0:
        return -1
    for rising in (True, False):
        start, low, high = found, shift.numerator, shift.denominator
        # The first pass tries each word's last occurrence, so that the second can skip most words.
        for walking in (False, True):
            promising = False
            for index in range(used):
                note = notes[_NOTE * index :]
                at, count, through = note[0], note[1], note[2]
                if not _could_match(shift, rising, support, count, through, note[3], note[4], low, high):
                    continue
                promising = True
                word = _word(bitmap, listed, support, at)
                if not walking:
                    word, count = 1 << (63 - leading_zeros(word)), through - 1
                while word:
                    column = 64 * at + trailing_zeros(word)
                    word &= word - 1
                    count += 1
                    upto = shift.upto[rows[column]]
                    if not _could_match(shift, rising, support, count - 1, count, upto, upto, low, high):
                        continue
                    if count < support and rows[_next_column(bitmap, listed, support, column)] < upto:
                        continue  # of occurrences that share a timestamp, only the last is a milestone
                    a, b = _ratio(shift, rising, support, count, upto)
                    if compare_fractions(a, b, low, high) < 0:
                        found, low, high = start, a, b
                    if walking:
                        marks[2 * found], marks[2 * found + 1] = count, upto
                        found += 1
            if not promising:
                break
    return found


@helper
def _note_words(shift: Any, notes: Any, bitmap: Any, words: int, listed: bool, rows: Any, support: int) -> int:
    """Note the words that could hold a milestone, and count them. Most stretches of words can't.

    A note has the word's index, the occurrences before and through it, and its first and last `upto`.
    The count is -1 if no word could have enough support.
    """
    used, through, supported = 0, 0, False
    stretch = max(4, words >> 5)
    for start in range(0, words, stretch):
        count, first, last = through, -1, -1
        for at in range(start, min(start + stretch, words)):
            word = _word(bitmap, listed, support, at)
            through += popcount(word)
            first, last = at if word and first < 0 else first, at if word else last
        if first < 0:
            continue
        early = shift.upto[rows[64 * first + trailing_zeros(_word(bitmap, listed, support, first))]]
        late = shift.upto[rows[64 * last + 63 - leading_zeros(_word(bitmap, listed, support, last))]]
        hopeful = strong = False
        for rising in (True, False):
            low, high = shift.numerator, shift.denominator
            hopeful |= _could_match(shift, rising, support, count, through, early, late, low, high)
            strong |= not supported and _could_match(shift, rising, support, count, through, early, late, 1, 0)
        for at in range(first, last + 1 if hopeful or strong else 0):
            word, note = _word(bitmap, listed, support, at), notes[_NOTE * used :]
            if word:
                note[0], note[1], note[2] = at, count, count + popcount(word)
                note[3] = shift.upto[rows[64 * at + trailing_zeros(word)]]
                note[4] = shift.upto[rows[64 * at + 63 - leading_zeros(word)]]
                for rising in (True, False):
                    supported = supported or _could_match(
                        shift, rising, support, count, note[2], note[3], note[4], 1, 0
                    )
                count, used = count + popcount(word), used + hopeful
    return used if supported else -1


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


@helper
def _ratio(shift: Any, rising: bool, support: int, count: int, upto: int) -> tuple[int, int]:
    before, after = count * (len(shift.upto) - upto), (support - count) * upto
    return (before, after) if rising else (after, before)


@helper
def _could_match(
    shift: Any, rising: bool, support: int, count: int, through: int, early: int, late: int, low: int, high: int
) -> bool:
    """Whether occurrences `count` + 1 to `through`, with `upto` from `early` to `late`, might include
    a milestone with a ratio of at most low / high. For one occurrence this is exact."""
    early, late = max(early, shift.first), min(late, shift.last)
    if early > late:
        return False
    a, b = _ratio(shift, rising, support, count + 1 if rising else through, late if rising else early)
    if compare_fractions(a, b, low, high) > 0:
        return False
    before, after = through >= shift.least[early], support - count - 1 >= shift.least[len(shift.upto) - late]
    return bool((after if rising else before) if shift.either_side else before and after)
