"""How readings become items: by a condition, past a threshold, or in a bin.

`groups` gives each reading's group, rising, where each group has percentiles of its own.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpumine.errors import OptionError, flag
from gpumine.messages import closest, listed
from gpumine.readers.columns.table import tidy_names
from gpumine.readers.options import Cutoffs, Limit, ReadOptions

_LEVELS = {
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["very low", "low", "high", "very high"],
    5: ["very low", "low", "medium", "high", "very high"],
}
_COMPARISONS = {">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal}
_SIGNS = {"above": ">", "below": "<"}


class SeriesName(NamedTuple):
    """Long readings also say whose a series is, and in which column its values stand."""

    name: str
    owner: str = ""
    column: str = ""


class Test(NamedTuple):
    """An item that is present where all of some comparisons hold."""

    item: str
    comparisons: tuple[tuple[str, Limit], ...]

    def passed(self, values: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        passes = []
        for sign, (limit, percentile) in self.comparisons:
            cutoff = next(_quantiles(values, groups, np.array([limit]), 100)) if percentile else limit
            passes.append(_COMPARISONS[sign](values, cutoff))
        return passes[0] if len(passes) == 1 else passes[0] & passes[1]


class Itemiser:
    """`tests` has those of each series. One that no `when` names takes the thresholds, or is `binned`."""

    def __init__(self, options: ReadOptions, series: Sequence[SeriesName]) -> None:
        self.tests = _conditions(options, series)
        others = [at for at, tests in enumerate(self.tests) if not tests]
        names = [series[at].name for at in others]
        if options.cutoffs and options.conditions and not others and not options.records:
            raise OptionError(f"{flag(min(options.cutoffs))} has nothing to apply to, since --when names every series")
        limits = {_SIGNS[option]: _limits(given, option, names) for option, given in options.cutoffs.items()}
        for place, at in enumerate(others if limits else []):
            self.tests[at].append(Test(names[place], tuple((sign, each[place]) for sign, each in limits.items())))

        self._edges, self._levels = options.edges, _level_names(options)
        self.binned = {at: place for place, at in enumerate(others if self._levels else [])}
        self.bin_names = [f"{series[at].name}={level}" for at in self.binned for level in self._levels]
        self.ranges: dict[str, tuple[float, float]] = {}  # the lowest and highest reading in each bin
        self.series_of = {test.item: at for at, tests in enumerate(self.tests) for test in tests}
        self.series_of |= dict(zip(self.bin_names, np.repeat(others, len(self._levels)).tolist(), strict=True))
        self.owners = {item: series[at].owner or series[at].name for item, at in self.series_of.items()}

    @property
    def alike(self) -> bool:
        """Whether every series has the same one test, with no percentile."""
        kinds = {tuple(test.comparisons for test in tests) for tests in self.tests}
        return len(kinds) == 1 == len(self.tests[0]) and not any(limit.percentile for _, limit in self.tests[0][0][1])

    def bins(self, series: int, values: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        """Give each reading's place in `bin_names`, or -1. Ties go to the lower bin."""
        count = len(self._levels)
        first = self.binned[series] * count
        each_edge = self._edges or _quantiles(values, groups, np.arange(1, count), count)
        if groups is not None:
            levels = sum((values > edge for edge in each_edge), np.zeros(len(values), np.int64))
        else:
            edges = np.array(list(each_edge))
            levels = np.searchsorted(edges, values)
            known = np.sort(values[~np.isnan(values)])
            for level, (start, stop) in enumerate(pairwise([0, *np.searchsorted(known, edges, "right"), len(known)])):
                if start < stop:
                    self.ranges[self.bin_names[first + level]] = float(known[start]), float(known[stop - 1])
        return np.where(np.isnan(values), -1, first + levels)


def _conditions(options: ReadOptions, series: Sequence[SeriesName]) -> list[list[Test]]:
    tests: list[list[Test]] = [[] for _ in series]
    for text, subject, sign, limit in options.conditions:
        (wanted,) = (name.casefold() for name in tidy_names([subject]))
        items = {at: text for at, each in enumerate(series) if each.name.casefold() == wanted}
        items = {at: items[at] for at in items if series[at].name == subject} or items
        items = items or {
            at: f"{each.owner} {text}" for at, each in enumerate(series) if each.column.casefold() == wanted
        }
        if not items:
            names = [each.name for each in series]
            hint = closest(subject, names) or f"; they are {listed(names)}"
            raise OptionError(f"--when {text}: there are no readings of {subject!r}{hint}")
        for at, item in items.items():
            tests[at].append(Test(item, ((sign, limit),)))
    return tests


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


def _level_names(options: ReadOptions) -> list[str]:
    if edges := [repr(edge).removesuffix(".0") for edge in options.edges]:
        return [f"up to {edges[0]}", *(f"{low} to {high}" for low, high in pairwise(edges)), f"over {edges[-1]}"]
    count = options.levels
    return _LEVELS.get(count) or [f"q{level:0{len(str(count))}}" for level in range(1, count + 1)]


def _quantiles(values: np.ndarray, groups: np.ndarray | None, parts: np.ndarray, whole: int) -> Iterator[np.ndarray]:
    """Give values that split the readings as interpolated quantiles do, with no rounding.

    A quantile that lies between two readings is given as the next float after the lower one. With `groups`, each part
    has one for each reading.
    """
    taken = ~np.isnan(values)
    if not taken.any():
        return iter(np.full(len(parts), np.nan))
    if groups is None:
        known, sizes = np.sort(values[taken]), np.array([taken.sum()])
    else:
        groups = np.append(0, np.cumsum(groups[1:] != groups[:-1]))  # only those that have this series
        by_value = np.argsort(values[taken])
        by_group = (
            np.sort(groups[taken][by_value] << 32 | np.arange(len(by_value))) & 0xFFFFFFFF
        )  # far quicker than lexsort
        known = values[taken][by_value[by_group]]
        sizes = np.bincount(groups[taken], minlength=groups[-1] + 1)
    index, rest = np.divmod(np.outer(parts, np.maximum(sizes - 1, 0)), whole)
    place = index.astype(int) + np.cumsum(sizes) - sizes
    low, high = known.take(place, mode="clip"), known.take(place + 1, mode="clip")
    quantiles = np.where((rest > 0) & (high > low), np.nextafter(low, np.inf), low)
    return (each[0 if groups is None else groups] for each in quantiles)
