"""What a problem's single items measure, whatever the thresholds."""

import numpy as np

from gpumine.algorithms.itemsets.layout import empty_block, measure_items
from gpumine.algorithms.itemsets.query import Problem
from gpumine.algorithms.transactions import Transactions


class ItemSupports:
    """The `rows` that hold `problem.containing`, and each item's `support` and `ps` in them."""

    def __init__(self, problem: Problem) -> None:
        data = problem.data
        span = int(data.times[-1] - data.times[0]) if len(data.times) else 0
        self.problem = problem
        self.period = span if problem.period is None else min(problem.period, span)
        self.rows = rows_with(data, problem.containing)
        self.times = data.times[self.rows] if problem.containing else data.times
        self.support, self.ps = np.zeros((2, data.n_items), np.int32)
        if len(self.rows):
            measures = (self.support, self.ps, np.empty(data.n_items, np.int64))
            measure_items(data, self.rows, self.period, empty_block(data.n_items), measures)

    @property
    def best_ps(self) -> int:
        """The highest ps of any itemset."""
        return int(self.ps.max(initial=0))


def supports(data: Transactions) -> np.ndarray:
    return ItemSupports(Problem(data)).support.astype(np.int64)


def rows_with(data: Transactions, items: tuple[int, ...]) -> np.ndarray:
    """List the transactions that hold all of some distinct items."""
    if not items:
        return np.arange(len(data.times), dtype=np.int32)
    named = np.zeros(data.n_items, bool)
    named[list(items)] = True
    rows = np.searchsorted(data.offsets, np.flatnonzero(named[data.items]), "right") - 1
    return np.flatnonzero(np.bincount(rows) == len(items)).astype(np.int32)
