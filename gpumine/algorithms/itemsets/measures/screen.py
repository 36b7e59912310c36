"""The search's quick look for a change in an itemset's share. `kernels/itemsets/measures/screen.cuh` is the CUDA twin.

It passes every itemset that `changes.py` could accept, and a few others, in which the twins may differ. Pearson's
statistic stands in for the likelihood ratio, which is at most twice as large, and counts at the ends of a stretch of
rows bound it within.
"""

from gpumine.algorithms.itemsets.query import ChangeQuery, Occurrences
from gpumine.algorithms.significance import g_statistic
from gpumine.native.jit import helper
from gpumine.native.simd import popcount, trailing_zeros

BARREN, STEADY, PROMISING = -1, 0, 1  # no larger itemset has the support either; this one has no change; it may have

_ROUNDING_SLACK = 0.999
_STRETCHES = 128
_FEWEST_WORDS = 24  # below which a word is too long a stretch


@helper
def screen(change: ChangeQuery, occurrences: Occurrences, length: int) -> int:
    """Give the best verdict of any cut, for an itemset of `length` items."""
    listed, rows, bitmap, words, support = occurrences
    statistic = change.statistics[min(length, len(change.statistics) - 1)]
    verdict, count, early = BARREN, 0, 0
    if listed:
        stride = support // _STRETCHES + 1
        for through in range(0, support, stride):
            verdict = max(verdict, _weigh(change, statistic, support, count, through, early, rows[through]))
            count, early = through + 1, rows[through] + 1
    elif words >= _FEWEST_WORDS and support >= _STRETCHES:
        stride, through = words // _STRETCHES + 1, 0
        for first in range(0, words, stride):
            if bitmap[first]:
                late = rows[64 * first + trailing_zeros(bitmap[first])]
                verdict = max(verdict, _weigh(change, statistic, support, count, through, early, late))
                count, early = through + 1, late + 1
            for word in range(first, min(first + stride, words)):
                through += popcount(bitmap[word])
    else:
        for word in range(words):
            rest = bitmap[word]
            while rest:
                late = rows[64 * word + trailing_zeros(rest)]
                rest &= rest - 1
                verdict = max(verdict, _weigh(change, statistic, support, count, count, early, late))
                count, early = count + 1, late + 1
    return max(verdict, _weigh(change, statistic, support, count, support, early, len(change.rows_through)))


@helper
def _weigh(change: ChangeQuery, statistic: int, support: int, count: int, through: int, early: int, late: int) -> int:
    """Judge the cuts that have `early` to `late` rows before them, and `count` to `through` occurrences."""
    size, unobserved = len(change.rows_through), change.unobserved
    early, late = max(early, change.earliest), min(late, change.latest)
    if early > late:
        return BARREN
    fewest_before, fewest_after = max(early - unobserved, 1), max(size - late - unobserved, 1)
    if through < change.min_support[fewest_before] and support - count < change.min_support[fewest_after]:
        return BARREN
    share = support / size
    deviation = max(through - share * early, share * late - count) + support * unobserved / max(size - unobserved, 1)
    balance = max(min(fewest_before * (size - early - unobserved), (late - unobserved) * fewest_after), 1) / size
    large = deviation >= _ROUNDING_SLACK * (1 - change.numerator / change.denominator) * share * balance
    variance = share * (1 - support / max(size - unobserved, 1))
    if not large or 2 * deviation * deviation < statistic * variance * balance:
        return STEADY
    if unobserved or through > early or support - count > size - late:
        return PROMISING
    # The ratio itself is convex. It is dearer, but far lower for the rare itemsets of sparse data.
    highest = max(g_statistic(support, size, through, early), g_statistic(support, size, count, late))
    return PROMISING if highest >= statistic else STEADY
