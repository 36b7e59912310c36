"""The autocovariance of a sequence of sets of items."""

from typing import Any

import numpy as np

from gpumine.engine.census import supports
from gpumine.engine.jit import kernel, spans
from gpumine.engine.machine import Machine
from gpumine.engine.query import Transactions
from gpumine.engine.rhythms.distances import Distances, Occurrences


def covariance_of(data: Transactions, steps: int, machine: Machine) -> tuple[np.ndarray, float]:
    """Sum the items' autocovariances, and give the greatest weight among them.

    Each item is weighted to about the same variance, except those too rare for that to be safe.
    """
    counts = supports(data)
    density = counts / steps
    variance = np.maximum(density * (1 - density), min(0.25, 3 / steps**0.5))
    weights = np.maximum(1, np.rint(1 / variance)).astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(counts)])
    by_item, expected = np.empty(len(data.items), np.int32), np.zeros(steps)
    _transpose(data, starts[:-1].copy(), by_item, weights * density, expected)
    pairs = np.zeros(steps, np.int64)
    distances = Distances(Occurrences(by_item, starts, weights, steps), machine.threads)
    for first, found in machine.run(distances, lambda: None):
        pairs[first : first + len(found)] += found
    centring = np.cumsum(expected)[::-1] + np.cumsum(expected[::-1])[::-1]
    covariance = pairs - centring + (weights * density**2).sum() * np.arange(steps, 0, -1)
    return covariance, float(weights.max(initial=1))


@kernel
def _transpose(data: Any, cursors: Any, by_item: Any, loads: Any, expected: Any) -> None:
    steps, offsets, items, _ = spans(data)
    for row in range(len(steps)):
        for at in range(offsets[row], offsets[row + 1]):
            by_item[cursors[items[at]]] = steps[row]
            cursors[items[at]] += 1
            expected[steps[row]] += loads[items[at]]
