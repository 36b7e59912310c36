"""A database as arrays, which is what the algorithms take."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

UNLIMITED = 2**31 - 1


class Transactions(NamedTuple):
    """Sorted int64 `times`, and the distinct int32 `items` of row r at `offsets[r]:offsets[r + 1]`."""

    times: np.ndarray
    offsets: np.ndarray
    items: np.ndarray
    n_items: int

    def take(self, rows: np.ndarray) -> "Transactions":
        lengths = np.diff(self.offsets)[rows]
        offsets = np.append(0, np.cumsum(lengths))
        places = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Transactions(self.times[rows], offsets, self.items[places], self.n_items)


class MinSupport(NamedTuple):
    """A support that depends on the number of rows: a share of them, rounded up, and at least a count."""

    share: Fraction
    least: int = 0

    def of(self, rows: Any) -> Any:
        if not isinstance(rows, int) and self.share.denominator >= 2**31:
            rows = rows.astype(object)
        return np.maximum(-(-rows * self.share.numerator // self.share.denominator), self.least).astype(np.int64)
