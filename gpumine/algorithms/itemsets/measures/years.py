"""Testing a change like for like, where a yearly season would hide it.

The rows are cut into blocks of whole months, and each part of the year is a stratum of the Cochran-Mantel-Haenszel
test. Its statistic is divided by the overdispersion of the blocks around one ratio of shares for all the strata.
"""

import math
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.significance import BLOCKS, compiled_f_tail, widened
from gpumine.native.jit import helper

_FEWEST_MONTHS = 30
_MOST_BLOCKS = 50
_LEFT_OUT, _HIGH, _LOW = -1, 0, 1  # a block's side of the change
_HIDDEN_LIKENESS = 4  # over the blocks: by how much a step at the likeliest cut lowers their correlation


class Years(NamedTuple):
    borders: np.ndarray  # the first row of each block, and the end of the last
    parts: int  # blocks in a year


NO_YEARS = Years(np.empty(0, np.int64), 1)


def years_of(months: np.ndarray) -> Years:
    """Cut rows by their months, which are counted from some January and don't fall."""
    span = int(months[-1] - months[0]) + 1
    length = next((length for length in (1, 2, 3, 4, 6, 12) if span <= length * _MOST_BLOCKS), None)
    if span < _FEWEST_MONTHS or length is None:
        return NO_YEARS
    blocks = months // length
    return Years(np.searchsorted(blocks, np.arange(blocks[0], blocks[-1] + 2)), 12 // length)


class _Strata(NamedTuple):
    """The side of the change on which each block lies, and totals by side and part of the year."""

    sides: np.ndarray
    held: np.ndarray
    rows: np.ndarray


@helper
def like_for_like(
    years: Years, counts: np.ndarray, cut: int, rising: bool, lower_share: float, statistic: float
) -> float:
    """Give the p-value of a change at `cut`, or 1 if it is too small. Its F is at most `statistic`.

    `counts` has the rows that hold the itemset, and those that count, in each block.
    """
    strata = _Strata(np.full(len(counts), _LEFT_OUT), np.zeros((2, years.parts)), np.zeros((2, years.parts)))
    sides, held, rows = strata
    for block in range(len(counts)):
        if not years.borders[block] < cut < years.borders[block + 1]:
            sides[block] = side = _HIGH if (years.borders[block] >= cut) == rising else _LOW
            held[side, block % years.parts] += counts[block, 0]
            rows[side, block % years.parts] += counts[block, 1]

    lower = higher = variance = 0.0
    for part in range(years.parts):
        if not (rows[_HIGH, part] and rows[_LOW, part]):
            return 1.0
        size = rows[_HIGH, part] + rows[_LOW, part]
        share = (held[_HIGH, part] + held[_LOW, part]) / size
        lower += held[_LOW, part] * rows[_HIGH, part] / size
        higher += held[_HIGH, part] * rows[_LOW, part] / size
        variance += share * (1 - share) * rows[_HIGH, part] * rows[_LOW, part] / size
    if lower > lower_share * higher or not variance:
        return 1.0
    dispersion, freedom = _dispersion(strata, counts, years.parts, lower / higher)
    return compiled_f_tail(min((higher - lower) ** 2 / variance / dispersion, statistic), min(freedom, BLOCKS - 1))


@helper
def _dispersion(strata: _Strata, counts: np.ndarray, parts: int, ratio: float) -> tuple[float, int]:
    """Give Pearson's estimate, at least 1, and its degrees of freedom. The low side has `ratio` of the high's share."""
    sides, held, rows = strata
    squares = products = previous = 0.0
    blocks = fitted = 0
    for block in range(len(counts)):
        part = block % parts
        total, size = held[_HIGH, part] + held[_LOW, part], rows[_HIGH, part] + rows[_LOW, part]
        fitted += block < parts and 0 < total < size
        high_share = total / (rows[_HIGH, part] + ratio * rows[_LOW, part])
        expected = counts[block, 1] * high_share * (1.0 if sides[block] == _HIGH else ratio)
        if sides[block] != _LEFT_OUT and expected > 0 and total < size:
            residual = (counts[block, 0] - expected) / math.sqrt(expected * (1 - total / size))
            squares += residual * residual
            products += residual * previous
            previous, blocks = residual, blocks + 1
    freedom = blocks - fitted - 1
    if freedom < 1:
        return 1.0, 0
    products += squares * _HIDDEN_LIKENESS / blocks
    return max(widened(squares / freedom, squares, products, blocks), 1.0), freedom
