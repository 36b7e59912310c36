"""Seasonal temporal patterns (Ho et al., STPM and DSTPM)."""

import math
from collections.abc import Callable
from typing import Any, Unpack

from gpumine import thresholds
from gpumine.engine.answers import ranks
from gpumine.engine.query import UNLIMITED
from gpumine.engine.seasons.kernels import LONGEST, Rules
from gpumine.engine.seasons.search import SeasonalSearch
from gpumine.errors import LimitError, OptionError
from gpumine.miners.granules import Granules, granules_of
from gpumine.miners.run import Run, RunKeywords
from gpumine.results.seasonal import SeasonalPatterns
from gpumine.thresholds import Amount, Range, Threshold
from gpumine.wording import counted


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
    widest, fewest = (
        thresholds.count(max_period, "max_period", durations=True),
        thresholds.count(min_density, "min_density", durations=True),
    )
    near, far = (
        thresholds.count(end, "distance", least=0, durations=True) for end in thresholds.ends(distance, "distance")
    )
    thresholds.check_order(near, far, near.unit == far.unit and near.value > far.value)
    seasons, longest = (
        min(thresholds.whole(min_seasons, "min_seasons"), UNLIMITED),
        thresholds.whole(max_length, "max_length"),
    )
    if longest > LONGEST:
        raise LimitError(f"--max-length {longest}: a seasonal pattern has at most {LONGEST} events")
    size = None if granule is None else thresholds.amount(granule, "granule")
    tolerance, overlap = thresholds.amount(epsilon, "epsilon"), thresholds.amount(min_overlap, "min_overlap")
    with Run(SeasonalPatterns, options) as run:
        loaded = run.read(data)
        cut = granules_of(loaded, size)
        total = len(cut.starts)
        counts = [
            _granules(given, cut, rounding)
            for given, rounding in ((widest, math.floor), (fewest, math.ceil), (near, math.ceil), (far, math.floor))
        ]
        if counts[2] > counts[3]:
            raise OptionError(f"--distance {near}:{far} comes to {counts[2]}:{counts[3]} granules, which holds none")
        # Only whole ticks are compared with epsilon, and with min_overlap less epsilon.
        slack = min(math.floor(tolerance.ticks(cut.clock)), 2**61)
        least = min(max(0, math.ceil(overlap.ticks(cut.clock) - tolerance.ticks(cut.clock))), 2**61)
        rules = Rules(counts[0], counts[1], seasons, counts[2], counts[3], slack, least + slack)
        kind = f"of {cut.steps}" if cut.steps else "numbered by the file" + ", so --granule isn't used" * bool(size)
        run.say("cut", f"{counted(total, 'granule')} {kind}, {counted(len(cut.instances.events), 'instance')}")
        run.say("note", f"a reading lasts {cut.sampling}" * bool(cut.sampling))
        apart = f"distance {near}:{far}" + f" = {counts[2]}:{counts[3]}" * bool(near.unit or far.unit)
        extras = [f"{given.option} {given}" for given in (tolerance, overlap) if given.value]
        named = [
            widest.resolved(counts[0]),
            fewest.resolved(counts[1]),
            f"min_seasons {seasons}",
            apart,
            f"max_length {longest}",
        ]
        run.say("using", ", ".join(named + extras))
        search = SeasonalSearch(cut.instances, len(cut.names), rules, longest, run.machine)
        names, levels = cut.names.take(search.events), getattr(loaded, "levels", {})
        return run.search(
            search.find,
            lambda answer: SeasonalPatterns(
                names, levels, cut.first_number, cut.starts, cut.ends, answer, run.machine.threads
            ),
            lambda: _advice(rules, total, len(search.events)),
            lambda rows: ranks(rows.score, rows.mark, rows.support),
        )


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
