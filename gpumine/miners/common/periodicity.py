"""The thresholds of `periodic` and `stream`, and the search that they pose."""

import math
from typing import Any

import numpy as np

from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.items import Census
from gpumine.algorithms.itemsets.query import ALL, CLOSED, MAXIMAL, Problem, Query
from gpumine.algorithms.rows import answers
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.names import item_names
from gpumine.errors import OptionError
from gpumine.messages import settings
from gpumine.runtime.machine import Machine


class Question:
    """The thresholds of `periodic`, checked as far as they can be without data."""

    def __init__(
        self,
        period: Any,
        min_ps: Any,
        closed: bool,
        maximal: bool,
        top: Any,
        rare_below: Any,
        full: bool,
        min_length: Any,
        max_length: Any,
        containing: Any,
    ) -> None:
        self.period = thresholds.amount(period, "period")
        self.top = thresholds.optional_whole(top, "top")
        if min_ps is None and maximal:
            raise OptionError("--min-ps is needed with --maximal")
        if min_ps is None and top is None:
            raise OptionError("--min-ps is needed, or --top K for the K strongest")
        self.min_ps = thresholds.count(1 if min_ps is None else min_ps, "min_ps")
        self.rare_below = None if rare_below is None else thresholds.count(rare_below, "rare_below")
        if self.rare_below and self.rare_below.unit == self.min_ps.unit and self.rare_below.value <= self.min_ps.value:
            raise self.rare_below.refuse(f"no pattern can be below that and also reach --min-ps {self.min_ps}")
        shortest, longest = thresholds.length(min_length, "min_length", 1), thresholds.length(max_length)
        if shortest > longest:
            raise OptionError(f"--min-length {min_length} is more than --max-length {max_length}")
        self.containing = [] if containing is None else item_names(containing)
        kind = MAXIMAL if maximal else CLOSED if closed else ALL  # every maximal itemset is closed
        self.query = Query(1, kind, shortest, longest, full=int(bool(full)))
        self.filters = settings(closed=bool(closed), maximal=bool(maximal), full=bool(full), top=top)
        self.filters += settings(min_length=min_length, max_length=max_length, containing=" + ".join(self.containing))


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
        if question.rare_below:
            parts.append(question.rare_below.resolved(self._query.below))
        return ", ".join(parts + question.filters)

    def count(self, machine: Machine) -> int:
        return answers.count(itemsets.finder(self._problem, self._query, machine), self._question.top)

    def answer(self, machine: Machine, limit: int) -> answers.Answer:
        if self._question.top is None:
            return answers.Listing(itemsets.finder(self._problem, self._query, machine), machine.threads, limit)
        return itemsets.top(self._problem, self._query, self._question.top, machine, limit)

    def advice(self) -> str:
        """Say what would find something."""
        data, clock = self.database.transactions, self.database.clock
        best = Census(Problem(data, self.period)).best_score
        if best >= self._query.min_score:
            return "some patterns reach --min-ps, but none passes the other options; loosen those, or lower --min-ps"
        if best:
            half = max(1, best // 2)
            return f"the highest period-support at this period is {best:,}; try --min-ps {half} or --top 20"
        order = np.argsort(data.items, kind="stable")
        times = np.repeat(data.times, np.diff(data.offsets))[order]
        gaps = np.diff(times)[np.diff(data.items[order]) == 0]
        if not len(gaps):
            return "no item occurs twice, so no thresholds would find a pattern; check how the input was read"
        return f"no item recurs within the period; try --period {clock.gap(int(np.median(gaps)))} --min-ps 1"
