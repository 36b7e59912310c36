"""Whether each item of an antecedent clearly raises a rule's confidence: Webb's productive rules, for bursty data.

Among the transactions that hold the rest of the antecedent, the item and the consequent make a 2 x 2 table. Its
likelihood ratio G is divided by the overdispersion of their covariance across some blocks of rows, and referred to F.
It runs on the host, so every device gives the same rows.
"""

import math
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.index import Index, Scratch, locate, scratch_for
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.significance import BLOCKS, FALSE_ALARM, compiled_f_tail
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.simd import popcount


class Cells(NamedTuple):
    """Of the transactions with the rest of an antecedent: all, those with one more item, the consequent, and both."""

    rest: int
    item: int
    consequent: int
    both: int


def trials(items: int, consequents: int, antecedent: int) -> float:
    """Give Bonferroni's factor for one tail. Rules of each length get half of the false alarms that the last had."""
    return float(min(consequents * 2 ** (antecedent - 1) * math.comb(max(items - 1, antecedent), antecedent), 1e300))


@helper
def likelihood_ratio(cells: Cells) -> float:
    """Give G, or 0 if the item doesn't raise the confidence."""
    rest, item, consequent, both = cells
    if both * rest <= item * consequent:
        return 0.0
    apart = _likelihood(both, item) + _likelihood(consequent - both, rest - item)
    return 2 * (apart - _likelihood(consequent, rest))


@helper
def _likelihood(held: int, rows: int) -> float:
    return held * math.log(max(held, 1) / rows) + (rows - held) * math.log(max(rows - held, 1) / rows)


def stand_out(index: Index, rules: Rows, factors: np.ndarray) -> np.ndarray:
    """Test some rules, whose consequent is their `detail`. `factors` has `trials` by the antecedent's length."""
    passed, longest = np.ones(rules.count, bool), int(np.diff(rules.offsets).max(initial=0))
    memory = scratch_for(index), np.empty(longest + 1, np.int32), tuple(np.empty((4, BLOCKS), np.int64))
    _test_all(index, rules, factors, memory, passed)
    return passed


@kernel
def _test_all(
    arrays: Index,
    rules: Rows,
    factors: np.ndarray,
    memory: tuple[Scratch, np.ndarray, tuple[np.ndarray, ...]],
    passed: np.ndarray,
) -> None:
    index, (scratch, items, blocks) = spans(arrays), spans(memory)
    rest, with_item, with_consequent, with_both = blocks
    for rule in range(len(passed)):
        length = rules.offsets[rule + 1] - rules.offsets[rule]
        items[0] = rules.detail[rule]
        for at in range(length):
            items[1 + at] = rules.items[rules.offsets[rule] + at]
        _count_by_block(index, scratch, items, length + 1, with_both)
        _count_by_block(index, scratch, items[1:], length, with_item)
        for left_out in range(length, 0, -1):  # each takes its turn in the last place
            items[left_out], items[length] = items[length], items[left_out]
            _count_by_block(index, scratch, items, length, with_consequent)
            _count_by_block(index, scratch, items[1:], length - 1, rest)
            if _p_value(blocks) * factors[length] > FALSE_ALARM:
                passed[rule] = False
                break


@helper
def _count_by_block(index: Index, scratch: Scratch, items: np.ndarray, length: int, counts: np.ndarray) -> None:
    size = len(index.all_rows)
    if not length:
        for block in range(BLOCKS):
            counts[block] = size * (block + 1) // BLOCKS - size * block // BLOCKS
        return
    own = locate(index, scratch, items, length)
    at = whole_words = before = 0
    for block in range(BLOCKS):
        stop = size * (block + 1) // BLOCKS
        if own.listed:
            while at < own.support and own.rows[at] < stop:
                at += 1
            through = at
        else:
            while at < stop >> 6:
                whole_words += popcount(own.bitmap[at])
                at += 1
            through = whole_words + (popcount(own.bitmap[at] & ((1 << (stop & 63)) - 1)) if stop & 63 else 0)
        counts[block], before = through - before, through


@helper
def _p_value(blocks: tuple[np.ndarray, ...]) -> float:
    rest, with_item, with_consequent, with_both = blocks
    rows = item = consequent = both = filled = 0
    for block in range(BLOCKS):
        rows += rest[block]
        item += with_item[block]
        consequent += with_consequent[block]
        both += with_both[block]
        filled += rest[block] > 0
    x, y = item / rows, consequent / rows
    covariance = both / rows - x * y
    # The variance of a row's product of deviations: as it would be for independent rows, and as the blocks show it.
    mean_square = (
        both / rows * (1 - 2 * x) * (1 - 2 * y) + x * (1 - 2 * x) * y * y + y * (1 - 2 * y) * x * x + (x * y) ** 2
    )
    independent, shown = rows * (mean_square - covariance**2), 0.0
    for block in range(BLOCKS):
        products = with_both[block] - x * with_consequent[block] - y * with_item[block] + rest[block] * x * y
        shown += (products - rest[block] * covariance) ** 2 * filled / max(filled - 1, 1)
    dispersion = max(shown / max(independent, 1e-9), 1.0)
    return compiled_f_tail(likelihood_ratio(Cells(rows, item, consequent, both)) / dispersion, filled - 1)
