"""The thresholds of `periodic` and `stream`, and the search that they pose."""

import math
from collections.abc import Sequence
from typing import Annotated, Required

import numpy as np

from gpumine.algorithms.itemsets.items import ItemSupports
from gpumine.algorithms.itemsets.query import Problem
from gpumine.algorithms.rows.answers import Answer
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.neighbours import Places
from gpumine.data.thresholds import Threshold
from gpumine.keywords import Option
from gpumine.messages import settings
from gpumine.miners.common.advice import READABLE_ROWS, falling
from gpumine.miners.common.selection import Posed, Selection, SelectionKeywords, Tried
from gpumine.results.itemsets import Mined, PeriodicPatterns

PERIOD = Option("GAP", "The longest gap that is periodic: a number, a duration (2h) or a share of the span.")


class PeriodicKeywords(SelectionKeywords, total=False):
    period: Required[Annotated[Threshold, PERIOD]]
    min_ps: Annotated[Threshold | None, Option("N", "The fewest periodic gaps: a count or a percentage.")]
    rare_below: Annotated[Threshold | None, Option("N", "Keep patterns with fewer periodic gaps than this.")]
    full: Annotated[bool, Option(None, "Keep patterns whose gaps are all periodic.")]


class Periodicity:
    def __init__(self, given: PeriodicKeywords, places: Places | None) -> None:
        self._period = thresholds.amount(given.get("period"), "period")
        self.selection = Selection(given, places)
        self._min_ps = least = thresholds.count(self.selection.need(given.get("min_ps"), "--min-ps"), "min_ps")
        rare_below, self._full = given.get("rare_below"), bool(given.get("full"))
        self._rare_below = below = None if rare_below is None else thresholds.count(rare_below, "rare_below")
        if below and below.unit == least.unit and below.value <= least.value:
            raise below.refuse(f"no pattern can be below that and also reach --min-ps {least}")
        self.poolable, self.has_shares = self._period.unit != "%", "%" in (least.unit, below and below.unit)

    def posed(self, database: Database, size: int) -> Posed:
        period, min_ps = self._period.ticks(database.clock, database.span), self._min_ps.of(size - 1)
        below = min(self._rare_below.of(size - 1), UNLIMITED) if self._rare_below else UNLIMITED
        using = [self._period.resolved_gap(database.clock, period), self._min_ps.resolved(min_ps)]
        using += [self._rare_below.resolved(below)] if self._rare_below else []
        query = self.selection.query._replace(min_ps=min(min_ps, UNLIMITED), below=below, full=int(self._full))
        problem = Problem(database.transactions, min(math.floor(period), database.span))
        return self.selection.posed(database, problem, query, using + settings(full=self._full))

    def result(self, mined: Mined, answer: Answer, threads: int) -> PeriodicPatterns:
        return PeriodicPatterns(mined, answer, threads)

    def ladders(self, posed: Posed) -> dict[str, Sequence[object]]:
        return {"min_ps": falling(ItemSupports(posed.mined.problem).best_ps, 1)}

    def advice(self, posed: Posed, tried: Tried) -> str:
        data, clock = posed.mined.problem.data, posed.mined.database.clock
        best = ItemSupports(Problem(data, posed.mined.problem.period)).best_ps
        if best >= posed.query.min_ps:
            return "some patterns reach --min-ps, but none passes the other options; loosen those, or lower --min-ps"
        if best:
            ways = " or ".join(filter(None, [tried(READABLE_ROWS), "--top 20"]))
            return f"the highest period-support at this period is {best:,}; try {ways}"
        order = np.argsort(data.items, kind="stable")
        times = np.repeat(data.times, np.diff(data.offsets))[order]
        gaps = np.diff(times)[np.diff(data.items[order]) == 0]
        if not len(gaps):
            return "no item occurs twice, so no thresholds would find a pattern; check how the input was read"
        return f"no item recurs within the period; try --period {clock.gap(int(np.median(gaps)))} --min-ps 1"
