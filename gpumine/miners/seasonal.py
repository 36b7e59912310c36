"""Seasonal temporal patterns (Ho et al., STPM and DSTPM)."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Annotated, Any, Unpack

import numpy as np

from gpumine.algorithms.rows.answers import Ready
from gpumine.algorithms.rows.order import ranks, take
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.seasons.kernels import LONGEST, Rules
from gpumine.algorithms.seasons.phases import phase_masks
from gpumine.algorithms.seasons.search import SeasonalSearch
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.data import thresholds
from gpumine.data.calendars import DAY, WEEK, YEAR, Cycle
from gpumine.data.database import Database
from gpumine.data.intervals import Intervals
from gpumine.data.names import item_names
from gpumine.data.steps import steps_of, usual_steps
from gpumine.data.thresholds import Amount, Range, Threshold
from gpumine.errors import LimitError, OptionError, flag
from gpumine.keywords import Option
from gpumine.messages import closest, counted, listed, settings
from gpumine.miners.common.entry import miner
from gpumine.miners.common.granules import Granules, granules_of
from gpumine.miners.common.run import Run, RunKeywords
from gpumine.readers.columns.clocks import CALENDAR_NAMES
from gpumine.results.seasonal import SeasonalPatterns, phases_of

_ANY_SEASON: dict[str, object] = {"max_period": 1, "min_density": 1, "min_seasons": 1, "distance": "0:1"}


@miner(SeasonalPatterns)
def seasonal(
    data: object,
    *,
    every: Annotated[
        Threshold | None,
        Option("1y|1w|1d", "How often seasons return. It supplies each threshold below that isn't given."),
    ] = None,
    max_period: Annotated[
        Threshold | None, Option("N", "The widest gap within a season, in granules, as a percentage or as a duration.")
    ] = None,
    min_density: Annotated[Threshold | None, Option("N", "The fewest granules in a season.")] = None,
    min_seasons: Annotated[int | None, Option("N", "The fewest seasons.")] = None,
    distance: Annotated[Range | None, Option("A:B", "The gap from one season's end to the next one's start.")] = None,
    granule: Annotated[
        Threshold | None, Option("SIZE", "The length of a granule: a duration, or a number where times are numbers.")
    ] = None,
    max_length: Annotated[int, Option("N", "The most events in a pattern (3).")] = 3,
    epsilon: Annotated[Threshold, Option("GAP", "The tolerance in relations between intervals (0).")] = 0,
    min_overlap: Annotated[Threshold, Option("GAP", "The least overlap for `overlaps` (0).")] = 0,
    top: Annotated[int | None, Option("K", "Keep the K strongest rows.")] = None,
    containing: Annotated[
        Iterable[str] | None, Option("EVENT", "Keep patterns with this event. May be repeated.", repeatable=True)
    ] = None,
    **options: Unpack[RunKeywords],
) -> SeasonalPatterns | int:
    """Find the arrangements of events that come back in at least `min_seasons` seasons.

    A season is at least `min_density` granules that hold the pattern, each within `max_period` of
    the last, and seasons lie `distance` apart. `every` ("1y", "1w" or "1d") supplies those that
    aren't given, and puts first the patterns that keep best to one part of that cycle.

    >>> days = [(day, ["cold"] if day % 10 < 3 else []) for day in range(30)]
    >>> found = seasonal(days, granule=1, max_period=1, min_density=3, min_seasons=3, distance="5:10")
    >>> [(season["first"], season["last"]) for row in found for season in row["seasons"]]
    [(1, 3), (11, 13), (21, 23)]
    """
    given = {"max_period": max_period, "min_density": min_density, "min_seasons": min_seasons, "distance": distance}
    given = {name: value for name, value in given.items() if value is not None}
    cycle = None if every is None else _cycle_of(thresholds.amount(every, "every"))
    if not cycle and (lacking := [flag(name) for name in _ANY_SEASON if name not in given]):
        raise OptionError(f"give --every 1y, 1w or 1d, which supplies the thresholds, or else {', '.join(lacking)}")
    _Asked(_ANY_SEASON | given, epsilon, min_overlap)  # so that a fault is found before the data is read
    longest, best = thresholds.whole(max_length, "max_length"), thresholds.optional_whole(top, "top")
    if longest > LONGEST:
        raise LimitError(f"--max-length {longest}: a seasonal pattern has at most {LONGEST} events")
    size = None if granule is None else thresholds.amount(granule, "granule")
    with Run(SeasonalPatterns, options) as run:
        loaded = run.read(data)
        if cycle and isinstance(loaded, Database):
            loaded = _without_calendar(run, loaded)
        cut = _cut_for(cycle, loaded) if cycle and not size else granules_of(loaded, size)
        asked = _Asked((_thresholds_for(cycle, cut) if cycle else {}) | given, epsilon, min_overlap)
        rules, total = asked.rules(cut), len(cut.starts)
        unused = ", so --granule isn't used" if size else ""
        kind = f"of {cut.steps}" if cut.steps else f"numbered by the file{unused}"
        run.say("cut", f"{counted(total, 'granule')} {kind}, {counted(len(cut.instances.events), 'instance')}")
        if cut.sampling:
            run.say("note", f"a reading lasts {cut.sampling}")
        wanted = _events(cut, containing)
        others = settings(every=every, top=top, containing=" + ".join(cut.names.take(wanted).to_pylist()))
        run.say("using", ", ".join([asked.resolved(rules, longest), *others]))
        named_by = cycle or _nearest_cycle(rules, cut)
        search = SeasonalSearch(cut.instances, len(cut.names), _phases(named_by, cut), rules, longest, run.machine)
        names, levels = cut.names.take(search.events), getattr(loaded, "levels", {})
        named = partial(SeasonalPatterns, names, levels, cut.first_number, cut.starts, cut.ends, named_by)
        others_given = {"every": every, "granule": granule, "epsilon": epsilon, "min_overlap": min_overlap}
        keywords = given | others_given | {"top": top, "containing": containing}
        run.may_retry(seasonal, loaded, keywords, lambda: {"max_length": range(1, longest)})
        return run.search(
            partial(_containing, search, wanted) if len(wanted) else search.find,
            lambda answer: named(answer, run.machine.threads),
            lambda: _advice(rules, total, len(search.events)),
            _by_confinement if cycle else lambda rows: ranks(rows.measure, rows.detail, rows.support),
            best,
        )


def _by_confinement(rows: Rows) -> np.ndarray:
    """Rank by how well a pattern keeps to a part of the cycle, for each of its events."""
    return ranks(phases_of(rows)[1] // rows.detail, -rows.detail)


def _cycle_of(every: Amount) -> Cycle:
    seconds = every.value * YEAR.seconds / 12 if every.unit == "mo" else every.value * every.is_duration
    cycle = next((cycle for cycle in (YEAR, WEEK, DAY) if abs(seconds / cycle.seconds - 1) < 0.001), None)
    if cycle is None:
        raise every.refuse("expected 1y, 1w or 1d; for another length, give the thresholds themselves")
    return cycle


def _without_calendar(run: Run, database: Database) -> Database:
    """Leave out the levels of a column such as `month`, whose seasons would head the list and say nothing."""
    series = [name.partition("=")[0] if "=" in name else "" for name in database.items]
    dated = np.array([bool(re.fullmatch(CALENDAR_NAMES, name, re.I)) for name in series], bool)
    if dated.all() or not dated.any():
        return database
    run.say("note", f"the calendar's own columns are left out: {listed(sorted(set(compress(series, dated))))}")
    kept = ~dated[database.codes]
    return replace(database, codes=database.codes[kept], offsets=np.append(0, np.cumsum(kept))[database.offsets])


def _cut_for(cycle: Cycle, loaded: Database | Intervals) -> Granules:
    """Cut at the cycle's usual granule or, if readings are no closer than that, give each a granule of its own."""
    stamps = loaded.starts if isinstance(loaded, Intervals) else loaded.stamps
    if not stamps.clock.dated:
        raise OptionError("--every needs date-times; see --time and --date-format, or give the thresholds themselves")
    usual = thresholds.amount(cycle.granule, "granule")
    if isinstance(loaded, Intervals):
        return granules_of(loaded, usual)
    steps = usual_steps(stamps)
    if not steps.monthly and steps.size < usual.ticks(stamps.clock):
        return granules_of(loaded, usual)
    granule = thresholds.amount(str(steps), "granule")
    apart = np.diff(steps_of(granule, stamps).index(stamps))[np.diff(stamps.ticks) > 0].all()
    return granules_of(loaded, granule, filled=bool(apart))


def _granule_seconds(cut: Granules) -> float:
    return (int(cut.ends.ticks.max()) - int(cut.starts.ticks.min())) / len(cut.starts) / cut.clock.per_unit


def _thresholds_for(cycle: Cycle, cut: Granules) -> dict[str, object]:
    """A season may pause for a tenth of the cycle, fills a 24th of it, and returns in most cycles."""
    granules = cycle.seconds / max(_granule_seconds(cut), 1e-9)
    cycles = len(cut.starts) / granules
    if granules < 3.9:
        raise OptionError(f"a {cycle.name} has fewer than four granules; give a shorter --granule, or a longer --every")
    return {
        "max_period": max(1, round(granules / 10)),
        "min_density": math.ceil(granules / 24),
        "min_seasons": max(2, int(cycles / 2 + 0.05) + 1),
        "distance": (max(1, round(granules / 6)), round(granules * max(1, cycles / 4))),
    }


def _nearest_cycle(rules: Rules, cut: Granules) -> Cycle | None:
    """Choose the cycle whose phases name the seasons, from the least time that one takes to return."""
    if not cut.clock.dated:
        return None
    returning = (rules.min_density + max(rules.nearest, rules.max_period)) * _granule_seconds(cut)
    return next((cycle for cycle in (DAY, WEEK) if returning <= cycle.seconds), YEAR)


def _phases(cycle: Cycle | None, cut: Granules) -> np.ndarray:
    if cycle is None:
        return np.empty(0, np.int64)
    covered = min(max(1, round(_granule_seconds(cut) * len(cycle.phases) / cycle.seconds)), len(cycle.phases))
    middles = (
        cut.starts.local + (cut.ends.local - cut.starts.local) // (2 * covered) * np.arange(1, 2 * covered, 2)[:, None]
    )
    return phase_masks(cycle.phases_of(cut.starts.clock, middles), len(cycle.phases))


def _events(cut: Granules, containing: Iterable[str] | None) -> np.ndarray:
    wanted, names = item_names([] if containing is None else containing), cut.names.to_pylist()
    if unknown := [name for name in wanted if name not in names]:
        raise OptionError(f"there is no event {unknown[0]!r} in the data{closest(unknown[0], names)}")
    return np.array([names.index(name) for name in wanted], np.int64)


def _containing(search: SeasonalSearch, wanted: np.ndarray, listing: Callable[[], bool]) -> Iterator[Ready]:
    for rows, _ in search.find(lambda: True) if np.isin(wanted, search.events).all() else ():
        if rows.count:  # the rows of one chunk have as many events
            events = search.events[rows.items[rows.offsets[:-1, None] + np.arange(rows.detail[0])]]
            yield Ready(take(rows, np.flatnonzero((events[:, :, None] == wanted).any(axis=1).all(axis=1))))


class _Asked:
    """The thresholds of a season and of the relations, checked as far as they can be without data."""

    def __init__(self, season: Mapping[str, object], epsilon: Threshold, min_overlap: Threshold) -> None:
        self._max_period = thresholds.count(season["max_period"], "max_period", durations=True)
        self._min_density = thresholds.count(season["min_density"], "min_density", durations=True)
        ends = thresholds.ends(season["distance"], "distance")
        near, far = self._distance = [thresholds.count(end, "distance", least=0, durations=True) for end in ends]
        thresholds.check_order(near, far, near.unit == far.unit and near.value > far.value)
        self._min_seasons = min(thresholds.whole(season["min_seasons"], "min_seasons"), UNLIMITED)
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
    return (
        "some events are common, but have no seasons that far apart. If they never pause, make them rarer, with a "
        "stricter threshold or with --resample to the granule's length; otherwise widen --distance"
    )
