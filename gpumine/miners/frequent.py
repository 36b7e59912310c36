"""Frequent itemsets, and those that are also regular."""

import math
from collections.abc import Sequence
from typing import Annotated, Unpack, cast

from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.itemsets.measure import LABILITY, RATIO, Measure
from gpumine.algorithms.itemsets.query import Problem
from gpumine.algorithms.rows.answers import Answer
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.neighbours import Places
from gpumine.data.thresholds import Amount, Threshold
from gpumine.errors import OptionError, flag
from gpumine.keywords import Option
from gpumine.miners.common.advice import READABLE_ROWS, falling
from gpumine.miners.common.entry import countable
from gpumine.miners.common.lengths import timed_measure
from gpumine.miners.common.periodicity import PERIOD
from gpumine.miners.common.questions import ItemsetKeywords, ask
from gpumine.miners.common.run import Run
from gpumine.miners.common.selection import Posed, Selection, Tried
from gpumine.results.itemsets import FrequentPatterns, Mined

_COLUMNS = {"max_gap": "max_gap", "max_lability": "lability", "min_ratio": "periodic_ratio"}


class FrequentKeywords(ItemsetKeywords, total=False):
    min_support: Annotated[Threshold | None, Option("N", "The fewest transactions: a count or a percentage.")]
    max_gap: Annotated[Threshold | None, Option("GAP", "Keep patterns that are never absent for longer.")]
    period: Annotated[Threshold | None, PERIOD]
    max_lability: Annotated[
        Threshold | None, Option("GAP", "With --period, keep patterns whose lateness never builds up further.")
    ]
    min_ratio: Annotated[
        Threshold | None, Option("P%", "With --period, keep patterns with this share of periodic gaps.")
    ]


@countable
def frequent(data: object, **options: Unpack[FrequentKeywords]) -> FrequentPatterns | int:
    """Find the itemsets in at least `min_support` transactions, and if asked only the regular ones.

    Regularity is `max_gap`, or `period` with `max_lability` or `min_ratio`; docs/frequent.md defines them.

    >>> found = frequent([(1, ["a", "b"]), (2, ["a"]), (4, ["a", "b"])], min_support=2, max_gap=2)
    >>> [(row["items"], row["support"], row["max_gap"]) for row in found]
    [(['a'], 3, 2)]
    """
    run = Run(FrequentPatterns, options, FrequentKeywords)
    return cast(FrequentPatterns | int, ask(run, _Frequency(options, run.places), frequent, data, options))


class _Frequency:
    def __init__(self, given: FrequentKeywords, places: Places | None) -> None:
        self.selection = Selection(given, places)
        self._support = thresholds.count(self.selection.need(given.get("min_support"), "--min-support"), "min_support")
        kinds, period = [name for name in _COLUMNS if given.get(name) is not None], given.get("period")
        if len(kinds) > 1:
            raise OptionError(f"{' and '.join(map(flag, kinds))} are different kinds of regularity; give one")
        self._kind = kinds[0] if kinds else None
        if period is None and self._kind in ("max_lability", "min_ratio"):
            raise OptionError(f"{flag(self._kind)} needs --period")
        if period is not None and self._kind in (None, "max_gap"):
            raise OptionError(
                "--period goes with --max-lability or --min-ratio; to limit every gap, give --max-gap alone"
            )
        if self._kind == "min_ratio" and self.selection.maximal:
            raise OptionError("--maximal can't be used with --min-ratio, since a pattern's parts may fail it")
        self._period = None if period is None else thresholds.amount(period, "period")
        parse = thresholds.percentage if self._kind == "min_ratio" else thresholds.amount
        self._limit = parse(given.get(self._kind), self._kind) if self._kind else None
        if self._limit and self._kind == "min_ratio":
            self._limit.exact()  # so that a fault is found before the data is read
        gaps = self._period, None if self._kind == "min_ratio" else self._limit
        self.poolable, self.has_shares = all(gap.unit != "%" for gap in gaps if gap), self._support.unit == "%"

    def posed(self, database: Database, size: int) -> Posed:
        support = min(self._support.of(size), UNLIMITED)
        problem, using = Problem(database.transactions), [self._support.resolved(self._support.of(size))]
        if self._limit:
            measure, lengths = self._measure(database, self._limit, support)
            problem, using = Problem(problem.data, measure.period // measure.scale, measure=measure), using + lengths
        return self.selection.posed(database, problem, self.selection.query._replace(min_ps=support - 1, bias=1), using)

    def _measure(self, database: Database, limit: Amount, support: int) -> tuple[Measure, list[str]]:
        if self._kind == "max_gap":
            return timed_measure(LABILITY, database, period=limit)
        if self._kind == "max_lability":
            return timed_measure(LABILITY, database, period=self._period, tolerance=limit)
        measure, using = timed_measure(RATIO, database, period=self._period)
        (over, under), least = limit.value.as_integer_ratio(), math.ceil(limit.value * (support + 1))
        return measure._replace(may_skip=1, least=least, ratio_over=over, ratio_under=under), [
            *using,
            f"min_ratio {limit}",
        ]

    def result(self, mined: Mined, answer: Answer, threads: int) -> FrequentPatterns:
        return FrequentPatterns(mined, answer, threads, _COLUMNS.get(self._kind or ""))

    def ladders(self, posed: Posed) -> dict[str, Sequence[object]]:
        database = posed.mined.database
        best = int(supports(database.transactions).max(initial=0))
        if self._kind is None or best <= posed.query.min_ps:
            return {"min_support": falling(best, 1)}
        if self._kind == "min_ratio":
            loosening = [f"{share}%" for share in range(100, 0, -5)]
        else:
            loosening = database.clock.round_gaps(int(database.stamps.ticks[-1]) - database.start)
        return {"min_support": falling(best, 1), self._kind: loosening}

    def advice(self, posed: Posed, tried: Tried) -> str:
        best, ways = int(supports(posed.mined.problem.data).max(initial=0)), tried(READABLE_ROWS)
        if best <= posed.query.min_ps:
            return f"the highest support is {best:,}; try {ways or '--top 20'}"
        return "some items are frequent, but none passes the other options; " + (
            f"try {ways}" if ways else "loosen those"
        )
