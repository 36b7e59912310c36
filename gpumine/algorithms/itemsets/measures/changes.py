"""The likelihood test for a change in an itemset's share, on itemsets that the search has found.

The likeliest cut maximises the binomial likelihood ratio G. G is divided by the overdispersion of some blocks of rows
around their side's share, and referred to F: the quasi-likelihood test of McCullagh and Nelder. It runs on the host,
so every device gives the same rows.
"""

import math
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.measures.years import Years, like_for_like
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.significance import BLOCKS, FALSE_ALARM, compiled_f_tail, widened
from gpumine.algorithms.transactions import Transactions
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.memory import require
from gpumine.native.simd import bitmap_of, popcount, trailing_zeros

_FIRST_LOOKS = 24
_LASTING = 4  # a side is long if it has one in so many of the rows
_STRETCH = 16  # words that are bounded together before each is

# Of the `rows` before the cut, `observed_before` had readings, and `held_before` held the itemset.
CHANGE = np.dtype(
    [(name, np.int64) for name in ("rows", "held_before", "observed_before", "held_after", "observed_after")]
    + [("p_value", np.float64)]
)


class Evidence(NamedTuple):
    """Bitmaps of `words` words each, over `rows` transactions."""

    items: np.ndarray
    slot_of: np.ndarray  # for each item
    observed: np.ndarray  # the first has every row
    observed_of: np.ndarray  # for each item
    cuts: np.ndarray  # the rows after which a cut may lie
    entropy: np.ndarray  # n log n
    years: Years
    rows: int
    words: int


class Sides(NamedTuple):
    """The transactions that count, those of them that hold the itemset, and how many of each precede each word."""

    held: np.ndarray
    counted: np.ndarray
    held_before: np.ndarray
    counted_before: np.ndarray


class Scatter(NamedTuple):
    """How the blocks of one side lie about its share."""

    pearson: float  # the overdispersion
    widened: float  # for the likeness of neighbouring blocks
    freedom: int
    lowest: float  # of the blocks' shares
    highest: float
    empty: int  # blocks that lack the itemset


def trials(items: int, length: int) -> float:
    """Give Bonferroni's factor. Itemsets of each length get half of the false alarms that the last length had."""
    return float(min(BLOCKS * 2**length * math.comb(max(items, length), length), 1e300))


def evidence_of(
    data: Transactions, wanted: np.ndarray, cuts: np.ndarray, absent: np.ndarray, observed_of: np.ndarray, years: Years
) -> Evidence:
    """Lay out the `wanted` items. `absent` has (series, start, stop) for each gap, numbered as in `observed_of`."""
    rows = len(data.times)
    words, series = rows // 64 + 1, int(observed_of.max(initial=0)) + 1
    slots, count = np.cumsum(wanted) * wanted, int(wanted.sum()) + 1  # the others share the first bitmap
    require(8 * words * (count + series), "testing the changes", "raise --min-support")
    items, observed = np.zeros(count * words, np.int64), np.tile(bitmap_of(np.ones(rows, bool), words), series)
    _fill(data, slots, absent, items, observed, words)
    counts = np.arange(rows + 1)
    entropy = counts * np.log(np.maximum(counts, 1))
    return Evidence(items, slots, observed, observed_of, bitmap_of(cuts, words), entropy, years, rows, words)


@kernel
def _fill(
    data: Transactions, slots: np.ndarray, absent: np.ndarray, items: np.ndarray, observed: np.ndarray, words: int
) -> None:
    _, offsets, codes, _ = spans(data)
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            items[slots[codes[at]] * words + (row >> 6)] |= 1 << (row & 63)
    for gap in range(len(absent)):
        for row in range(absent[gap, 1], absent[gap, 2]):
            observed[absent[gap, 0] * words + (row >> 6)] &= ~(1 << (row & 63))


def likeliest_changes(evidence: Evidence, itemsets: Rows, factors: np.ndarray, lower_share: float) -> np.ndarray:
    """Give each itemset's likeliest cut, and a p-value of 1 unless the change passes.

    `factors` has `trials` by length. The lower side's share may be at most `lower_share` of the higher one's.
    """
    found = np.zeros(itemsets.count, CHANGE)
    scratch = Sides(*np.zeros((4, evidence.words + 1), np.int64))
    _test_all(evidence, itemsets.offsets, itemsets.items, factors, lower_share, scratch, found)
    return found


@kernel
def _test_all(
    arrays: Evidence,
    offsets: np.ndarray,
    all_items: np.ndarray,
    factors: np.ndarray,
    lower_share: float,
    scratch: Sides,
    found: np.ndarray,
) -> None:
    evidence, sides = spans(arrays), spans(scratch)
    for index in range(len(found)):
        change, items = found[index], spans(all_items)[offsets[index] :]
        length = offsets[index + 1] - offsets[index]
        change.p_value = p_value = 1.0
        # The itemset among all its observed rows, and then among those that hold all but one of its items.
        for left_out in range(-1, length if length > 1 else 0):
            _lay_out(evidence, items, length, left_out, sides)
            if left_out < 0:
                change.rows = _likeliest_cut(evidence, sides)
                change.held_before, change.observed_before = _counts(sides, change.rows)
                change.held_after = sides.held_before[evidence.words] - change.held_before
                change.observed_after = sides.counted_before[evidence.words] - change.observed_before
            own = _p_value(evidence, sides, change.rows, lower_share, factors[length])
            p_value = own if left_out < 0 or own > FALSE_ALARM else p_value
            if p_value > FALSE_ALARM:
                break
        if p_value <= FALSE_ALARM:
            change.p_value = p_value


@helper
def _lay_out(evidence: Evidence, items: np.ndarray, length: int, left_out: int, sides: Sides) -> None:
    words = evidence.words
    for word in range(words):
        sides.held[word] = sides.counted[word] = evidence.observed[word]
    for place in range(length):
        present = evidence.items[evidence.slot_of[items[place]] * words :]
        observed = evidence.observed[evidence.observed_of[items[place]] * words :]
        counted = observed if left_out in (-1, place) else present
        for word in range(words):
            sides.held[word] &= present[word]
        if left_out in (-1, place) and not evidence.observed_of[items[place]]:
            continue
        for word in range(words):
            sides.counted[word] &= counted[word]
    held = total = 0
    for word in range(words):
        sides.held_before[word + 1] = held = held + popcount(sides.held[word])
        sides.counted_before[word + 1] = total = total + popcount(sides.counted[word])


@helper
def _counts(sides: Sides, rows: int) -> tuple[int, int]:
    """Count the held and the counted among the first rows."""
    word, earlier = rows >> 6, (1 << (rows & 63)) - 1
    held = sides.held_before[word] + popcount(sides.held[word] & earlier)
    return held, sides.counted_before[word] + popcount(sides.counted[word] & earlier)


@helper
def _likelihood(evidence: Evidence, sides: Sides, held: int, counted: int) -> float:
    """Give the log likelihood of two constant shares, with these counts before the cut."""
    entropy = evidence.entropy
    held_after = sides.held_before[evidence.words] - held
    counted_after = sides.counted_before[evidence.words] - counted
    before = entropy[held] + entropy[counted - held] - entropy[counted]
    return float(before + (entropy[held_after] + entropy[counted_after - held_after] - entropy[counted_after]))


@helper
def _bound(evidence: Evidence, sides: Sides, first: int, stop: int) -> float:
    """Bound the likelihood of the cuts in some words. It is convex, so it peaks at a corner of the counts' range."""
    held, counted = sides.held_before[first], sides.counted_before[first]
    gained, added = sides.held_before[stop] - held, sides.counted_before[stop] - counted
    ends = max(
        _likelihood(evidence, sides, held, counted), _likelihood(evidence, sides, held + gained, counted + added)
    )
    held_first = _likelihood(evidence, sides, held + gained, counted + gained)
    return max(ends, held_first, _likelihood(evidence, sides, held, counted + added - gained))


@helper
def _likeliest_cut(evidence: Evidence, sides: Sides) -> int:
    """Give the rows before the likeliest cut, the earliest on a tie; 0 if there is none."""
    words, rounding = evidence.words, 1e-12 * (1 + evidence.entropy[evidence.rows])
    floor = best = -np.inf
    for word in range(0, words, words // _FIRST_LOOKS + 1):  # a first look, so that most words can be skipped
        if evidence.cuts[word]:
            held, counted = _counts(sides, 64 * word + trailing_zeros(evidence.cuts[word]) + 1)
            floor = max(floor, _likelihood(evidence, sides, held, counted) - 2 * rounding)
    cut = 0
    for first in range(0, words, _STRETCH):
        stop = min(first + _STRETCH, words)
        if _bound(evidence, sides, first, stop) < max(floor, best):
            continue
        for word in range(first, stop):
            cuts = evidence.cuts[word]
            if not cuts or _bound(evidence, sides, word, word + 1) < max(floor, best):
                continue
            while cuts:
                rows = 64 * word + trailing_zeros(cuts) + 1
                cuts &= cuts - 1
                held, counted = _counts(sides, rows)
                likelihood = _likelihood(evidence, sides, held, counted)
                if likelihood > best + rounding:
                    best, cut = likelihood, rows
    return cut


@helper
def _p_value(evidence: Evidence, sides: Sides, cut: int, lower_share: float, factor: float) -> float:
    """Test the change at one cut, among `factor` trials. It is 1 if a side is empty, or if the change is too small."""
    held, counted = _counts(sides, cut)
    all_held, all_counted = sides.held_before[evidence.words], sides.counted_before[evidence.words]
    if counted in (0, all_counted):
        return 1.0
    before, after = held / counted, (all_held - held) / (all_counted - counted)
    if min(before, after) > lower_share * max(before, after) * (1 + 1e-12):
        return 1.0
    statistic = 2 * (_likelihood(evidence, sides, held, counted) - _likelihood(evidence, sides, 0, 0))
    dispersion, freedom = _dispersion(evidence, sides, cut, before, after)
    p_value = compiled_f_tail(statistic / max(dispersion, 1.0), freedom) * factor
    borders = evidence.years.borders
    if p_value <= FALSE_ALARM or not len(borders):
        return p_value
    counts = np.empty((len(borders) - 1, 2), np.int64)
    last = _counts(sides, borders[0])
    for block in range(len(counts)):
        first, last = last, _counts(sides, borders[block + 1])
        counts[block, 0], counts[block, 1] = last[0] - first[0], last[1] - first[1]
    return like_for_like(evidence.years, counts, cut, after > before, lower_share, statistic) * factor


@helper
def _dispersion(evidence: Evidence, sides: Sides, cut: int, before: float, after: float) -> tuple[float, int]:
    """Give the overdispersion, which is usually the rougher side's, and its degrees of freedom."""
    counted, all_counted = _counts(sides, cut)[1], sides.counted_before[evidence.words]
    early, late = _scatter(sides, 0, cut, before), _scatter(sides, cut, evidence.rows, after)
    high_rows = counted if before > after else all_counted - counted
    freedom = early.freedom + late.freedom
    if not freedom:
        return 1.0, min(all_counted, BLOCKS) - 2
    # A long absence of what was otherwise seldom absent is as steady as can be, so the two sides are pooled.
    absent = min(before, after) == 0 and _LASTING * (all_counted - high_rows) >= all_counted
    if absent and 3 * (early.empty + late.empty) <= freedom + 1:
        return (early.pearson + late.pearson) / 2, freedom
    # Where no block of a long side is like any of the other, a drift within it is part of the change.
    if (early.highest < late.lowest or late.highest < early.lowest) and _LASTING * high_rows >= all_counted:
        return max(early.pearson, late.pearson), freedom
    return max(early.widened, late.widened), freedom


@helper
def _scatter(sides: Sides, start: int, stop: int, share: float) -> Scatter:
    if share == 0 or share == 1:  # it has no ups and downs to measure
        return Scatter(0.0, 0.0, 0, share, share, 0)
    squares = products = previous = highest = 0.0
    blocks, empty, lowest = 0, 0, 1.0
    last_held, last_counted = _counts(sides, start)
    for block in range(1, BLOCKS // 2 + 1):
        held, counted = _counts(sides, start + (stop - start) * block // (BLOCKS // 2))
        size, own = counted - last_counted, held - last_held
        if size:
            residual = (own - share * size) / math.sqrt(share * (1 - share) * size)
            squares += residual * residual
            products += residual * previous
            previous, blocks, empty = residual, blocks + 1, empty + (own == 0)
            lowest, highest = min(lowest, own / size), max(highest, own / size)
        last_held, last_counted = held, counted
    pearson = squares / max(blocks - 1, 1)
    return Scatter(pearson, widened(pearson, squares, products, blocks), blocks - 1, lowest, highest, empty)
