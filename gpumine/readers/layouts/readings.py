"""From numeric readings to items: past a threshold, or in a quantile bin."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import Stamps
from gpumine.data.database import Database, assemble
from gpumine.data.matrices import true_cells
from gpumine.data.missing import Missing, gaps_of_long, gaps_of_series
from gpumine.errors import OptionError, flag
from gpumine.messages import listed
from gpumine.native.memory import empty, reserve
from gpumine.readers.columns.table import Table, tidy_names
from gpumine.readers.options import Cutoffs, Limit, ReadOptions
from gpumine.runtime.scheduler import stable_order

_LEVELS = {
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["very low", "low", "high", "very high"],
    5: ["very low", "low", "medium", "high", "very high"],
}


class WideReadings:
    """A column for each series, and a row for each transaction. With `resample`, a step's rows are averaged."""

    def __init__(self, table: Table, names: list[str], stamps: Stamps) -> None:
        self._table, self.names = table, names
        self._order = _time_order(stamps.ticks)
        stamps = stamps[self._order]
        self._starts = _run_starts(stamps.ticks) if table.options.step else None
        self.stamps = stamps if self._starts is None else stamps[self._starts]

    def __iter__(self) -> Iterator[np.ndarray]:
        for values in self._table.numbers(self.names):
            yield values[self._order] if self._starts is None else _means(values[self._order], self._starts)

    def database(self, options: ReadOptions) -> Database:
        rows, width, gaps = len(self.stamps), len(self.names), []

        def each_series() -> Iterator[tuple[int, np.ndarray]]:
            for series, values in enumerate(self):
                gaps.append(gaps_of_series(series, values))
                yield series, values

        if options.levels:
            reserve(4 * rows * width)
            bins, codes = _Bins(self.names, options.levels), empty(rows * width, np.int32)
            for series, values in each_series():
                codes[series::width] = bins.codes(series, values)
            cells, levels = ItemLists(range(0, len(codes) + 1, width), codes, bins.names), bins.ranges
        else:
            passed = starmap(_Thresholds(options, self.names).passed, each_series())
            cells, levels = true_cells(passed, rows, self.names), {}
        database = replace(assemble(self.stamps, cells, columnar=True), levels=levels)
        return _with_missing(database, cells.names, options, np.concatenate(gaps))


@dataclass
class LongReadings:
    """A reading on each row, in time order. `series` indexes `names`, and is -1 for none."""

    stamps: Stamps
    series: np.ndarray
    values: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, table: Table, item: str, value: str, stamps: Stamps) -> "LongReadings":
        (series, names), (values,) = table.labels(item), table.numbers([value])
        if not table.options.step:
            order = _time_order(stamps.ticks)
            return cls(stamps[order], series[order], values[order], names.to_pylist())
        keys = np.unique(stamps.ticks, return_inverse=True)[1] * (len(names) + 1) + series + 1
        order = stable_order(keys)
        starts = _run_starts(keys[order])
        return cls(stamps[order[starts]], series[order[starts]], _means(values[order], starts), names.to_pylist())

    def by_series(self) -> list[np.ndarray]:
        """Give the rows of each series."""
        order = stable_order(self.series)
        return np.split(order, np.searchsorted(self.series[order], np.arange(len(self.names))))[1:]

    def database(self, options: ReadOptions) -> tuple[Database, int]:
        """Also gives the number of readings that repeat an earlier one's series and time."""
        names, levels = pa.array(self.names, pa.string()), {}
        if options.levels:
            bins, codes = _Bins(self.names, options.levels), np.full(len(self.values), -1, np.int32)
            for series, rows in enumerate(self.by_series()):
                codes[rows] = bins.codes(series, self.values[rows])
            names, levels = bins.names, bins.ranges
        else:
            codes = self.series | self._passed(options).view(np.int8) - 1  # -1 where it fails
        database = replace(
            assemble(self.stamps, ItemLists(range(len(codes) + 1), codes, names), self.stamps.ticks), levels=levels
        )
        gaps, repeats = gaps_of_long(self.stamps.ticks, self.series, self.values, len(self.names))
        return _with_missing(database, names, options, gaps), repeats

    def _passed(self, options: ReadOptions) -> np.ndarray:
        thresholds = _Thresholds(options, self.names)
        if thresholds.alike and self.names:
            return thresholds.passed(0, self.values)
        passed = np.zeros(len(self.values), bool)
        for series, rows in enumerate(self.by_series()):
            passed[rows] = thresholds.passed(series, self.values[rows])
        return passed


def _with_missing(database: Database, names: pa.Array, options: ReadOptions, gaps: np.ndarray) -> Database:
    series_of = np.asarray(pc.index_in(database.names, names)) // (options.levels or 1)
    return replace(database, missing=Missing(series_of, gaps))


def _time_order(ticks: np.ndarray) -> slice | np.ndarray:
    return slice(None) if (ticks[1:] >= ticks[:-1]).all() else stable_order(ticks)


def _run_starts(keys: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))


def _means(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Average the readings from each start to the next."""
    known = ~np.isnan(values)
    present = values if known.all() else np.where(known, values, 0)
    with np.errstate(all="ignore"):
        means = np.add.reduceat(present, starts) / np.add.reduceat(known, starts, dtype=np.int64)
        # Twelve digits are kept, so that rounding in the sum can't carry a mean past a threshold.
        scale = 10 ** (11 - np.floor(np.log10(np.maximum.reduceat(np.abs(present), starts))).clip(-10, 11))
        return np.where(np.isfinite(means), np.round(means * scale) / scale, means)


class _Thresholds:
    """`above` and `below` for each series. They are `alike` if one number serves all."""

    def __init__(self, options: ReadOptions, names: list[str]) -> None:
        tests = {"above": np.greater, "below": np.less}
        self._tests = [(tests[option], _limits(given, option, names)) for option, given in options.cutoffs.items()]
        self.alike = not options.has_percentiles and all(len(set(cutoffs)) == 1 for _, cutoffs in self._tests)

    def passed(self, series: int, values: np.ndarray) -> np.ndarray:
        passes = []
        for test, cutoffs in self._tests:
            limit, percentile = cutoffs[series]
            passes.append(test(values, _quantiles(_sorted(values), np.array([limit]), 100)[0] if percentile else limit))
        return passes[0] if len(passes) == 1 else passes[0] & passes[1]


def _limits(given: Cutoffs, option: str, names: list[str]) -> list[Limit]:
    if isinstance(given, dict):
        by_name = {name.casefold(): value for name, value in zip(tidy_names(given), given.values(), strict=True)}
        if lacking := [name for name in names if name.casefold() not in by_name]:
            raise OptionError(f"{flag(option)} has no threshold for {listed(lacking)}; add one, or exclude them")
        return [by_name[name.casefold()] for name in names]
    if not isinstance(given, list):
        return [given] * len(names)
    if len(given) != len(names):
        raise OptionError(f"{flag(option)} has {len(given)} thresholds for the columns {listed(names)}")
    return given


class _Bins:
    """The items `name=level`, and the lowest and highest reading of each. Ties go to the lower bin."""

    def __init__(self, names: list[str], bins: int) -> None:
        levels = _LEVELS.get(bins) or [f"q{level:0{len(str(bins))}}" for level in range(1, bins + 1)]
        self._names = [f"{name}={level}" for name in names for level in levels]
        self._bins, self.names = bins, pa.array(self._names, pa.string())
        self.ranges: dict[str, tuple[float, float]] = {}

    def codes(self, series: int, values: np.ndarray) -> np.ndarray:
        known, first = _sorted(values), series * self._bins
        edges = _quantiles(known, np.arange(1, self._bins), self._bins)
        cuts = [0, *np.searchsorted(known, edges, "right"), len(known)]
        for level in range(self._bins):
            if cuts[level] < cuts[level + 1]:
                self.ranges[self._names[first + level]] = float(known[cuts[level]]), float(known[cuts[level + 1] - 1])
        return np.where(np.isnan(values), -1, first + np.searchsorted(edges, values))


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
