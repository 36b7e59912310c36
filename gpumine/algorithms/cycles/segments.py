"""A sequence of steps, cut into the segments of one period."""

import numpy as np

from gpumine.algorithms.transactions import Transactions


def from_step(data: Transactions, first: int) -> Transactions:
    """Leave out the steps before one, and count from it."""
    if not first:
        return data
    row = int(np.searchsorted(data.times, first))
    start = data.offsets[row]
    return Transactions(data.times[row:] - first, data.offsets[row:] - start, data.items[start:], data.n_items)


def segments_of(data: Transactions, length: int, period: int) -> tuple[Transactions, np.ndarray]:
    """Give a period's whole segments as transactions of cells, and the offset and item of each cell."""
    steps, offsets, items, n_items = data
    count = max(length, 0) // period
    bounds = offsets[np.searchsorted(steps, np.arange(count + 1) * period)]
    cells = (np.repeat(steps % period * n_items, np.diff(offsets)) + items)[: bounds[-1]]
    if period * n_items <= 2 * len(cells):
        known = np.arange(period * n_items)
    else:
        known, cells = np.unique(cells, return_inverse=True)
    table = np.stack(np.divmod(known, max(n_items, 1)), axis=1).astype(np.int32)
    return Transactions(np.arange(count), bounds, cells.astype(np.int32), len(known)), table
