"""Partial periodic patterns (Kiran et al., 3P-growth)."""

import math
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from gpumine import thresholds
from gpumine.database import Database, item_names
from gpumine.engine import answers, itemsets
from gpumine.engine.machine import Machine
from gpumine.engine.query import ALL, CLOSED, MAXIMAL, UNLIMITED, Problem, Query
from gpumine.engine.root import Root
from gpumine.errors import OptionError
from gpumine.miners.run import Run, RunKeywords
from gpumine.results.periodic import PeriodicPatterns
from gpumine.thresholds import Threshold


def periodic(
    data: Any,
    *,
    period: Threshold,
    min_ps: Threshold | None = None,
    closed: bool = False,
    maximal: bool = False,
    top: int | None = None,
    rare_below: Threshold | None = None,
    full: bool = False,
    min_length: int | None = None,
    max_length: int | None = None,
    containing: Iterable[str] | None = None,
    **options: Unpack[RunKeywords],
) -> PeriodicPatterns | int:
    """Find the itemsets that recur within `period` at least `min_ps` times.

    An itemset's period-support is the number of gaps between its occurrences that are at most
    `period`. The other keywords keep fewer rows; docs/periodic.md defines them.

    >>> found = periodic([(1, ["a", "b"]), (2, ["a", "b"]), (3, ["a"])], period=1, min_ps=1)
    >>> [(row["items"], row["period_support"]) for row in found]
    [(['a'], 2), (['b'], 1), (['a', 'b'], 1)]
    """
    run = Run(PeriodicPatterns, options, pami=True)
    question = Question(period, min_ps, closed, maximal, top, rare_below, full, min_length, max_length, containing)
    with run:
        posed = Posed(question, run.database(data))
        run.say("using", str(posed))
        if run.counting:
            return run.total(posed.count(run.machine), posed.advice)
        answer = posed.answer(run.machine, run.limit)
        return run.deliver(PeriodicPatterns(posed.database, answer, run.machine.threads, posed.period), posed.advice)


class Question:
    """The thresholds of `periodic`, checked as far as they can be without data."""

    def __init__(
        self,
        period: Any,
        min_ps: Any = None,
        closed: bool = False,
        maximal: bool = False,
        top: Any = None,
        rare_below: Any = None,
        full: bool = False,
        min_length: Any = None,
        max_length: Any = None,
        containing: Any = None,
    ) -> None:
        self.period = thresholds.amount(period, "period")
        self.top = None if top is None else thresholds.whole(top, "top")
        if min_ps is None and (top is None or maximal):
            raise OptionError(
                "--min-ps is needed" + (" with --maximal" if maximal else ", or --top K for the K strongest")
            )
        self.min_ps = thresholds.count(1 if min_ps is None else min_ps, "min_ps")
        self.rare_below = None if rare_below is None else thresholds.count(rare_below, "rare_below")
        if self.rare_below and self.rare_below.unit == self.min_ps.unit and self.rare_below.value <= self.min_ps.value:
            raise self.rare_below.refuse(f"no pattern can be below that and also reach --min-ps {self.min_ps}")
        shortest, longest = length_limit(min_length, "min_length", 1), length_limit(max_length)
        if shortest > longest:
            raise OptionError(f"--min-length {min_length} is more than --max-length {max_length}")
        self.containing = [] if containing is None else item_names(containing)
        kind = MAXIMAL if maximal else CLOSED if closed else ALL  # every maximal itemset is closed
        self.query = Query(1, kind, shortest, longest, full=int(bool(full)))
        named = {
            "top": top,
            "min_length": min_length,
            "max_length": max_length,
            "containing": " + ".join(self.containing),
        }
        self.filters = [name for name, on in (("closed", closed), ("maximal", maximal), ("full", full)) if on]
        self.filters += [f"{name} {value}" for name, value in named.items() if value]


def length_limit(value: Any, option: str = "max_length", default: int = UNLIMITED) -> int:
    return default if value is None else min(thresholds.whole(value, option), UNLIMITED)


class Posed:
    """A question resolved against one database."""

    def __init__(self, question: Question, database: Database) -> None:
        self.database, self._question = database, question
        self._exact_period = question.period.ticks(database.clock, database.span)
        self.period = min(math.floor(self._exact_period), database.span)
        gaps = len(database) - 1
        below = min(question.rare_below.of(gaps), UNLIMITED) if question.rare_below else UNLIMITED
        self._query = question.query._replace(min_score=min(question.min_ps.of(gaps), UNLIMITED), below=below)
        self._problem = Problem(database.transactions, self.period, database.find(question.containing))

    def __str__(self) -> str:
        question, clock = self._question, self.database.clock
        period = clock.gap(self._exact_period) if question.period.unit == "%" else question.period
        parts = [question.period.resolved(period), question.min_ps.resolved(question.min_ps.of(len(self.database) - 1))]
        parts += [question.rare_below.resolved(self._query.below)] if question.rare_below else []
        return ", ".join(parts + question.filters)

    def count(self, machine: Machine) -> int:
        top = self._question.top
        rows = answers.count(itemsets.finder(self._problem, self._query, machine), top)
        return rows if top is None else min(rows, top)

    def answer(self, machine: Machine, limit: int) -> answers.Answer:
        if self._question.top is None:
            return answers.Listing(itemsets.finder(self._problem, self._query, machine), machine.threads, limit)
        return itemsets.top(self._problem, self._query, self._question.top, machine, limit)

    def advice(self) -> str:
        """Say what would find something."""
        data, clock = self.database.transactions, self.database.clock
        best = Root(Problem(data, self.period), Query(1)).best_score
        if best >= self._query.min_score:
            return "some patterns reach --min-ps, but none passes the other options; loosen those, or lower --min-ps"
        if best:
            return (
                f"the highest period-support at this period is {best:,}; try --min-ps {max(1, best // 2)} or --top 20"
            )
        order = np.argsort(data.items, kind="stable")
        times = np.repeat(data.times, np.diff(data.offsets))[order]
        gaps = np.diff(times)[np.diff(data.items[order]) == 0]
        if not len(gaps):
            return "no item occurs twice, so no thresholds would find a pattern; check how the input was read"
        return f"no item recurs within the period; try --period {clock.gap(int(np.median(gaps)))} --min-ps 1"
