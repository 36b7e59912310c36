"""The search beside the most AND-popcounts that one core can do."""

from math import comb

import numpy as np
from numba import njit

from bench.harness import duration, independent, table, timed
from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.query import Problem, Query
from gpumine.algorithms.rows import answers
from gpumine.native.jit import spans
from gpumine.native.simd import LANES, aligned, load, popcount, splat, total
from gpumine.runtime.machine import Machine


@njit
def spin(array, turns):
    """AND and count words that are in the fastest cache, against one held in a register."""
    words, a, b = spans(array), splat(0), splat(0)
    for turn in range(turns):
        held = splat(turn)
        for at in range(0, len(words), 2 * LANES):
            a += popcount(held & load(words, at))
            b += popcount(held & load(words, at + LANES))
    return total(a + b)


def ceiling(data, scratch):
    words = aligned(2048)
    words[:] = np.random.default_rng(0).integers(2**62, size=len(words))
    best = len(words) * 200_000 / timed(lambda: spin(words, 200_000))[0]
    row = table(
        f"One thread beside this core's ceiling of {best / 1e9:.1f} billion words a second",
        "Transactions",
        "Candidates",
        "Time",
        "Billion words a second",
        "Of the ceiling",
    )
    for rows, items, length in ((3200, 60, 6), (65_536, 60, 5), (1_000_000, 60, 4)):
        # Every itemset up to that length passes, so the number of candidates is known.
        data = independent(rows, items, 0.7).transactions
        query = Query(1, max_length=length, below=rows)  # a filter, so that each is counted
        find = itemsets.finder(Problem(data), query, Machine("cpu", 1))
        seconds, found = timed(lambda: answers.count(find))
        assert found == sum(comb(items, size) for size in range(1, length + 1))
        rate = found * rows / 64 / seconds
        row(rows, found, duration(seconds), f"{rate / 1e9:.1f}", f"{rate / best:.0%}")
