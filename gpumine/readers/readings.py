"""From numeric readings to items: past a threshold, or in a quantile bin."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gpumine.assembly import Cells
from gpumine.errors import OptionError, flag
from gpumine.readers.matrices import true_cells
from gpumine.readers.options import ReadOptions, cutoff
from gpumine.wording import listed

_LEVELS = {
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["very low", "low", "high", "very high"],
    5: ["very low", "low", "medium", "high", "very high"],
}


class Readings(NamedTuple):
    """A matrix of values with a row for each name or, given `series`, one value a row."""

    values: np.ndarray
    names: list[str]
    series: np.ndarray | None = None

    def by_series(self) -> list[Any]:
        """Give the positions in `values.ravel()` of each series' readings."""
        if self.series is None:
            return [slice(at, at + self.values.shape[1]) for at in range(0, self.values.size, self.values.shape[1])]
        order = np.argsort(self.series, kind="stable")
        return np.split(order, np.searchsorted(self.series[order], np.arange(len(self.names))))[1:]


def averaged(readings: Readings, groups: np.ndarray) -> tuple[Readings, np.ndarray]:
    """Average each series within groups of rows. Also gives a first row for each new one."""
    values, names, series = readings
    keys = groups if series is None else np.unique(groups, return_inverse=True)[1] * (len(names) + 1) + series + 1
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.concatenate([[True], np.diff(keys[order]) != 0]))
    known = ~np.isnan(values[..., order])
    present = np.where(known, values[..., order], 0)
    with np.errstate(all="ignore"):
        means = np.add.reduceat(present, starts, -1) / np.add.reduceat(known, starts, -1, np.int64)
        # Twelve digits are kept, so that rounding in the sum can't carry a mean past a threshold.
        scale = 10 ** (11 - np.floor(np.log10(np.maximum.reduceat(np.abs(present), starts, -1))).clip(-10, 11))
        means = np.where(np.isfinite(means), np.round(means * scale) / scale, means)
    return Readings(means, names, None if series is None else series[order[starts]]), order[starts]


class Thresholds:
    """`above` and `below` for each series. Percentiles need the `readings`."""

    def __init__(self, options: ReadOptions, names: list[str], readings: Readings | None = None) -> None:
        given = (("above", options.above, np.greater), ("below", options.below, np.less))
        self._tests = [
            (compare, _limits(value, option, names, readings)) for option, value, compare in given if value is not None
        ]

    def passed(self, values: np.ndarray, series: np.ndarray | None = None) -> np.ndarray:
        passes = []
        for compare, limits in self._tests:
            if len(limits) and (limits == limits[0]).all():
                passes.append(compare(values, limits[0]))
            else:
                passes.append(compare(values, limits[:, None] if series is None else np.append(limits, np.nan)[series]))
        return reduce(np.logical_and, passes)


def passing(readings: Readings, options: ReadOptions) -> Cells:
    values, names, series = readings
    passes = Thresholds(options, names, readings).passed(values, series)
    if series is None:
        return true_cells(passes.T, names)
    codes = series | passes.view(np.int8) - 1  # -1 where it fails
    return Cells(range(len(values) + 1), codes, pa.array(names, pa.string()))


def _limits(given: Any, option: str, names: list[str], readings: Readings | None) -> np.ndarray:
    if hasattr(given, "keys"):
        by_name: Mapping[str, Any] = {str(name).strip().casefold(): value for name, value in given.items()}
        if lacking := [name for name in names if name.casefold() not in by_name]:
            raise OptionError(f"{flag(option)} has no threshold for {listed(lacking)}; add one, or exclude them")
        cutoffs = [cutoff(by_name[name.casefold()], option) for name in names]
    elif isinstance(given, str) or not np.iterable(given):
        cutoffs = [cutoff(given, option)] * len(names)
    else:
        cutoffs = [cutoff(value, option) for value in given]
        if len(cutoffs) != len(names):
            raise OptionError(f"{flag(option)} has {len(cutoffs)} thresholds for the columns {listed(names)}")
    limits = np.array([number for number, _ in cutoffs])
    if readings and any(percentile for _, percentile in cutoffs):
        for index, places in enumerate(readings.by_series()):
            if cutoffs[index][1]:
                limits[index] = _quantiles(_sorted(readings.values.ravel()[places]), np.array([limits[index]]), 100)[0]
    return limits


def _sorted(values: np.ndarray) -> np.ndarray:
    return np.sort(values[~np.isnan(values)])


def _quantiles(known: np.ndarray, parts: np.ndarray, whole: int) -> np.ndarray:
    """Give values that split the readings as interpolated quantiles do, with no rounding.

    A quantile that lies between two readings is given as the next float after the lower one.
    """
    if not len(known):
        return np.full(len(parts), np.nan)
    index, rest = np.divmod(parts * (len(known) - 1), whole)
    low = known[index.astype(int)]
    between = (rest > 0) & (known[np.minimum(index.astype(int) + 1, len(known) - 1)] > low)
    return np.where(between, np.nextafter(low, np.inf), low)


def binned(readings: Readings, bins: int) -> tuple[Cells, dict[str, tuple[float, float]]]:
    """Give `name=level` items, and the lowest and highest reading of each. Ties go to the lower bin."""
    levels = _LEVELS.get(bins) or [f"q{level:0{len(str(bins))}}" for level in range(1, bins + 1)]
    names = [f"{name}={level}" for name in readings.names for level in levels]
    flat = readings.values.ravel()
    codes, ranges = np.full(len(flat), -1, np.int32), {}
    for index, places in enumerate(readings.by_series()):
        values = flat[places]
        known = _sorted(values)
        edges = _quantiles(known, np.arange(1, bins), bins)
        codes[places] = np.where(np.isnan(values), -1, index * bins + np.searchsorted(edges, values))
        cuts = [0, *np.searchsorted(known, edges, "right"), len(known)]
        for level in range(bins):
            if cuts[level] < cuts[level + 1]:
                ranges[names[index * bins + level]] = float(known[cuts[level]]), float(known[cuts[level + 1] - 1])
    width = len(readings.names) if readings.series is None else 1
    by_row = codes.reshape(width, -1).T.ravel()
    return Cells(range(0, len(codes) + 1, width), by_row, pa.array(names, pa.string())), ranges
