"""Which readings weren't taken. A missing one says nothing, unlike one that failed a threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpumine.native.jit import kernel
from gpumine.native.memory import empty, frozen

_NO_GAPS = np.empty((0, 3), np.int32)


@dataclass(frozen=True, eq=False)
class Missing:
    """Each row of `gaps` is (series, start, stop): it has no reading in the transactions from start up to stop."""

    series_of: np.ndarray  # for each item
    gaps: np.ndarray

    def part(self, start: int, stop: int) -> "Missing":
        """Give the same for some consecutive transactions."""
        gaps = self.gaps[(self.gaps[:, 1] < stop) & (self.gaps[:, 2] > start)]
        gaps[:, 1:] = gaps[:, 1:].clip(start, stop) - start
        return Missing(self.series_of, gaps)

    def of_items(self, items: np.ndarray, start: int, stop: int) -> "Missing":
        """Like `part`, for some items alone, and in time that follows only their gaps there."""
        gaps, starts, stops = self._by_series
        series = np.unique(self.series_of[items]).astype(np.int64) << 32
        firsts, ends = stops.searchsorted(series + start, "right"), starts.searchsorted(series + stop)
        own = [gaps[first:end] for first, end in zip(firsts, ends, strict=True)]
        return Missing(self.series_of[items], np.concatenate([_NO_GAPS, *own])).part(start, stop)

    @cached_property
    def _by_series(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sort the gaps, and give their starts and stops as keys that begin with the series."""
        gaps = self.gaps[np.lexsort((self.gaps[:, 1], self.gaps[:, 0]))]
        series = gaps[:, 0].astype(np.int64) << 32
        return gaps, series + gaps[:, 1], series + gaps[:, 2]

    def observed(self, items: tuple[int, ...], transactions: int) -> np.ndarray:
        """Mark the transactions in which none of some items' series is missing."""
        _, starts, stops = self.gaps[np.isin(self.gaps[:, 0], self.series_of[list(items)])].T
        opened = np.bincount(starts, minlength=transactions + 1) - np.bincount(stops, minlength=transactions + 1)
        return np.cumsum(opened[:-1]) == 0


def gaps_of_series(series: int, values: np.ndarray) -> np.ndarray:
    absent = np.isnan(values)
    if not absent.any():
        return _NO_GAPS
    edges = np.flatnonzero(np.diff(absent, prepend=False, append=False)).reshape(-1, 2)
    return np.insert(edges.astype(np.int32), 0, series, axis=1)


def gaps_of_long(ticks: np.ndarray, series: np.ndarray, values: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """Take a reading a row, in time order. Also counts those that repeat an earlier one's series and time."""
    gaps = empty(3 * (len(ticks) + count), np.int32).reshape(-1, 3)
    found, repeats = _find_gaps(frozen(ticks), frozen(series), frozen(values), np.zeros(count, np.int32), gaps)
    return gaps[:found].copy(), repeats


@kernel
def _find_gaps(
    ticks: np.ndarray, series: np.ndarray, values: np.ndarray, expected: np.ndarray, gaps: np.ndarray
) -> tuple[int, int]:
    """`expected` is the transaction after each series' latest reading."""
    transaction = found = repeats = 0
    for row in range(len(ticks)):
        transaction += row > 0 and ticks[row] != ticks[row - 1]
        own = series[row]
        if own < 0 or np.isnan(values[row]):
            continue
        if expected[own] < transaction:
            gaps[found, 0], gaps[found, 1], gaps[found, 2] = own, expected[own], transaction
            found += 1
        repeats += expected[own] > transaction
        expected[own] = transaction + 1
    for own in range(len(expected)):
        if expected[own] <= transaction:
            gaps[found, 0], gaps[found, 1], gaps[found, 2] = own, expected[own], transaction + 1
            found += 1
    return found, repeats
