"""What a problem's single items measure, whatever the thresholds."""

import copy
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from gpumine.algorithms.itemsets.layout import empty_block, measure_items
from gpumine.algorithms.itemsets.measure import KEEP, STATE
from gpumine.algorithms.itemsets.measures.folds import Fold, begin, feed, finish, score_of
from gpumine.algorithms.itemsets.query import Problem
from gpumine.algorithms.transactions import Transactions
from gpumine.native.jit import kernel, spans


class ItemSupports:
    """The `rows` that hold `problem.containing`, and each item's `support` and `ps` in them.

    Under a measure each also has a verdict. An item that can't be in any pattern has a ps of -1.
    """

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
        self.verdicts = np.full(data.n_items, KEEP, np.int32)
        if problem.measured and len(self.rows):
            states = np.empty(data.n_items, STATE)
            _fold_items(
                Fold(problem.measure, data.times, problem.ends), data, self.rows, states, self.ps, self.verdicts
            )
        if problem.neighbours is not None and problem.containing:
            named = list(problem.containing)
            near = np.unpackbits(np.bitwise_and.reduce(problem.neighbours[named]), None, data.n_items, "little") > 0
            self.ps[~(near & near[named].all())] = -1
        if problem.excluded is not None:
            self.ps[problem.excluded] = -1

    def without(self, items: np.ndarray | list[int]) -> "ItemSupports":
        rest = copy.copy(self)
        rest.problem, rest.ps = replace(self.problem, excluded=np.asarray(items, np.int64)), self.ps.copy()
        rest.ps[items] = -1
        return rest

    @property
    def best_ps(self) -> int:
        """The highest ps of any itemset."""
        return int(self.ps.max(initial=0))


@kernel
def _fold_items(
    whole: Fold,
    transactions: Transactions,
    rows: np.ndarray,
    all_states: np.ndarray,
    ps: np.ndarray,
    verdicts: np.ndarray,
) -> None:
    fold, data, states = spans(whole), spans(transactions), spans(all_states)
    for item in range(data.n_items):
        begin(fold, states[item])
    for row in rows:
        for at in range(data.offsets[row], data.offsets[row + 1]):
            feed(fold, states[data.items[at]], row, row, 1)
    for item in range(data.n_items):
        verdicts[item] = verdict = finish(fold, states[item])
        ps[item] = score_of(states[item], verdict)


def supports(data: Transactions) -> np.ndarray:
    return ItemSupports(Problem(data)).support.astype(np.int64)


def rows_with(data: Transactions, items: tuple[int, ...]) -> np.ndarray:
    """List the transactions that hold all of some distinct items."""
    if not items:
        return np.arange(len(data.times), dtype=np.int32)
    each = (np.searchsorted(data.offsets, np.flatnonzero(data.items == item), "right") - 1 for item in items)
    return reduce(partial(np.intersect1d, assume_unique=True), each).astype(np.int32)
