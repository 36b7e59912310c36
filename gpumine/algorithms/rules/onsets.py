"""Rules about what comes next, posed as rules about the same transaction."""

import numpy as np

from gpumine.algorithms.itemsets.items import rows_with
from gpumine.algorithms.transactions import Transactions
from gpumine.native.jit import kernel, spans


def onset_rows(data: Transactions, item: int, within: int, least_wait: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows that lack an item and lie `least_wait` before the end, and mark those that it follows `within`."""
    holding, counted = rows_with(data, (item,)), data.times[-1] - data.times >= least_wait
    counted[holding] = False
    rows, occurrences = np.flatnonzero(counted), data.times[holding]
    times = data.times[rows]
    following = np.searchsorted(occurrences, times, "right")
    return rows, (following < len(holding)) & (occurrences.take(following, mode="clip") - times <= within)


def with_outcome(data: Transactions, item: int, rows: np.ndarray, followed: np.ndarray) -> Transactions:
    """Take some rows, and add the item to those that are `followed` by it."""
    offsets = np.append(0, np.cumsum(np.diff(data.offsets)[rows] + followed))
    taken = Transactions(data.times[rows], offsets, np.full(offsets[-1], item, np.int32), data.n_items)
    _copy_rows(data, rows, taken)
    return taken


@kernel
def _copy_rows(source: Transactions, rows: np.ndarray, target: Transactions) -> None:
    data, out = spans(source), spans(target)
    for place, row in enumerate(rows):
        items, room = data.items[data.offsets[row] :], out.items[out.offsets[place] :]
        for at in range(data.offsets[row + 1] - data.offsets[row]):
            room[at] = items[at]
