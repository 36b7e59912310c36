"""Whether each item of an antecedent clearly raises a rule's confidence: Webb's productive rules, for bursty data.

Among the transactions that hold the rest of the antecedent, the item and the consequent make a 2 x 2 table. Its
likelihood ratio G is divided by the overdispersion of their covariance across some blocks of rows, and referred to F.
It runs on the host, so every device gives the same rows.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gpumine.algorithms.itemsets.index import Index, Scratch, locate, scratch_for
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.rules.lookup import NOTHING, Lookup, row_without
from gpumine.algorithms.significance import BLOCKS, FALSE_ALARM, compiled_f_tail, g_statistic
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
    return g_statistic(consequent, rest, both, item)


def stand_out(index: Index, lookup: Lookup, rules: Rows, sources: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Test some rules, each made of one of the `sources` in the lookup. `factors` has `trials` by antecedent length."""
    tables, lengths = np.empty((len(rules.items), len(Cells._fields)), np.int32), np.diff(rules.offsets)
    _name_cells(lookup, rules, sources, tables)
    needed = pc.dictionary_encode(tables.ravel())  # rules share most of their itemsets
    counts, p_values = np.empty((len(needed.dictionary), BLOCKS), np.int32), np.empty(len(tables))
    _count_all(index, scratch_for(index), lookup.itemsets, np.array(needed.dictionary), counts)
    _test_all(counts, np.array(needed.indices).reshape(tables.shape), p_values)
    return np.asarray(np.maximum.reduceat(p_values, rules.offsets[:-1]) * factors[lengths] <= FALSE_ALARM)


@kernel
def _name_cells(arrays: Lookup, rules: Rows, sources: np.ndarray, tables: np.ndarray) -> None:
    """For each item of each antecedent, number the itemsets whose supports are its `Cells`."""
    lookup = spans(arrays)
    for rule in range(len(sources)):
        both, consequent = sources[rule], rules.detail[rule]
        for at in range(rules.offsets[rule], rules.offsets[rule + 1]):
            tables[at, 0] = row_without(lookup, both, rules.items[at], consequent)
            tables[at, 1] = row_without(lookup, both, consequent, NOTHING)
            tables[at, 2] = row_without(lookup, both, rules.items[at], NOTHING)
            tables[at, 3] = both


@kernel
def _count_all(index: Index, scratch: Scratch, itemsets: Rows, numbers: np.ndarray, counts: np.ndarray) -> None:
    for at, number in enumerate(numbers):
        start = itemsets.offsets[max(number, 0)]
        length = 0 if number == NOTHING else itemsets.offsets[number + 1] - start
        _count_by_block(spans(index), spans(scratch), spans(itemsets.items)[start:], length, counts[at])


@kernel
def _test_all(counts: np.ndarray, tables: np.ndarray, p_values: np.ndarray) -> None:
    for at in range(len(tables)):
        p_values[at] = _p_value(
            counts[tables[at, 0]], counts[tables[at, 1]], counts[tables[at, 2]], counts[tables[at, 3]]
        )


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
def _p_value(rest: np.ndarray, with_item: np.ndarray, with_consequent: np.ndarray, with_both: np.ndarray) -> float:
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
