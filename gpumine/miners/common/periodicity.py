"""The thresholds of `periodic` and `stream`, and the search that they pose."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Required

import numpy as np

from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.items import ItemSupports
from gpumine.algorithms.itemsets.query import ALL, CLOSED, MAXIMAL, Problem, Query
from gpumine.algorithms.rows.answers import Finder
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.names import item_names
from gpumine.data.thresholds import Threshold
from gpumine.errors import OptionError
from gpumine.keywords import OUTPUT, Option
from gpumine.messages import settings
from gpumine.miners.common.advice import READABLE_ROWS, falling
from gpumine.miners.common.run import RunKeywords
from gpumine.runtime.machine import Machine

_ADVISED_LENGTHS = 8


class PeriodicKeywords(RunKeywords, total=False):
    period: Required[
        Annotated[
            Threshold,
            Option("GAP", "The longest gap that is periodic: a number, a duration (2h) or a share of the span."),
        ]
    ]
    min_ps: Annotated[Threshold | None, Option("N", "The fewest periodic gaps: a count or a percentage.")]
    closed: Annotated[bool, Option(None, "Keep patterns that no larger one matches in every transaction.")]
    maximal: Annotated[bool, Option(None, "Keep patterns that no larger one extends.")]
    top: Annotated[int | None, Option("K", "Keep the K strongest rows.")]
    rare_below: Annotated[Threshold | None, Option("N", "Keep patterns with fewer periodic gaps than this.")]
    full: Annotated[bool, Option(None, "Keep patterns whose gaps are all periodic.")]
    min_length: Annotated[int | None, Option("N", "Keep patterns of at least N items.")]
    max_length: Annotated[int | None, Option("N", "Keep patterns of at most N items.")]
    containing: Annotated[
        Iterable[str] | None, Option("ITEM", "Keep patterns with this item. May be repeated.", repeatable=True)
    ]
    locations: Annotated[
        object, Option("FILE", "With --plot, draw a map from this table of item, latitude and longitude.", OUTPUT)
    ]


class Thresholds:
    """The thresholds of `periodic`, checked as far as they can be without data."""

    def __init__(self, given: PeriodicKeywords) -> None:
        min_ps, rare_below, containing = given.get("min_ps"), given.get("rare_below"), given.get("containing")
        closed, maximal, full = (bool(given.get(switch)) for switch in ("closed", "maximal", "full"))
        self.period = thresholds.amount(given.get("period"), "period")
        self.top = thresholds.optional_whole(given.get("top"), "top")
        if min_ps is None and maximal:
            raise OptionError("--min-ps is needed with --maximal")
        if min_ps is None and self.top is None:
            raise OptionError("--min-ps is needed, or --top K for the K strongest")
        self.min_ps = thresholds.count(1 if min_ps is None else min_ps, "min_ps")
        self.rare_below = None if rare_below is None else thresholds.count(rare_below, "rare_below")
        if self.rare_below and self.rare_below.unit == self.min_ps.unit and self.rare_below.value <= self.min_ps.value:
            raise self.rare_below.refuse(f"no pattern can be below that and also reach --min-ps {self.min_ps}")
        min_length, max_length = given.get("min_length"), given.get("max_length")
        shortest, longest = thresholds.length(min_length, "min_length", 1), thresholds.length(max_length)
        if shortest > longest:
            raise OptionError(f"--min-length {min_length} is more than --max-length {max_length}")
        self.containing = [] if containing is None else item_names(containing)
        kind = MAXIMAL if maximal else CLOSED if closed else ALL  # every maximal itemset is closed
        self.query = Query(1, kind, shortest, longest, full=int(full))
        self.filters = settings(closed=closed, maximal=maximal, full=full, top=self.top)
        self.filters += settings(min_length=min_length, max_length=max_length, containing=" + ".join(self.containing))


class PeriodicSearch:
    """The thresholds, resolved against one database."""

    def __init__(self, given: Thresholds, database: Database) -> None:
        self.database, self._given = database, given
        self._exact_period = given.period.ticks(database.clock, database.span)
        self.period = min(math.floor(self._exact_period), database.span)
        gaps = len(database) - 1
        below = min(given.rare_below.of(gaps), UNLIMITED) if given.rare_below else UNLIMITED
        self._query = given.query._replace(min_ps=min(given.min_ps.of(gaps), UNLIMITED), below=below)
        self._problem = Problem(database.transactions, self.period, database.find(given.containing))

    def __str__(self) -> str:
        given, clock = self._given, self.database.clock
        period = clock.gap(self._exact_period) if given.period.unit == "%" else given.period
        parts = [given.period.resolved(period), given.min_ps.resolved(given.min_ps.of(len(self.database) - 1))]
        if given.rare_below:
            parts.append(given.rare_below.resolved(self._query.below))
        return ", ".join(parts + given.filters)

    def finder(self, machine: Machine, limit: int) -> Finder:
        return itemsets.finder(self._problem, self._query, machine, self._given.top, limit)

    def ladders(self) -> dict[str, Sequence[object]]:
        """Give the values from which advice may choose."""
        lengths = range(self._query.min_length, min(self._query.max_length, self._query.min_length + _ADVISED_LENGTHS))
        ladders: dict[str, Sequence[object]] = {"min_ps": falling(ItemSupports(self._problem).best_ps, 1)}
        if self._query.min_length > 2:
            return ladders | {"min_length": range(1, self._query.min_length)}
        return ladders | {"max_length": lengths}

    def advice(self, tried: Callable[[int], str] = lambda _: "") -> str:
        """Say what would find something. `tried` names settings that give at most so many rows."""
        data, clock = self.database.transactions, self.database.clock
        best = ItemSupports(Problem(data, self.period)).best_ps
        if best >= self._query.min_ps:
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
