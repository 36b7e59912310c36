"""Seasonal temporal patterns (Ho et al., STPM and DSTPM)."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from gpumine import thresholds
from gpumine.engine.order import ranks
from gpumine.engine.query import UNLIMITED
from gpumine.engine.seasons.kernels import LONGEST, Rules
from gpumine.engine.seasons.search import SeasonalSearch
from gpumine.errors import LimitError, OptionError
from gpumine.miners.granules import Granules, granules_of
from gpumine.miners.run import Run, RunKeywords
from gpumine.results.seasonal import SeasonalPatterns
from gpumine.thresholds import Amount, Range, Threshold
from gpumine.wording import counted, settings


def seasonal(
    data: Any,
    *,
    max_period: Threshold,
    min_density: Threshold,
    min_seasons: int,
    distance: Range,
    granule: Threshold | None = None,
    max_length: int = 3,
    epsilon: Threshold = 0,
    min_overlap: Threshold = 0,
    **options: Unpack[RunKeywords],
) -> SeasonalPatterns | int:
    """Find the arrangements of events that come back in at least `min_seasons` seasons.

    A season is at least `min_density` granules that hold the pattern, each within `max_period` of
    the last, and seasons lie `distance` apart.

    >>> days = [(day, ["cold"] if day % 10 < 3 else []) for day in range(30)]
    >>> found = seasonal(days, granule=1, max_period=1, min_density=3, min_seasons=3, distance="5:10")
    >>> [(season["first"], season["last"]) for row in found for season in row["seasons"]]
    [(1, 3), (11, 13), (21, 23)]
    """
    asked = _Asked(max_period, min_density, min_seasons, distance, epsilon, min_overlap)
    longest = thresholds.whole(max_length, "max_length")
    if longest > LONGEST:
        raise LimitError(f"--max-length {longest}: a seasonal pattern has at most {LONGEST} events")
    size = None if granule is None else thresholds.amount(granule, "granule")
    with Run(SeasonalPatterns, options) as run:
        loaded = run.read(data)
        cut = granules_of(loaded, size)
        rules, total = asked.rules(cut), len(cut.starts)
        unused = ", so --granule isn't used" if size else ""
        kind = f"of {cut.steps}" if cut.steps else f"numbered by the file{unused}"
        run.say("cut", f"{counted(total, 'granule')} {kind}, {counted(len(cut.instances.events), 'instance')}")
        if cut.sampling:
            run.say("note", f"a reading lasts {cut.sampling}")
        run.say("using", asked.resolved(rules, longest))
        search = SeasonalSearch(cut.instances, len(cut.names), rules, longest, run.machine)
        names, levels = cut.names.take(search.events), getattr(loaded, "levels", {})
        named = partial(SeasonalPatterns, names, levels, cut.first_number, cut.starts, cut.ends)
        return run.search(
            search.find,
            lambda answer: named(answer, run.machine.threads),
            lambda: _advice(rules, total, len(search.events)),
            lambda rows: ranks(rows.score, rows.mark, rows.support),
        )


class _Asked:
    """The thresholds of a season and of the relations, checked as far as they can be without data."""

    def __init__(
        self, max_period: Any, min_density: Any, min_seasons: Any, distance: Any, epsilon: Any, min_overlap: Any
    ) -> None:
        self._max_period = thresholds.count(max_period, "max_period", durations=True)
        self._min_density = thresholds.count(min_density, "min_density", durations=True)
        ends = thresholds.ends(distance, "distance")
        near, far = self._distance = [thresholds.count(end, "distance", least=0, durations=True) for end in ends]
        thresholds.check_order(near, far, near.unit == far.unit and near.value > far.value)
        self._min_seasons = min(thresholds.whole(min_seasons, "min_seasons"), UNLIMITED)
        self._epsilon = thresholds.amount(epsilon, "epsilon")
        self._min_overlap = thresholds.amount(min_overlap, "min_overlap")

    def rules(self, cut: Granules) -> Rules:
        near, far = self._distance
        widest, fewest = _granules(self._max_period, cut, math.floor), _granules(self._min_density, cut, math.ceil)
        nearest, farthest = _granules(near, cut, math.ceil), _granules(far, cut, math.floor)
        if nearest > farthest:
            raise OptionError(f"--distance {near}:{far} comes to {nearest}:{farthest} granules, which holds none")
        # Only whole ticks are compared with epsilon, and with min_overlap less epsilon.
        epsilon = self._epsilon.ticks(cut.clock)
        slack = min(math.floor(epsilon), 2**61)
        least = min(max(0, math.ceil(self._min_overlap.ticks(cut.clock) - epsilon)), 2**61)
        return Rules(widest, fewest, self._min_seasons, nearest, farthest, slack, least + slack)

    def resolved(self, rules: Rules, max_length: int) -> str:
        near, far = self._distance
        apart = f"{near}:{far}" + (f" = {rules.nearest}:{rules.farthest}" if near.unit or far.unit else "")
        parts = [self._max_period.resolved(rules.max_period), self._min_density.resolved(rules.min_density)]
        parts += settings(min_seasons=rules.min_seasons, distance=apart, max_length=max_length)
        parts += [f"{given.option} {given}" for given in (self._epsilon, self._min_overlap) if given.value]
        return ", ".join(parts)


def _granules(given: Amount, cut: Granules, rounding: Callable[[Any], int]) -> int:
    """Resolve a number of granules, a share of them, or a duration."""
    if not given.is_duration:
        return min(given.of(len(cut.starts), least=int(given.value > 0)), UNLIMITED)
    if cut.steps is None:
        raise given.refuse("the file numbers its own granules, so give a number of those or a percentage")
    granules = rounding(cut.steps.count(given))
    if not granules and given.option == "max_period":
        raise given.refuse(f"that is shorter than a granule of {cut.steps}")
    return min(granules, UNLIMITED)


def _advice(rules: Rules, granules: int, promising: int) -> str:
    between = max(rules.nearest, rules.max_period + 1) - 1
    room = (granules + between) // (rules.min_density + between)
    if room < rules.min_seasons:
        return (
            f"the data has no room for {counted(rules.min_seasons, 'season')}: its {granules:,} granules fit at most "
            f"{room:,} at this --min-density and --distance"
        )
    if not promising:
        return "no event is dense enough often enough; lower --min-density or --min-seasons, or raise --max-period"
    return "some events are dense enough, but not in seasons that far apart; widen --distance, or change --max-period"
