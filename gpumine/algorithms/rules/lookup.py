"""A hash table of itemsets, for finding the support of one that lacks an item or two."""

from typing import NamedTuple

import numpy as np

from gpumine.algorithms.rows.table import Rows
from gpumine.native.jit import helper, kernel, spans

NOTHING = -1  # as an item to leave out, or as the number of the empty itemset


class Lookup(NamedTuple):
    """An itemset's key is the sum of its items', so that of a subset takes one subtraction."""

    itemsets: Rows
    item_keys: np.ndarray
    keys: np.ndarray  # of each itemset
    table: np.ndarray  # of itemsets' numbers, with open addressing
    transactions: int  # the empty itemset's support


def lookup_of(itemsets: Rows, n_items: int, transactions: int) -> Lookup:
    item_keys = np.random.default_rng(0).integers(2**62, size=n_items)
    table = np.full(2 << itemsets.count.bit_length(), -1, np.int32)
    lookup = Lookup(itemsets, item_keys, np.zeros(itemsets.count, np.int64), table, transactions)
    _fill(lookup)
    return lookup


@kernel
def _fill(arrays: Lookup) -> None:
    itemsets, item_keys, keys, table, _ = spans(arrays)
    for row in range(len(keys)):
        for at in range(itemsets.offsets[row], itemsets.offsets[row + 1]):
            keys[row] += item_keys[itemsets.items[at]]
        place = keys[row] & len(table) - 1
        while table[place] >= 0:
            place = place + 1 & len(table) - 1
        table[place] = row


@helper
def support_without(lookup: Lookup, row: int, one: int, other: int) -> int:
    subset = row_without(lookup, row, one, other)
    return lookup.transactions if subset == NOTHING else int(lookup.itemsets.support[subset])


@helper
def row_without(lookup: Lookup, row: int, one: int, other: int) -> int:
    """Find an itemset less `one` of its items, and any `other`. That subset must be in the table, or empty."""
    itemsets, item_keys, keys, table, _ = lookup
    start, stop = itemsets.offsets[row], itemsets.offsets[row + 1]
    length = stop - start - 1 - (other != NOTHING)
    if not length:
        return NOTHING
    key = keys[row] - item_keys[one] - (0 if other == NOTHING else item_keys[other])
    place = key & len(table) - 1
    while True:
        found = table[place]
        if keys[found] == key and itemsets.offsets[found + 1] - itemsets.offsets[found] == length:
            same, theirs = True, itemsets.offsets[found]
            for at in range(start, stop):
                if itemsets.items[at] != one and itemsets.items[at] != other:
                    same &= itemsets.items[at] == itemsets.items[theirs]
                    theirs += 1
            if same:
                return int(found)
        place = place + 1 & len(table) - 1
